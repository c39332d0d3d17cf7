/* Tells how far the memory behind a pointer reaches: to the end of its allocation, or of a variable that was announced.
 *
 * A block is filed by its size's power of two, and by its start in units of that power. The tables have a fixed size,
 * so a block can be forgotten. Of blocks that overlap, as on a stack that is used again, the newest counts. */

enum { LEVELS = 8 * sizeof(size_t) < 44 ? 8 * sizeof(size_t) : 44, BLOCKS = 1 << 14 };

typedef struct {
    uintptr_t start, size;
    Word stamp;
} Block;

static Block blocks[LEVELS][BLOCKS];
static Word levels_used, stamps;

static int level_of(size_t size) { return 63 - __builtin_clzll(size | 1); }
static Block *block_at(int level, uintptr_t unit) { return &blocks[level][mix(0, unit) / 2 % BLOCKS]; }

void ciel_known(const volatile void *first, unsigned long size)
{
    int level = level_of(size);
    if (!first || !size || level >= LEVELS)
        return;
    if (!(levels_used >> level & 1))
        __atomic_fetch_or(&levels_used, (Word)1 << level, __ATOMIC_RELAXED);
    *block_at(level, (uintptr_t)first >> level) = (Block){(uintptr_t)first, size, ++stamps};
}

/* 0 if it is not known. */
static size_t bytes_behind(const volatile void *pointer)
{
    uintptr_t address = (uintptr_t)pointer;
    Block newest = {address};
    for (int level = 0; level < LEVELS; level++)
        for (int back = 0; back < 3 && levels_used >> level & 1; back++) {
            Block block = *block_at(level, (address >> level) - back);
            if (address - block.start < block.size && block.stamp > newest.stamp)
                newest = block;
        }
    return newest.start + newest.size - address;
}

/* With glibc these stand in for its allocator in the whole process, unless the program defines its own. With another C
 * library, the linker sends only the program's own calls here. */
#ifdef __GLIBC__
#define OURS(type, name) __attribute__((weak)) type name
#define REAL(name) __libc_##name
#else
#define OURS(type, name) type __wrap_##name
#define REAL(name) __real_##name
#endif
void *REAL(malloc)(size_t), *REAL(calloc)(size_t, size_t), *REAL(realloc)(void *, size_t);
void *REAL(memalign)(size_t, size_t), REAL(free)(void *);
size_t malloc_usable_size(void *);

static void *noted(void *block, size_t size)
{
    ciel_known(block, size);
    return block;
}

/* The allocator rounds a size up, by less than three powers of two unless it is tiny. */
static void *forgotten(void *block)
{
    int top = block ? level_of(malloc_usable_size(block)) : -1;
    for (int level = top; level >= 0 && level > top - 5; level--)
        if (level < LEVELS && block_at(level, (uintptr_t)block >> level)->start == (uintptr_t)block)
            *block_at(level, (uintptr_t)block >> level) = (Block){0};
    return block;
}

OURS(void *, malloc)(size_t size) { return noted(REAL(malloc)(size), size); }
OURS(void *, calloc)(size_t count, size_t size) { return noted(REAL(calloc)(count, size), count * size); }
OURS(void *, realloc)(void *block, size_t size) { return noted(REAL(realloc)(forgotten(block), size), size); }
OURS(void *, memalign)(size_t alignment, size_t size) { return noted(REAL(memalign)(alignment, size), size); }
OURS(void *, aligned_alloc)(size_t alignment, size_t size) { return noted(REAL(memalign)(alignment, size), size); }
OURS(void, free)(void *block) { REAL(free)(forgotten(block)); }

OURS(int, posix_memalign)(void **place, size_t alignment, size_t size)
{
    void *block = noted(REAL(memalign)(alignment, size), size);
    if (block)
        *place = block;
    return block ? 0 : ENOMEM;
}
