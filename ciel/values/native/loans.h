/* Memory that a call is lent. Nothing says what the call reads or writes, so all of it up to the end of its block is
 * copied before the call, and what either side then finds changed is the call's output. */

enum { LOANS = 64, HANDLES = 256, HELD = 4, PARTS_OF_HANDLE = 64, MOST_DRAWS = 1 << 22 };
/* Once a part has cost this much, only twice what it was seen to write is looked at. */
enum { AFFORDABLE = 512 << 20, LEAST_WINDOW = 4096, COSTS = 1024 };

typedef struct {
    int point, part, is_open, is_written;
    unsigned char *first, *before;
    const char *layout;
    unsigned long (*draw)(void *);  /* for a random engine */
    size_t size, sent;              /* what this side looks at, and what the leader does */
} Loan;

typedef struct {
    const volatile void *handle;
    Loan held[HELD];
} Handle;

typedef struct {
    Word spent, reach;
} Cost;

static __thread Loan loans[LOANS];
static __thread int lent;
static __thread Handle keeping;
static Handle handles[HANDLES];
static Cost costs[COSTS];

static Cost *cost_of(const Loan *loan) { return &costs[mix(loan->point, loan->part) / 2 % COSTS]; }
static size_t least(size_t one, size_t other) { return one < other ? one : other; }
static size_t chunk_of(const char *layout) { return CHUNK / element_size(layout) * element_size(layout); }

/* What an engine would give next, without moving it. Libraries lay its state out differently. */
static Word peek(const Loan *loan, const void *state)
{
    __attribute__((aligned(64))) unsigned char copy[loan->size];
    Word first = loan->draw(memcpy(copy, state, loan->size));
    return mix(first, loan->draw(copy));
}

static void measure(Loan *loan)
{
    Cost *cost = cost_of(loan);
    size_t known = bytes_behind(loan->first), element = element_size(loan->layout);
    Word size = side == LEADER && cost->spent > AFFORDABLE ? least(known, 2 * cost->reach + LEAST_WINDOW) : known;
    Word told[2] = {size / element * element, size == known && (known || !strpbrk(loan->layout, "fd"))};
    cost->spent += least(size, AFFORDABLE / 4);
    if (!exchange(key_of(loan->point, loan->part), told, sizeof told))
        told[0] = told[1] = 0;
    loan->sent = told[0];
    loan->size = least(told[0], known / element * element);
    if (!told[1] || (told[0] && !loan->size))
        taint(loan->point);
}

static void equalise(const Loan *loan)
{
    size_t chunk = chunk_of(loan->layout);
    for (size_t at = 0; at < loan->sent; at += chunk) {
        const Record *theirs = 0;
        if (side == LEADER)
            send(key_of(loan->point, loan->part), least(chunk, loan->sent - at), loan->first + at, 0);
        else if ((theirs = receive(key_of(loan->point, loan->part))) && at < loan->size)
            copy_fields(loan->first + at, theirs->data, least(theirs->size, loan->size - at), loan->layout);
    }
}

static int by_part(const void *one, const void *other) { return ((const Loan *)one)->part - ((const Loan *)other)->part; }

/* In the order of the parts, since the sides may evaluate the arguments in different orders. */
static void open_loans(Loan *first, Loan *end)
{
    qsort(first, end - first, sizeof *first, by_part);
    for (Loan *loan = first; loan < end; loan++) {
        if (loan->draw) {
            Word next = peek(loan, loan->first);
            check(loan->point, loan->part, next);
        } else if (loan->first) {
            measure(loan);
            if (header->equalises)
                equalise(loan);
        }
    }
    for (Loan *loan = first; loan < end; loan++) {
        loan->is_open = 1;
        if (loan->is_written && loan->size && (loan->before = malloc(loan->size)))
            memcpy(loan->before, loan->first, loan->size);
    }
}

static void push(Loan loan)
{
    if (lent == LOANS) {  /* left by calls that an exception ended */
        free(loans[0].before);
        memmove(loans, loans + 1, --lent * sizeof *loans);
    }
    loans[lent++] = loan;
}

/* The last of a call's arguments to arrive opens them all. */
static void lend(Loan loan, int count)
{
    Loan *first;
    for (first = loans; first < loans + lent; first++)
        if (first->point == loan.point && first->is_open)  /* its call was not made, or did not return */
            first->is_written = 0, first->draw = 0;
    push(loan);
    for (first = loans + lent; first > loans && first[-1].point == loan.point && !first[-1].is_open; first--)
        count -= first[-1].part < PARTS_OF_HANDLE;
    if (count <= 0)
        open_loans(first, loans + lent);
}

void *ciel_lend(int point, int part, int count, const char *layout, int is_written, const volatile void *first)
{
    if (is_on(point))
        lend((Loan){point, part, 0, is_written, (unsigned char *)first, 0, layout}, count);
    return (void *)first;
}

void ciel_lend_engine(int point, int part, int count, void *engine, unsigned long size, unsigned long (*draw)(void *))
{
    if (is_on(point))
        lend((Loan){point, part, 0, 1, engine, 0, 0, draw, size}, count);
}

void *ciel_keep(int index, const char *layout, int is_written, const volatile void *first)
{
    keeping.held[index] = (Loan){.is_written = is_written, .first = (unsigned char *)first, .layout = layout};
    return (void *)first;
}

void ciel_kept(const volatile void *handle)
{
    static unsigned oldest;
    int n = 0;
    while (n < HANDLES && handles[n].handle != handle)
        n++;
    keeping.handle = handle;
    if (handle)
        handles[n < HANDLES ? n : oldest++ % HANDLES] = keeping;
    keeping = (Handle){0};
}

void *ciel_lend_handle(int point, int part, int count, const volatile void *handle)
{
    if (!is_on(point))
        return (void *)handle;
    for (int n = 0; handle && n < HANDLES && handles[n].handle; n++)
        for (int k = 0; k < HELD && handles[n].handle == handle && handles[n].held[k].first; k++) {
            Loan loan = handles[n].held[k];
            push((Loan){point, PARTS_OF_HANDLE * (k + 1) + part, 0, loan.is_written, loan.first, 0, loan.layout});
        }
    lend((Loan){point, part}, count);
    return (void *)handle;
}

/* Moves the engine to where the leader's is, if drawing from where it was before the call leads there. */
static void settle_engine(const Loan *loan)
{
    Word next = peek(loan, loan->first), wanted = next, last, now;
    if (!exchange(key_of(loan->point, loan->part), &wanted, sizeof wanted) || wanted == next || !loan->before)
        return;
    note_difference(loan->point, (Example){0}, next);
    if (is_tainted(loan->point))
        return;
    __attribute__((aligned(64))) unsigned char scout[loan->size];
    last = loan->draw(memcpy(scout, loan->before, loan->size));
    for (long skipped = 0; skipped < MOST_DRAWS; skipped++, last = now)
        if (mix(last, now = loan->draw(scout)) == wanted) {
            memcpy(loan->first, loan->before, loan->size);
            while (skipped--)
                loan->draw(loan->first);
            return;
        }
}

static void send_changes(const Loan *loan, int is_there)
{
    size_t chunk = chunk_of(loan->layout);
    for (size_t at = 0; at < loan->sent; at += chunk) {
        size_t size = least(chunk, loan->sent - at);
        if (!is_there || !memcmp(loan->before + at, loan->first + at, size)) {
            send(key_of(loan->point, loan->part), 0, "", 0);
            continue;
        }
        send(key_of(loan->point, loan->part), size, loan->before + at, loan->first + at);
        if (cost_of(loan)->reach < at + size)
            cost_of(loan)->reach = at + size;
    }
}

static void take_changes(const Loan *loan, int is_there)
{
    size_t chunk = chunk_of(loan->layout);
    for (size_t at = 0; at < loan->sent; at += chunk) {
        const Record *theirs = receive(key_of(loan->point, loan->part));
        if (!theirs || !is_there || at >= loan->size)
            continue;
        Versions versions = {loan->before + at, loan->first + at, loan->before + at, loan->before + at};
        size_t size = least(chunk, loan->size - at);
        if (theirs->size) {
            versions.their_before = theirs->data, versions.theirs = theirs->data + theirs->size / 2;
            size = least(size, theirs->size / 2);
        }
        take_fields(loan->point, loan->part, versions, at, size, loan->layout);
    }
}

/* Compares and gives what the call of `point` wrote. */
static void settle_loans(int point)
{
    int kept = 0;
    for (Loan *loan = loans; loan < loans + lent; loan++) {
        if (loan->point != point) {
            loans[kept++] = *loan;
            continue;
        }
        if (loan->is_open && loan->draw)
            settle_engine(loan);
        else if (loan->is_open && loan->is_written && loan->sent)  /* the call may have freed it */
            (side == LEADER ? send_changes : take_changes)(loan, loan->before && bytes_behind(loan->first) >= loan->size);
        free(loan->before);
    }
    lent = kept;
}
