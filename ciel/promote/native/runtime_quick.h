/* The entries of runtime.c. Ordinary values at a site that has a pace take a short path, and all else the careful one. */

#define FINISHED(f, pace, a, b, c, result) (ROUNDS_AS_USUAL(pace) ? result : ciel_random_rounded_##f(site, a, b, c, result))
#define DECIDES_AS_USUAL(pace) (pace == CIEL_PACE_PLAIN || pace > CIEL_PACE_SAMPLED)
#define CALLS_AT_ONCE(operation, pace) (pace > CIEL_PACE_PLAIN && CIEL_IS_ROUNDED(operation))

#define QUICK(f, T, suffix) \
    APART T ciel_op1_##f(int site, T a) \
    { \
        int operation = OPERATION(site), pace = PACE(site); \
        if (pace && (safe_##f(a) | (size_##f(a) == 0))) { \
            if (operation == CIEL_neg || operation == CIEL_fabs) \
                return operation == CIEL_neg ? -a : __builtin_fabs##suffix(a); \
            if (operation == CIEL_sqrt && a >= 0) \
                return FINISHED(f, pace, a, 0, 0, __builtin_sqrt##suffix(a)); \
        } \
        return CALLS_AT_ONCE(operation, pace) ? ciel_random_call_##f(site, a, 0) : ciel_op3_##f(site, a, 0, 0); \
    } \
    APART T ciel_op2_##f(int site, T a, T b) \
    { \
        int operation = OPERATION(site), pace = PACE(site); \
        if (LIKELY(operation <= CIEL_div && pace)) { \
            if (!ROUNDS_AS_USUAL(pace)) \
                return ciel_random_arithmetic_##f(site, a, b); \
            T result = ARITHMETIC(operation, a, b); \
            if (is_right_##f(a, b, result)) \
                return result; \
        } else if ((operation == CIEL_fmin || operation == CIEL_fmax) && pace && a != b && ordinary_##f(a) && ordinary_##f(b)) { \
            return (a < b) == (operation == CIEL_fmin) ? a : b; \
        } \
        return CALLS_AT_ONCE(operation, pace) ? ciel_random_call_##f(site, a, b) : ciel_op3_##f(site, a, b, 0); \
    } \
    ciel_i ciel_test1_##f(int site, T a) \
    { \
        int operation = OPERATION(site), pace = PACE(site); \
        if (DECIDES_AS_USUAL(pace) && ordinary_##f(a)) { \
            if (operation == CIEL_to_i && __builtin_fabs##suffix(a) < 0x1p62f) \
                return a; \
            if (operation >= CIEL_isnan && operation <= CIEL_isfinite) \
                return operation == CIEL_isfinite; \
        } \
        return careful_test_##f(site, a, 0); \
    } \
    /* Operands that differ compare the same whether or not subnormals count as zero. */ \
    ciel_i ciel_test2_##f(int site, T a, T b) \
    { \
        int operation = OPERATION(site), pace = PACE(site); \
        if (pace && (a < b || a > b || (ordinary_##f(a) & ordinary_##f(b)))) { \
            ciel_i result = ORDERED(operation, a, b); \
            return DECIDES_AS_USUAL(pace) ? result : ciel_random_decided(site, sizeof a == 4 ? 24 : 53, a, b, result); \
        } \
        return careful_test_##f(site, a, b); \
    }
QUICK(f, ciel_f, f)
QUICK(d, ciel_d, )

/* No mode flushes the arithmetic of the wider formats. */
#define WIDER(f, T, usual) \
    SELDOM T ciel_op1_##f(int site, T a) { return ciel_op3_##f(site, a, 0, 0); } \
    SELDOM T ciel_op2_##f(int site, T a, T b) \
    { \
        int operation = OPERATION(site), pace = PACE(site); \
        if (operation <= CIEL_div && (usual)) { \
            T result = ARITHMETIC(operation, a, b), size = result < 0 ? -result : result; \
            if (size >= __LDBL_MIN__ && size <= __LDBL_MAX__) \
                return result; \
        } \
        return ciel_op3_##f(site, a, b, 0); \
    }
WIDER(l, ciel_l, ROUNDS_AS_USUAL(pace))
WIDER(q, ciel_quad, pace)
SELDOM ciel_i ciel_test1_l(int site, ciel_l a) { return careful_test_l(site, a, 0); }
SELDOM ciel_i ciel_test2_l(int site, ciel_l a, ciel_l b) { return careful_test_l(site, a, b); }

/* A conversion is classed and nudged in the narrower of its formats. */
#define WIDENING(from, to, To, often) \
    often To ciel_##from##_to_##to(int site, ciel_##from value) \
    { \
        if (PACE(site) && ordinary_##from(value)) \
            return value; \
        unsigned long flushing = ciel_runtime_stop_flushing(); \
        volatile To wider = careful_##from(site, value, 0, 0); \
        ciel_runtime_flush_again(flushing); \
        return wider; \
    }
/* `Exact` holds both values. An error too small for the narrow format still has a side. */
#define NARROWING(from, to, From, Exact, least, often) \
    often ciel_##to ciel_##from##_to_##to(int site, From value) \
    { \
        int pace = PACE(site); \
        ciel_##to result = value, error; \
        if (pace && (safe_##to(result) || value == 0)) \
            return FINISHED(to, pace, result, 0, (Exact)value - result, result); \
        volatile From given = value; \
        unsigned long flushing = ciel_runtime_stop_flushing(); \
        result = careful_##to(site, given, 0, 0); \
        ciel_runtime_flush_again(flushing); \
        if (!IS_STEERED(site)) \
            return result; \
        error = (Exact)value - result; \
        if (error == 0 && (Exact)value != result) \
            error = (Exact)value > result ? (least) : -(least); \
        return ciel_random_steered_##to(site, result, 0, error, result); \
    }
WIDENING(f, d, ciel_d, )
WIDENING(f, l, ciel_l, SELDOM)
WIDENING(d, l, ciel_l, SELDOM)
WIDENING(d, q, ciel_quad, SELDOM)
NARROWING(d, f, ciel_d, ciel_d, __FLT_DENORM_MIN__, )
NARROWING(l, f, ciel_l, ciel_l, __FLT_DENORM_MIN__, SELDOM)
NARROWING(i, f, ciel_i, ciel_l, __FLT_DENORM_MIN__, SELDOM)
NARROWING(u, f, ciel_u, ciel_l, __FLT_DENORM_MIN__, SELDOM)
NARROWING(l, d, ciel_l, ciel_l, __DBL_DENORM_MIN__, SELDOM)
NARROWING(q, d, ciel_quad, ciel_quad, __DBL_DENORM_MIN__, SELDOM)
NARROWING(i, d, ciel_i, ciel_l, __DBL_DENORM_MIN__, )
NARROWING(u, d, ciel_u, ciel_l, __DBL_DENORM_MIN__, SELDOM)
