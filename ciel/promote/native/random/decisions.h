/* Operations whose result jumps at a threshold: comparisons, and roundings to an integer. For the host and a GPU. */

#define CIEL_CLOSE(digits) ((digits) > 24 ? 1e-9 : 1e-4)

/* The threshold nearest to `a`, and the sum of the results on its two sides. 0 if the operation has no threshold. */
CIEL_STEP double ciel_threshold(int operation, double a, double b, double result, double *both)
{
    double whole;
    switch (operation) {
    case CIEL_lt: case CIEL_le: case CIEL_gt: case CIEL_ge: case CIEL_eq: case CIEL_ne:
        *both = 1;
        return b;
    case CIEL_floor: case CIEL_ceil: case CIEL_trunc: case CIEL_to_i: case CIEL_to_u:
        whole = CIEL_FLOOR(a + 0.5);
        *both = 2 * whole + (operation == CIEL_ceil || (operation != CIEL_floor && a < 0) ? 1 : -1);
        return whole;
    case CIEL_round: case CIEL_rint: case CIEL_nearbyint: case CIEL_lround: case CIEL_lrint:
        *both = 2 * CIEL_FLOOR(a) + 1;
        return *both / 2;
    case CIEL_fmod:
        whole = (a < 0) == (b < 0) ? b : -b;
        *both = 2 * result + (CIEL_SIZE(2 * result) < CIEL_SIZE(b) ? whole : -whole);
        return b * CIEL_FLOOR(a / b + 0.5);
    default:
        return 0;
    }
}

/* Counts a decision that was close. Returns whether it is to be reversed, and then leaves the other one in `result`.
 * A threshold of zero has no scale to be close on: there, the cancellation that made the operand is what is found. */
CIEL_STEP int ciel_reversed(const struct ciel_steering *steering, unsigned number, int operation, int digits, double a,
                            double b, double *result)
{
    unsigned role = steering->orders[number].role;
    int is_upper;
    double both, threshold, apart;
    if (role < CIEL_LOWER && !steering->tallies)
        return 0;
    threshold = ciel_threshold(operation, a, b, *result, &both);
    apart = CIEL_SIZE(a - threshold);
    if (!(apart < CIEL_SIZE(threshold) * CIEL_CLOSE(digits)))
        return 0;
    if ((operation < CIEL_lt || operation > CIEL_ne) && 64 * apart > (operation == CIEL_fmod ? CIEL_SIZE(b) : 1))
        return 0;
    is_upper = 2 * *result > both;
    if (steering->tallies) {
        CIEL_COUNT(&steering->tallies[number].close, 1);
        CIEL_COUNT(&steering->tallies[number].checksum, is_upper);
    }
    if (role != (is_upper ? CIEL_LOWER : CIEL_UPPER))
        return 0;
    if ((long long)CIEL_COUNT((ciel_u *)&steering->orders[number].reversals, -1) <= 0)
        return 0;
    *result = both - *result;
    return 1;
}
