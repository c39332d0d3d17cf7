/* Accesses to memory, as atomics and the compiler report them. -fsanitize=thread makes the compiler call these before
   each access; the sanitizer's own library is not linked. They are weak, for programs that do link it. */

#define HOOK __attribute__((weak))
#define CALLER __builtin_return_address(0)

/* Within one statement, every lane reads before any lane writes. */
static void volatile_access(const void *address, size_t size, int writes, const void *code)
{
    if (!in_kernel || is_private(address)) return;
    meet(MEET_LOCKSTEP, writes);
    if (writes) idle_polls = 0;
    if (checks_races) check_access(address, size, VOLATILE, writes, code);
}

#define PLAIN_ACCESS(name, writes, size, ...) \
    HOOK void __tsan_##name(__VA_ARGS__) { if (checks_races) check_access(address, size, PLAIN, writes, CALLER); }
#define ACCESSES(prefix, size) \
    PLAIN_ACCESS(prefix##read##size, 0, size, void *address) \
    PLAIN_ACCESS(prefix##write##size, 1, size, void *address) \
    HOOK void __tsan_##prefix##volatile_read##size(void *address) { volatile_access(address, size, 0, CALLER); } \
    HOOK void __tsan_##prefix##volatile_write##size(void *address) { volatile_access(address, size, 1, CALLER); }
ACCESSES(, 1) ACCESSES(, 2) ACCESSES(, 4) ACCESSES(, 8) ACCESSES(, 16)
ACCESSES(unaligned_, 2) ACCESSES(unaligned_, 4) ACCESSES(unaligned_, 8) ACCESSES(unaligned_, 16)
PLAIN_ACCESS(read_range, 0, size, void *address, size_t size)
PLAIN_ACCESS(write_range, 1, size, void *address, size_t size)

#define COPY(name) \
    HOOK void *__tsan_##name(void *to, const void *from, size_t size) \
    { \
        if (checks_races) check_access(from, size, PLAIN, 0, CALLER), check_access(to, size, PLAIN, 1, CALLER); \
        return name(to, from, size); \
    }
COPY(memcpy) COPY(memmove)
HOOK void *__tsan_memset(void *to, int byte, size_t size) { return memset(to, byte, size); }
HOOK void __tsan_init(void) {}
HOOK void __tsan_vptr_update(void **slot, void *table) {}
HOOK void __tsan_vptr_read(void **slot) {}

/* gcc also hands over the atomics of host code, such as those of std::shared_ptr. */
#define UPDATE(bits, name, builtin) \
    HOOK uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t value, int order) \
    { \
        return builtin(at, value, __ATOMIC_SEQ_CST); \
    }
#define FETCH(bits, name) UPDATE(bits, fetch_##name, __atomic_fetch_##name)
#define SWAP(bits, strength) \
    HOOK int __tsan_atomic##bits##_compare_exchange_##strength(uint##bits##_t *at, uint##bits##_t *old, \
                                                               uint##bits##_t value, int order, int if_not) \
    { \
        return __atomic_compare_exchange_n(at, old, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    }
#define ATOMICS(bits) \
    HOOK uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t *at, int order) \
    { \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST); \
    } \
    UPDATE(bits, store, __atomic_exchange_n) UPDATE(bits, exchange, __atomic_exchange_n) \
    FETCH(bits, add) FETCH(bits, sub) FETCH(bits, and) FETCH(bits, or) FETCH(bits, xor) FETCH(bits, nand) \
    SWAP(bits, strong) SWAP(bits, weak)
ATOMICS(8) ATOMICS(16) ATOMICS(32) ATOMICS(64)
HOOK void __tsan_atomic_thread_fence(int order) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
HOOK void __tsan_atomic_signal_fence(int order) {}

void ciel_atomic_done(const void *address, const void *old, size_t size, enum ciel_atomic_op op, const void *code)
{
    if (!in_kernel) return;
    if (memcmp(address, old, size)) idle_polls = 0;
    if (!checks_races || is_private(address)) return;
    note_peeks(address, op);
    int may_be_a_flag = op == CIEL_SWAPS || times.fence >= times.launch;
    check_range(address, size, may_be_a_flag ? ATOMIC : RELAXED, op != CIEL_LOADS, code);
}

static float flushed(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    if (!(bits & 0x7f800000)) bits &= 0x80000000;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static int is_subnormal(float x)
{
    float kept = flushed(x);
    return memcmp(&kept, &x, sizeof x) != 0;
}

/* NVIDIA's atom.add.f32 flushes subnormal operands and results in global memory, and keeps them in shared memory. */
float ciel_atomic_sum(const float *address, float value)
{
    float sum = *address + value;
    if (!(is_subnormal(*address) || is_subnormal(value) || is_subnormal(sum)) || is_shared(address)) return sum;
    return flushed(flushed(*address) + flushed(value));
}
