/* The entries of random.c. */

#define IS_WATCHED(number) (steering.tallies && steering.orders[number].watch != CIEL_UNWATCHED)

/* A product without carries meets its factors' bits in opposite order. */
static SELDOM ciel_u mirrored(ciel_u word)
{
    ciel_u mirror = 0;
    for (int n = 0; n < 64; n++)
        mirror = mirror << 1 | (word >> n & 1);
    return mirror;
}

/* For a site that has been looked at closely. */
static SELDOM int next_pace(int site)
{
    const struct ciel_order *order = &steering.orders[NUMBER(site)];
    unsigned long flushing;
    if (order->role > (IS_WATCHED(NUMBER(site)) ? CIEL_CARRIED : CIEL_SHAKEN) || !order->key || !has_fma)
        return CIEL_PACE_WARY;
    if (IS_WATCHED(NUMBER(site))) {
        const struct ciel_tally *tally = &steering.tallies[NUMBER(site)];
        if (tally->evaluations < CIEL_COUNTED)
            return CIEL_PACE_STEERED;
        if ((OPERATION(site) != CIEL_mul && OPERATION(site) != CIEL_div) || !tally->inexact)
            return CIEL_PACE_SAMPLED;
    }
    flushing = ciel_runtime_stop_flushing();
    ciel_runtime_flush_again(flushing);
    if (!flushing)
        __atomic_store_n(&ciel_random_widening, CIEL_PACE_NEAREST, __ATOMIC_RELAXED);
    if (order->role == CIEL_NEAREST)
        return flushing ? CIEL_PACE_PLAIN : CIEL_PACE_NEAREST;
    if (flushing || order->role != CIEL_RANDOM || order->steps != 1 || NUMBER(site) >= CIEL_KEYS || !HAS_DIRECTED_ROUNDING)
        return CIEL_PACE_QUICK;
    ciel_random_keys_f[NUMBER(site)] = KEY(order);
    ciel_random_keys_d[NUMBER(site)] = mirrored(MASK(order));
    return CIEL_PACE_DIRECTED;
}
#define SET_PACE(site, pace) __atomic_store_n(&PACE(site), pace, __ATOMIC_RELEASE)
#define MAY_QUICKEN(site) \
    (PACE(site) == CIEL_PACE_STEERED \
         ? !IS_WATCHED(NUMBER(site)) || steering.tallies[NUMBER(site)].evaluations >= CIEL_COUNTED \
         : PACE(site) == CIEL_PACE_SAMPLED && OPERATION(site) > CIEL_sub)

SELDOM ciel_i ciel_random_decided(int site, int digits, double a, double b, ciel_i result)
{
    double decision = result;
    if (MAY_QUICKEN(site))
        SET_PACE(site, next_pace(site));
    if (OPERATION(site) - CIEL_lt <= CIEL_ne - CIEL_lt && CIEL_SIZE(a - b) > CIEL_SIZE(b) * CIEL_CLOSE(digits))
        return result;
    return ciel_reversed(&steering, NUMBER(site), OPERATION(site), digits, a, b, &decision) ? decision : result;
}

/* The remainder of a tiny dividend would underflow, so such a quotient is scaled. */
#define STEERED(f, T, tiny) \
    SELDOM T ciel_random_steered_##f(int site, T a, T b, T c, T result) \
    { \
        int operation = OPERATION(site); \
        if (MAY_QUICKEN(site)) { \
            int is_magic = f##_rounds_by_magic(operation, steering.orders[NUMBER(site)].role, a, b); \
            SET_PACE(site, is_magic ? CIEL_PACE_WARY : next_pace(site)); \
        } \
        if (operation == CIEL_div && CIEL_SIZE(a) < (tiny) && CIEL_SIZE(result) >= (tiny)) \
            a *= 0x1p80f, b *= 0x1p80f; \
        return f##_steered(&steering, NUMBER(site), operation, a, b, c, result); \
    }
STEERED(f, ciel_f, SAFE_f)
STEERED(d, ciel_d, SAFE_d)
STEERED(l, ciel_l, 0)

/* What `steered` comes to for a result that is zero or of a safe size, at a site that is SAMPLED or quicker. */
#define ROUNDED(f, T) \
    static T rounded_##f(int site, int operation, T a, T b, T c, T result) \
    { \
        const struct ciel_order *order = &steering.orders[NUMBER(site)]; \
        int pace = PACE(site); \
        if (pace < CIEL_PACE_SAMPLED || order->role == CIEL_SHAKEN || \
            ((operation == CIEL_div || operation == CIEL_sqrt) && a != 0 && !safe_##f(a))) \
            return ciel_random_steered_##f(site, a, b, c, result); \
        T error = f##_error(operation, a, b, c, result); \
        if (pace == CIEL_PACE_SAMPLED && f##_is_notable(&steering.tallies[NUMBER(site)], operation, a, b, result, error)) \
            return ciel_random_steered_##f(site, a, b, c, result); \
        if (order->role == CIEL_NEAREST) \
            return result; \
        if (order->role == CIEL_RANDOM || (operation > CIEL_sub && operation != CIEL_convert)) \
            return f##_either(order, result, error); \
        return f##_summed(order, NUMBER(site), operation, a, b, result, error); \
    } \
    T ciel_random_rounded_##f(int site, T a, T b, T c, T result) { return rounded_##f(site, OPERATION(site), a, b, c, result); }
ROUNDED(f, ciel_f)
ROUNDED(d, ciel_d)

#ifdef HAS_ASSEMBLY
#define FOR_ANY_VALUES(f) ciel_random_carefully_##f
#define EACH_OPERATION(f) return arithmetic_##f(site, OPERATION(site), a, b);
#else
#define FOR_ANY_VALUES(f) __attribute__((flatten)) ciel_random_arithmetic_##f
#define IF_IT_IS(f, name) if (OPERATION(site) == CIEL_##name) return arithmetic_##f(site, CIEL_##name, a, b);
#define EACH_OPERATION(f) IF_IT_IS(f, mul) IF_IT_IS(f, add) IF_IT_IS(f, sub) return arithmetic_##f(site, CIEL_div, a, b);
#endif
/* On x86-64 this is for what random_x86_64.S leaves. Elsewhere each of + - * / gets code of its own. */
#define ARITHMETIC_OF(f, T) \
    static T arithmetic_##f(int site, int operation, T a, T b) \
    { \
        T result = ARITHMETIC(operation, a, b); \
        if (PACE(site) > CIEL_PACE_PLAIN && is_right_##f(a, b, result)) \
            return rounded_##f(site, operation, a, b, 0, result); \
        return ciel_op3_##f(site, a, b, 0); \
    } \
    HIDDEN T FOR_ANY_VALUES(f)(int site, T a, T b) { EACH_OPERATION(f) }
ARITHMETIC_OF(f, ciel_f)
ARITHMETIC_OF(d, ciel_d)

/* A math function's result, and in `error` the side on which the true value lies. Computing that in a wider format is
 * slow for a double, and needed only where the result may be exact. Elsewhere either side will do, since libraries err
 * to both. An exact value stays, unless the library misses it, as glibc does cbrt(27). */
static float function_f(int site, float a, float b, float *error)
{
    double wider = ciel_runtime_library_d(OPERATION(site), a, b);
    float result = wider;
    *error = ((wider > result) - (wider < result)) * (__builtin_fabs(wider - result) > __builtin_fabs(wider) * 0x1p-48);
    return result;
}

/* The few values that may be exact tend to come again and again, so each thread keeps its latest. */
#define FUNCTION(f, T) \
    static SELDOM T function_##f(int site, T a, T b, T *error) \
    { \
        static __thread struct { int operation; T a, b, result, error; } latest[4]; \
        int operation = OPERATION(site); \
        __typeof__(&latest[0]) known = &latest[NUMBER(site) % 4]; \
        T result = ciel_runtime_library_##f(operation, a, b); \
        *error = f##_bits(result) * steering.orders[NUMBER(site)].key >> 62 & 1 ? 1 : -1; \
        if (!f##_is_short(result) && !(f##_is_short(a) && f##_is_short(b))) \
            return result; \
        if (known->operation != operation || known->a != a || known->b != b || f##_sign(known->a) != f##_sign(a) || \
            f##_sign(known->b) != f##_sign(b)) { \
            ciel_quad wider = ciel_runtime_math_q(operation, a, b, 0), off = wider - (T)wider; \
            if ((off < 0 ? -off : off) <= (wider < 0 ? -wider : wider) * 0x1p-100) \
                off = result - (T)wider; \
            *known = (__typeof__(*known)){operation, a, b, wider, (off > 0) - (off < 0)}; \
        } \
        *error = known->error; \
        return known->result; \
    }
FUNCTION(d, ciel_d)
FUNCTION(l, ciel_l)

/* A site is NEAREST or DIRECTED only if its process does not flush. */
#define CALL(f, T) \
    static SELDOM T unflushed_##f(int site, volatile T a, volatile T b, T *error) \
    { \
        unsigned long flushing = ciel_runtime_stop_flushing(); \
        volatile T nearest = function_##f(site, a, b, error); \
        ciel_runtime_flush_again(flushing); \
        return nearest; \
    } \
    SELDOM T ciel_random_call_##f(int site, T a, T b) \
    { \
        int pace = PACE(site); \
        T error, nearest = pace >= CIEL_PACE_NEAREST ? function_##f(site, a, b, &error) : unflushed_##f(site, a, b, &error); \
        if (nearest != nearest) \
            return __builtin_nanf(""); \
        return pace == CIEL_PACE_NEAREST ? nearest : called_##f(site, a, b, error, nearest); \
    }
#define BY_SIZE(f, ...) (safe_##f(nearest) ? ciel_random_rounded_##f(__VA_ARGS__) : ciel_random_steered_##f(__VA_ARGS__))
#define called_f(...) BY_SIZE(f, __VA_ARGS__)
#define called_d(...) BY_SIZE(d, __VA_ARGS__)
#define called_l ciel_random_steered_l
CALL(f, ciel_f)
CALL(d, ciel_d)
CALL(l, ciel_l)
