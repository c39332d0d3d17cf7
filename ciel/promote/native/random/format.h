/* Random rounding in one format, for the host and a GPU. The includer names the type T, its DIGITS, the size TINY below
 * which the error of a product underflows, and F(name); and gives F(bits), F(moved) and the strict operations. */

CIEL_STEP int F(is_finite)(T x) { return CIEL_MINUS(x, x) == 0; }

/* The true result less the rounded one: exactly for a sum, and otherwise with the right sign. Where it cannot be worked
 * out from the operands (a math function, a narrowing), the caller gives it as `c`. */
CIEL_STEP T F(error)(int operation, T a, T b, T c, T result)
{
    T part, product;
    switch (operation) {
    case CIEL_fdim:
        if (result == 0)
            return 0;
        /* fall through */
    case CIEL_sub:
        b = -b;
        /* fall through */
    case CIEL_add:
        part = CIEL_MINUS(result, a);
        return CIEL_PLUS(CIEL_MINUS(a, CIEL_MINUS(result, part)), CIEL_MINUS(b, part));
    case CIEL_mul:
        return F(fused)(a, b, -result);
    case CIEL_div:
        return CIEL_TIMES(F(fused)(-result, b, a), F(sign)(b));
    case CIEL_sqrt:
        return F(fused)(-result, result, a);
    case CIEL_fma:
        product = CIEL_TIMES(a, b);
        result = CIEL_MINUS(CIEL_PLUS(product, c), result);
        part = CIEL_MINUS(CIEL_PLUS(product, c), product);
        part = CIEL_PLUS(CIEL_MINUS(product, CIEL_MINUS(CIEL_PLUS(product, c), part)), CIEL_MINUS(c, part));
        return CIEL_PLUS(CIEL_PLUS(result, part), F(fused)(a, b, -product));
    default:
        return CIEL_IS_ROUNDED(operation) || operation == CIEL_convert ? c : 0;
    }
}

/* One of the two neighbours of the true result, each as likely as the other however near it is. A compiler that fuses
 * or regroups skips a rounding altogether, so even a small error has to show. The choice depends on the result and not
 * on the error's size, so a value that a negligible term is added to again and again does not drift. */
CIEL_STEP T F(either)(const struct ciel_order *order, T result, T error)
{
    int moves = CIEL_MOVES(order, F(bits)(result), error);
    return F(moved)(result, (((error > 0) - (error < 0)) & -moves) * order->steps);
}

/* For a running sum. The nearer neighbour is the likelier, so that the mean is the true result. So that a small error
 * still shows, half of the results that this leaves alone take a step up or down; that half is told by the last bit,
 * which the step changes, so a loop that waits for the sum to stand still does end. `hash` is of the operands, which are
 * known long before the error is. */
CIEL_STEP T F(unbiased)(const struct ciel_order *order, T result, T error, ciel_u hash)
{
    int toward = (error > 0) - (error < 0), carries, wanders = (int)(F(bits)(result) ^ order->twin >> 31) & 1;
    T step = CIEL_MINUS(F(moved)(CIEL_SIZE(result), 1), CIEL_SIZE(result));
    hash *= order->key;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ull;
    carries = CIEL_SIZE(error) > CIEL_TIMES(step, CIEL_TIMES((T)((int)(hash >> 41) | 1), (T)1 / (1 << 23)));
    return F(moved)(result, order->steps * toward * (carries | ((1 - (int)(hash >> 39 & 2)) & -(wanders & ~carries))));
}

/* Whether a term is worth only a few steps of the sum. */
CIEL_STEP int F(creeps)(T a, T b, T sum)
{
    T few = CIEL_SIZE(sum) * ((T)CIEL_CREEPS / 2 / ((ciel_u)1 << (DIGITS - 1) % 64));
    return (CIEL_SIZE(a) < few) | (CIEL_SIZE(b) < few);
}

/* A constant that is added in order to round: the one whose last place is 1, or a large one of the form 1.5 * 2^n. */
CIEL_STEP int F(is_magic)(T x)
{
    T size = CIEL_SIZE(x);
    int is_halfway = (ciel_u)F(bits)(x) << (65 - DIGITS) % 64 == (ciel_u)1 << 63;
    return (size == (T)((ciel_u)1 << (DIGITS - 1) % 64)) | (is_halfway & (size >= (T)((ciel_u)1 << 2 * DIGITS / 3 % 64)));
}

CIEL_STEP int F(rounds_by_magic)(int operation, unsigned role, T a, T b)
{
    return operation <= CIEL_sub && (F(is_magic)(b) | ((role == CIEL_RANDOM) & F(is_magic)(a)));
}

/* Whether its last digits are zeros, as in a constant and hardly ever in a rounded result. */
CIEL_STEP int F(is_short)(T x) { return !(F(bits)(x) & (((ciel_u)1 << DIGITS / 3) - 1)); }

CIEL_STEP int F(cancels)(int operation, T a, T b, T result)
{
    if (operation > CIEL_sub || !(CIEL_SIZE(a) > CIEL_SIZE(result) * CIEL_CANCELS + TINY))
        return 0;
    return !(F(is_short)(a) && F(is_short)(b)) && !F(is_magic)(b);
}

CIEL_STEP ciel_u F(mixed)(T a, T b) { return F(bits)(a) + 3ull * F(bits)(b); }
CIEL_STEP ciel_u F(hash)(T a, T b) { return F(mixed)(a, b) * 0x9e3779b97f4a7c15ull; }

/* A sum or its store at a site that is SUMMED or CARRIED. The turn tells equal operations apart. */
CIEL_STEP T F(summed)(const struct ciel_order *order, unsigned number, int operation, T a, T b, T result, T error)
{
    int is_stored = operation == CIEL_convert;
    int creeps = order->role == CIEL_CARRIED && error != 0 && (is_stored || F(creeps)(a, b, result));
    ciel_u turn = creeps ? CIEL_TURN(number, F(bits)(result)) : 0;
    return F(unbiased)(order, result, error, F(mixed)(a, is_stored ? error : b) + turn);
}

/* Whether an addition is among the samples, at a site that has been counted. */
CIEL_STEP int F(is_sampled)(ciel_u evaluations, T a, T b)
{
    ciel_u part = ~(ciel_u)0 / CIEL_SAMPLED;
    return F(hash)(a, b) - 1 < (evaluations < CIEL_MANY ? part : part / CIEL_THINNED);
}

/* Whether `tally` would note anything of a site that has been counted. */
CIEL_STEP int F(is_notable)(const struct ciel_tally *tally, int operation, T a, T b, T result, T error)
{
    if (!tally->inexact && (error > 0 || error < 0))
        return 1;
    if (operation > CIEL_sub)
        return 0;
    return F(is_sampled)(tally->evaluations, a, b) |
           ((result != 0) & (CIEL_SIZE(a) > CIEL_SIZE(result) * (tally->deepest + CIEL_CANCELS)));
}

/* After the first evaluations, additions are sampled, so that threads seldom write to the same tally. */
CIEL_STEP void F(tally)(struct ciel_tally *tally, int operation, T a, T b, T result, T error)
{
    ciel_u evaluations = tally->evaluations;
    int early = evaluations < CIEL_COUNTED, cancels = F(cancels)(operation, a, b, result);
    int weight = early ? 1 : evaluations < CIEL_MANY ? CIEL_SAMPLED : CIEL_SAMPLED * CIEL_THINNED;
    double size = CIEL_SIZE(a), left = CIEL_SIZE(result);
    if (early)
        CIEL_COUNT(&tally->evaluations, 1);
    if (!tally->inexact && (error > 0 || error < 0))
        tally->inexact = 1;
    if (cancels && left > 0 && size > left * tally->deepest)
        tally->deepest = size / left;
    if (operation > CIEL_sub || !(early || F(is_sampled)(evaluations, a, b)))
        return;
    if (!early)
        CIEL_COUNT(&tally->evaluations, weight);
    CIEL_GATHER(&tally->operands, weight * size);
    CIEL_GATHER(&tally->results, weight * left);
    if (cancels)
        CIEL_COUNT(&tally->checksum, F(hash)(a, b));
}

/* What a site gives in this run, where rounding to nearest gives `result`. */
CIEL_STEP T F(steered)(const struct ciel_steering *steering, unsigned number, int operation, T a, T b, T c, T result)
{
    struct ciel_order order = steering->orders[number];
    int sign = (F(hash)(a, b) * order.key >> 32 ^ order.twin) >> 31 ? order.steps : -order.steps;
    double decision = result;
    T error, scale = (T)((ciel_u)1 << 40) * (T)((ciel_u)1 << 40);
    if (!F(is_finite)(result))
        return result;
    if (operation >= CIEL_floor && operation <= CIEL_fmod)
        return ciel_reversed(steering, number, operation, DIGITS, a, b, &decision) ? (T)decision : result;
    if (result != 0 && CIEL_SIZE(result) < TINY && (operation == CIEL_mul || operation == CIEL_div))
        error = F(error)(operation, CIEL_TIMES(a, scale), b, c, CIEL_TIMES(result, scale));
    else
        error = F(error)(operation, a, b, c, result);
    if (CIEL_SIZE(result) < TINY && operation > CIEL_sub)
        order.steps = 1; /* more could pass zero */
    if (F(rounds_by_magic)(operation, order.role, a, b))
        error = 0;
    if (steering->tallies && order.watch == CIEL_TRACED)
        CIEL_TRACE(&steering->tallies[number].checksum, F(hash)(a, b));
    else if (steering->tallies && order.watch == CIEL_TALLIED)
        F(tally)(&steering->tallies[number], operation, a, b, result, error);
    switch (order.role) {
    case CIEL_NEAREST:
        return result;
    case CIEL_SHAKEN:
        return F(cancels)(operation, a, b, result) ? CIEL_PLUS(result, CIEL_MINUS(F(moved)(a, sign), a)) : result;
    case CIEL_NUDGED:
        return CIEL_SIZE(result) > TINY ? F(moved)(result, sign) : result;
    case CIEL_SUMMED: case CIEL_CARRIED:
        if (result != 0 && (operation <= CIEL_sub || operation == CIEL_convert))
            return F(summed)(&order, number, operation, a, b, result, error);
    }
    return F(either)(&order, result, error);
}

#undef T
#undef F
#undef DIGITS
#undef TINY
