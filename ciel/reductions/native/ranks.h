/* The part of sums.c that carries sums through an MPI reduction. It needs no MPI of its own: the rewritten call asks it
 * for buffers, and reduces them with the program's own datatype, MPI_SUM and communicator. Every number in them is a
 * small integer or a power of two, so that for up to 4095 ranks no order changes what is read from their sums.
 *
 * The ranks first agree to go on. Then, for a stretch of elements at a time, they agree on the highest bin and add up
 * the bins in pieces. */

enum { PIECE_BITS = 12, PIECES = 3, PER_ELEMENT = (BINS + 1) * PIECES, STRETCH = CIEL_RANKS_BUFFER / PER_ELEMENT };
enum stage { IDLE, BEGUN, AGREEING, ALIGNING, ADDING, DONE };

static __thread struct {
    enum stage stage;
    int width, count, done, objects, receives;
    struct sum *sums;
} exchange;

static void put(void *buffer, int index, double value)
{
    if (exchange.width == 4) ((float *)buffer)[index] = (float)value;
    else ((double *)buffer)[index] = value;
}

static double get(const void *buffer, int index)
{
    return exchange.width == 4 ? ((const float *)buffer)[index] : ((const double *)buffer)[index];
}

/* The bins that a float can reach must fit the exponents that it has. */
static int lowest_first(void) { return exchange.width == 4 ? CIEL_FLOAT_POSITION / CIEL_BIN_BITS - BINS : 0; }

static double vote_for(int first)
{
    int steps = first > lowest_first() ? first - lowest_first() : 0;
    return value_of((uint64_t)(1023 - 120 + PIECE_BITS * steps) << 52, 8);
}

static int winner(double votes) { return ((int)(bits_of(votes) >> 52) - (1023 - 120)) / PIECE_BITS + lowest_first(); }

static void put_pieces(void *buffer, int index, const struct sum *sum)
{
    long long carry = 0;
    for (int k = 0; k <= BINS; k++) {
        carry += k < BINS ? sum->bins[k] : 0;
        long long digit = k < BINS ? carry & CIEL_BIN_MASK : carry;
        for (int piece = 0; piece < PIECES; piece++, digit >>= PIECE_BITS)
            put(buffer, index++, (double)(piece + 1 < PIECES ? digit & ((1 << PIECE_BITS) - 1) : digit));
        carry >>= CIEL_BIN_BITS;
    }
}

static void get_pieces(const void *buffer, int index, struct sum *sum)
{
    for (int k = 0; k <= BINS; k++) {
        long long digit = 0;
        for (int piece = 0; piece < PIECES; piece++) digit += (long long)get(buffer, index++) * (1ll << PIECE_BITS * piece);
        if (k < BINS) sum->bins[k] = digit;
        else sum->bins[BINS - 1] += digit * (1ll << CIEL_BIN_BITS);
    }
}

/* `width` is 0 for a reduction that is no sum of floats or doubles. */
void ciel_ranks_begin(int site, const void *values, int length, int width)
{
    uint32_t role = role_of(site);
    exchange.stage = (width == 4 || width == 8) && length > 0 ? BEGUN : IDLE;
    if (exchange.stage == IDLE) return;
    exchange.width = width, exchange.count = length, exchange.done = 0, exchange.receives = 0;
    exchange.sums = role & EXACT ? calloc(length, sizeof *exchange.sums) : NULL;
    exchange.objects = !exchange.sums;
    for (int index = 0; role && index < length; index++) {
        const char *address = (const char *)values + (size_t)index * width;
        double value = get(values, index);
        struct sum unused = {{0}, 0};
        exchange.objects |= !is_finite(value);
        add_recalled(exchange.sums ? &exchange.sums[index] : &unused, site, 1, value, address, width);
        count(site, 1, value, value);
    }
}

static int stretch(void) { return exchange.count - exchange.done < STRETCH ? exchange.count - exchange.done : STRETCH; }

/* `in` holds the outcome of the last reduction. Returns what to do with `length` numbers of `out`, or 0. */
int ciel_ranks_next(void *out, void *in, int *length)
{
    switch (exchange.stage) {
    case BEGUN:
        exchange.stage = AGREEING;
        put(out, 0, exchange.objects);
        return *length = 1, CIEL_RANKS_FOR_ALL;
    case AGREEING:
        if (get(in, 0) != 0) return free(exchange.sums), exchange.stage = IDLE, 0;
        break;
    case ALIGNING:
        for (int index = 0; index < stretch(); index++) {
            raise_to(&exchange.sums[exchange.done + index], winner(get(in, index)));
            put_pieces(out, index * PER_ELEMENT, &exchange.sums[exchange.done + index]);
        }
        put(in, 0, 0.5); /* which stays there on a rank that receives nothing */
        exchange.stage = ADDING;
        return *length = stretch() * PER_ELEMENT, CIEL_RANKS_AS_WRITTEN;
    case ADDING:
        exchange.receives = get(in, 0) != 0.5;
        for (int index = 0; exchange.receives && index < stretch(); index++)
            get_pieces(in, index * PER_ELEMENT, &exchange.sums[exchange.done + index]);
        exchange.done += stretch();
        if (exchange.done == exchange.count) return exchange.stage = DONE, 0;
        break;
    default:
        return 0;
    }
    for (int index = 0; index < stretch(); index++) put(out, index, vote_for(exchange.sums[exchange.done + index].first));
    exchange.stage = ALIGNING;
    return *length = stretch(), CIEL_RANKS_FOR_ALL;
}

/* Gives the program its totals, and the number of elements that its own call still has to reduce. */
void ciel_ranks_end(void *totals, int *length)
{
    if (exchange.stage != DONE) return;
    for (int index = 0; exchange.receives && index < exchange.count; index++)
        put(totals, index, value_of(rounded(&exchange.sums[index], exchange.width), exchange.width));
    free(exchange.sums);
    exchange.stage = IDLE, *length = 0;
}
