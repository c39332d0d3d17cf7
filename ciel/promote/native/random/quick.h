/* The part of random.c that most of a run's time goes to: + - * / on floats and doubles. After its first evaluation a
 * site has a *pace*, which with the operation picks a function that has nothing left to decide. Each gives what the
 * careful path gives. */

enum { CAREFULLY, PLAINLY, STEERED_AS }; /* then one for each role, up to CIEL_CARRIED */
static unsigned char paces[1 << 24];

#if defined(__x86_64__)
#define WITH_FMA __attribute__((target("fma")))
#define HAS_FMA (__builtin_cpu_init(), __builtin_cpu_supports("fma"))
#else
#define WITH_FMA
#define HAS_FMA 1
#endif

#define UNLIKELY(condition) __builtin_expect(condition, 0)

static APART void set_pace(int site, int rounds_by_magic)
{
    unsigned number = NUMBER(site);
    const struct ciel_tally *tally = steering.tallies ? &steering.tallies[number] : 0;
    mode_bits mode;
    if (!is_steered(site)) {
        paces[number] = PLAINLY;
        return;
    }
    if (rounds_by_magic || steering.orders[number].role > CIEL_CARRIED)
        return;
    if (tally && (OPERATION(site) <= CIEL_sub || !tally->inexact || tally->evaluations < CIEL_COUNTED))
        return;
    READ_MODE(mode);
    if (!(mode & FLUSHING) && HAS_FMA)
        __atomic_store_n(&paces[number], STEERED_AS + steering.orders[number].role, __ATOMIC_RELEASE);
}

/* Zeros take the quick path too: they are common, and the processor cannot foresee them. */
#define QUICK_AS(f, T, Word, tiny, name, symbol, role) \
    static APART WITH_FMA T name##_##role##_##f(int site, T a, T b) \
    { \
        const struct ciel_order *order = &steering.orders[NUMBER(site)]; \
        T result = a symbol b, error = f##_error(CIEL_##name, a, b, 0, result); \
        Word size = f##_bits(result) << 1; \
        if (UNLIKELY(CIEL_##name > CIEL_sub && (Word)(size - 1) < (Word)(f##_bits(tiny) << 1))) \
            return binary_##f(site, a, b); \
        if (UNLIKELY(!f##_is_finite(error))) \
            return binary_##f(site, a, b); \
        if (CIEL_##role == CIEL_RANDOM) \
            return f##_either(order, result, error); \
        if (UNLIKELY(CIEL_##role == CIEL_CARRIED && (error != 0) & ((result == a) | (result == b)))) \
            return binary_##f(site, a, b); \
        return f##_unbiased(order, result, error, 0); \
    }

#define ENTRY_FOR(f, T, Word, tiny, name, symbol, summed, carried) \
    QUICK_AS(f, T, Word, tiny, name, symbol, RANDOM) \
    T ciel_runtime_##name##_##f(int site, T a, T b) \
    { \
        int pace = paces[NUMBER(site)]; \
        if (pace == STEERED_AS + CIEL_RANDOM) \
            return name##_RANDOM_##f(site, a, b); \
        if (pace == STEERED_AS + CIEL_NEAREST || (pace == PLAINLY && ordinary_##f(a) & ordinary_##f(b))) { \
            T result = a symbol b; \
            if (!UNLIKELY(CIEL_##name == CIEL_div || pace != PLAINLY ? !f##_is_finite(result) : 0)) \
                return result; \
        } \
        if (pace == STEERED_AS + CIEL_SUMMED) \
            return name##_##summed##_##f(site, a, b); \
        if (pace == STEERED_AS + CIEL_CARRIED) \
            return name##_##carried##_##f(site, a, b); \
        return pace == CAREFULLY ? first_##f(site, a, b) : binary_##f(site, a, b); \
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
