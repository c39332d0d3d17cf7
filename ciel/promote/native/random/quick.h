/* The part of random.c that most of a run's time goes to: + - * / on floats and doubles. After its first evaluation a
 * site has a *pace*, which leads to code that has nothing left to decide. Each gives what the careful path gives. */

enum { CAREFULLY, NEAREST = CIEL_PACE_NEAREST, RANDOM, SUMMED, CARRIED, UNSTEERED, SAMPLED };
unsigned char ciel_runtime_paces[1 << 24];
#define PACE(site) ciel_runtime_paces[NUMBER(site)]
#define UNLIKELY(condition) __builtin_expect(condition, 0)

#if defined(__x86_64__)
#define WITH_FMA __attribute__((target("fma")))
#define HAS_FMA (__builtin_cpu_init(), __builtin_cpu_supports("fma"))
/* `either`, with no move out of the vector registers, which would double its time. */
#define EITHER(f, T, lanes, whole, load, top) \
    static inline WITH_FMA T quick_either_##f(const struct ciel_order *order, T result, T error) \
    { \
        T step, side, back, zero; \
        __asm__("vxorps %[zero], %[zero], %[zero]\n vxorps %[result], %[error], %[side]\n" \
                "vcmpneq_oqs" #lanes " %[zero], %[error], %[error]\n" \
                "vmov" #load " %[steps], %[step]\n vpsub" #whole " %[step], %[zero], %[back]\n" \
                "vblendvp" #lanes " %[side], %[back], %[step], %[step]\n vpand %[error], %[step], %[step]\n" \
                "vpadd" #whole " %[result], %[step], %[step]\n" \
                "vpmulld %[key], %[result], %[side]\n vpaddd %[twin], %[side], %[side]\n" top \
                "vblendvp" #lanes " %[side], %[step], %[result], %[result]" \
                : [result] "+x"(result), [error] "+x"(error), [step] "=&x"(step), [side] "=&x"(side), \
                  [back] "=&x"(back), [zero] "=&x"(zero) \
                : [steps] "m"(order->steps), [key] "m"(order->key), [twin] "m"(order->twin)); \
        return result; \
    }
EITHER(f, ciel_f, s, d, d, "")
EITHER(d, ciel_d, d, q, d, "vpsllq $32, %[side], %[side]\n")
#else
#define WITH_FMA
#define HAS_FMA 1
#define quick_either_f f_either
#define quick_either_d d_either
#endif

static APART void set_pace(int site, int rounds_by_magic)
{
    int role = is_steered(site) ? steering.orders[NUMBER(site)].role : -1, pace = NEAREST + role;
    mode_bits mode;
    if (role < 0) {
        if ((int)NUMBER(site) != nudged)
            PACE(site) = UNSTEERED;
        return;
    }
    if (steering.tallies) {
        if (steering.tallies[NUMBER(site)].evaluations < CIEL_COUNTED)
            return;
        if (OPERATION(site) <= CIEL_sub || !steering.tallies[NUMBER(site)].inexact)
            pace = SAMPLED;
    }
    READ_MODE(mode);
    if (role <= CIEL_CARRIED && !rounds_by_magic && !(mode & FLUSHING) && HAS_FMA)
        __atomic_store_n(&PACE(site), pace, __ATOMIC_RELEASE);
}

/* Zeros take the quick path too: they are common, and the processor cannot foresee them. */
#define QUICK_AS(f, T, Word, tiny, name, symbol, role) \
    static inline __attribute__((always_inline)) WITH_FMA T name##_##role##_##f(int site, T a, T b) \
    { \
        const struct ciel_order *order = &steering.orders[NUMBER(site)]; \
        T result = a symbol b, error = f##_error(CIEL_##name, a, b, 0, result); \
        Word size = f##_bits(result) << 1, overflow = f##_bits(__builtin_inf()) << 1; \
        if (UNLIKELY(CIEL_##name > CIEL_sub && ((Word)(size - 1) < (Word)(f##_bits(tiny) << 1) || size >= overflow))) \
            return binary_##f(site, a, b); \
        if (CIEL_##role == CIEL_RANDOM) \
            return quick_either_##f(order, result, error); \
        if (UNLIKELY(CIEL_##role == CIEL_CARRIED && (error != 0) & f##_creeps(a, b, result))) \
            return binary_##f(site, a, b); \
        return f##_unbiased(order, result, error, 0); \
    }

/* A pace is set only on a processor with FMA, so the entry, which any may run, passes on to the functions that use it. */
#define ENTRY_FOR(f, T, Word, tiny, name, symbol, summed, carried) \
    QUICK_AS(f, T, Word, tiny, name, symbol, RANDOM) \
    static APART WITH_FMA T name##_randomly_##f(int site, T a, T b) { return name##_RANDOM_##f(site, a, b); } \
    static APART WITH_FMA T name##_by_role_##f(int site, T a, T b) \
    { \
        int role = steering.orders[NUMBER(site)].role; \
        if (PACE(site) == SAMPLED && f##_is_notable(&steering.tallies[NUMBER(site)], CIEL_##name, a, b, a symbol b)) \
            return first_##f(site, a, b); \
        if (role == CIEL_NEAREST) \
            return a symbol b; \
        if (role == CIEL_RANDOM) \
            return name##_randomly_##f(site, a, b); \
        return role == CIEL_SUMMED ? name##_##summed##_##f(site, a, b) : name##_##carried##_##f(site, a, b); \
    } \
    T ciel_runtime_##name##_##f(int site, T a, T b) \
    { \
        int pace = PACE(site); \
        if (__builtin_expect(pace == RANDOM, 1)) \
            return name##_randomly_##f(site, a, b); \
        if (pace == NEAREST) \
            return a symbol b; \
        if (pace == UNSTEERED) \
            return CIEL_##name != CIEL_div && ordinary_##f(a) & ordinary_##f(b) ? a symbol b : ciel_op2_##f(site, a, b); \
        return pace == CAREFULLY ? first_##f(site, a, b) : name##_by_role_##f(site, a, b); \
    }
#define PRODUCT(...) ENTRY_FOR(__VA_ARGS__, RANDOM, RANDOM)
#define SUM(...) QUICK_AS(__VA_ARGS__, SUMMED) QUICK_AS(__VA_ARGS__, CARRIED) ENTRY_FOR(__VA_ARGS__, SUMMED, CARRIED)

#define QUICK(f, T, Word, tiny) \
    static APART T first_##f(int site, T a, T b) \
    { \
        T result = binary_##f(site, a, b); \
        set_pace(site, is_steered(site) && f##_rounds_by_magic(OPERATION(site), steering.orders[NUMBER(site)].role, a, b)); \
        return result; \
    } \
    SUM(f, T, Word, tiny, add, +) \
    SUM(f, T, Word, tiny, sub, -) \
    PRODUCT(f, T, Word, tiny, mul, *) \
    PRODUCT(f, T, Word, tiny, div, /) \
    APART T random_op2_##f(int site, T a, T b) { CIEL_BY_OPERATION(f, site, a, b) return binary_##f(site, a, b); }
QUICK(f, ciel_f, unsigned, 0x1p-96f)
QUICK(d, ciel_d, ciel_u, 0x1p-960)
