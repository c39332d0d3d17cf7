/* Gives memory that the program leaves uninitialised a value that is chosen when it runs. */
#include "table.h"
#include <malloc.h>

/* Programs reserve far more than they touch. */
enum { MOST_FILLED = 256 << 20 };

static __thread int next_slot;

PRIVATE void ciel_fill(void *place, size_t size, int slot) { memset(place, byte_of(slot), size); }

/* For memory that may have been given a value: static storage is zero, and a call may have written to it. What is
   untouched still holds one byte throughout, that of -ftrivial-auto-var-init=pattern or of a filled allocation. */
PRIVATE void ciel_fill_untouched(void *place, size_t size, int slot)
{
    const unsigned char *bytes = place;
    if (size && bytes[0] && !memcmp(bytes, bytes + 1, size - 1)) ciel_fill(place, size, slot);
}

PRIVATE void ciel_allocating(int slot) { next_slot = slot; }

static void *filled(void *block, size_t from, size_t to)
{
    if (block && to > from) ciel_fill((char *)block + from, to - from < MOST_FILLED ? to - from : MOST_FILLED, next_slot);
    next_slot = 0;
    return block;
}

/* Up to the usable size, since realloc hands that out without moving the block. */
static void *all_filled(void *block, size_t from) { return filled(block, from, block ? malloc_usable_size(block) : 0); }

void *__real_malloc(size_t), *__real_realloc(void *, size_t), *__real_aligned_alloc(size_t, size_t);
int __real_posix_memalign(void **, size_t, size_t);

PRIVATE void *__wrap_malloc(size_t size) { return all_filled(__real_malloc(size), 0); }

PRIVATE void *__wrap_aligned_alloc(size_t step, size_t size) { return all_filled(__real_aligned_alloc(step, size), 0); }

PRIVATE void *__wrap_realloc(void *block, size_t size)
{
    size_t before = block ? malloc_usable_size(block) : 0;
    return all_filled(__real_realloc(block, size), before);
}

PRIVATE int __wrap_posix_memalign(void **block, size_t step, size_t size)
{
    int error = __real_posix_memalign(block, step, size);
    all_filled(error ? NULL : *block, 0);
    return error;
}

/* operator new and operator new[]. A C program has neither. */
#define NEW(name) \
    void *__real_##name(size_t) __attribute__((weak)); \
    PRIVATE void *__wrap_##name(size_t size) \
    { \
        return filled(__real_##name ? __real_##name(size) : __real_malloc(size), 0, size); \
    }
NEW(_Znwm)
NEW(_Znam)
