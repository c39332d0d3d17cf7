/* Makes chosen sums independent of order, while the program keeps its own variables and types.
 *
 * Beside each accumulator lies its unrounded sum, found by the accumulator's address; the program's variable gets that
 * sum rounded. When such a value becomes a term of another sum, the unrounded one is added in its place. It is found by
 * the term's address or, if the program has copied, returned or sent it, by its value. So partial sums lose nothing on
 * their way to the total. A partial sum that is not found counts as its rounded value, which can only keep the sides
 * from agreeing. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "entries.h"
#include "exact.h"
#include "board.h"

enum { ACCUMULATORS = 1 << 22, PROBES = 32, OBSERVED_ACCUMULATORS = 1 << 18, OBSERVED_HITS = 1 << 16 };
enum { LATEST_SHARES = 1024 };

struct accumulator {
    const void *address;
    double value, term;
    uint64_t serial;
    struct sum sum;
    uint32_t site, thread, holder;
};
/* What this process has learnt of a site. */
struct habit { uint32_t hits, misses, source, accumulators; };

static struct accumulator *accumulators;
static struct habit *habits;

static __attribute__((constructor(101))) void begin(void)
{
    if (!open_board()) return;
    int how = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    accumulators = mmap(0, ACCUMULATORS * sizeof *accumulators, PROT_READ | PROT_WRITE, how, -1, 0);
    if (accumulators != MAP_FAILED) habits = calloc(header->sites, sizeof *habits);
}

static uint32_t role_of(int site) { return habits && (uint32_t)site < header->sites ? sites[site].role : 0; }

/* Neighbours get neighbouring slots, so that an array touches few pages. */
static struct accumulator *accumulator_at(const void *address, int width, struct habit *claimant)
{
    uintptr_t element = (uintptr_t)address >> (width == 4 ? 2 : 3);
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        struct accumulator *one = &accumulators[(element + mixed(element >> 6 ^ probe << 56)) % ACCUMULATORS];
        const void *held = __atomic_load_n(&one->address, __ATOMIC_RELAXED);
        if (!held && !claimant) return NULL;
        if (!held && __atomic_compare_exchange_n(&one->address, &held, address, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return claimant->accumulators++, one;
        if (held == address) return one;
    }
    return NULL;
}

static uint64_t load(const void *address, int width)
{
    if (width == 4) return __atomic_load_n((const uint32_t *)address, __ATOMIC_RELAXED);
    return __atomic_load_n((const uint64_t *)address, __ATOMIC_RELAXED);
}

static uint64_t in_width(double x, int width)
{
    union { float f; uint32_t bits; } narrow = {(float)x};
    return width == 4 ? narrow.bits : bits_of(x);
}

/* An atomic update that Ciel has not rewritten may come between, and then this fails. */
static int store(void *address, int width, int is_atomic, uint64_t old, uint64_t bits)
{
    uint32_t narrow_old = (uint32_t)old, narrow = (uint32_t)bits;
    if (!is_atomic) return memcpy(address, width == 4 ? (void *)&narrow : (void *)&bits, width == 4 ? 4 : 8), 1;
    if (width == 4)
        return __atomic_compare_exchange_n((uint32_t *)address, &narrow_old, narrow, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    return __atomic_compare_exchange_n((uint64_t *)address, &old, bits, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

/* A salt moves each inexact result by a few units in its last place, by a rule that depends on the result alone. Sides
 * that agreed by luck then part. */
static uint64_t rounded(const struct sum *sum, int width)
{
    int inexact;
    uint64_t bits = nearest(sum, width, &inexact);
    uint64_t moved = bits + mixed(bits + header->salt) % 17 - 8;
    int is_usable = ciel_is_finite(bits, width) && ciel_is_finite(moved, width) && !((moved ^ bits) >> (8 * width - 1));
    return header->salt && inexact && is_usable ? moved : bits;
}

/* Most terms are no partial sums, so a site soon gives up looking. */
static int looks(int site)
{
    const struct habit *habit = &habits[site];
    uint32_t role = sites[site].role;
    return role & LOOKS && habit->misses < 32 + 2 * habit->hits && (role & EXACT || habit->hits < OBSERVED_HITS);
}

/* Whether `value` stands for a sum, which is then put into `sum`. `address` is where it was read, or NULL. */
static int recall(int site, double value, const void *address, int width, struct sum *sum)
{
    if (value == 0 || !is_finite(value) || !looks(site)) return 0;
    struct habit *habit = &habits[site];
    const struct accumulator *one = address ? accumulator_at(address, width, NULL) : NULL;
    int source = one && one->value == value ? one->site : 0;
    if (source) *sum = one->sum;
    uint64_t depth = habit->hits || habit->misses < 2 ? RING : 64;
    for (uint32_t step = 0, start = habit->source; !source && step < header->sites; step++) {
        int other = (start + step) % header->sites;
        const struct shown *found = shown_with(other, value, depth);
        if (found) *sum = found->sum, source = other;
    }
    if (!source) return habit->misses++, 0;
    habit->hits++, habit->source = source;
    link_sites(source, site, OBSERVED_HITS);
    return 1;
}

static void add_recalled(struct sum *sum, int site, int sign, double value, const void *address, int width)
{
    struct sum part;
    if (recall(site, value, address, width, &part)) add_sum(sum, part, sign);
    else add_value(sum, sign * value);
}

/* If the program itself kept its threads apart here, nobody is ever found inside. */
static void enter(struct accumulator *one, int site, int is_atomic)
{
    uint32_t own = (uint32_t)site << 1 | is_atomic, other = 0;
    while (!__atomic_compare_exchange_n(&one->holder, &other, own, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        if (!(own & 1)) note(site, RACED);
        if (!(other & 1)) note(other >> 1, RACED);
        other = 0;
        sched_yield();
    }
}

/* Stays inside an update, so that any thread which nothing holds back runs into it. */
static void wait_for_others(int site, double term)
{
    const struct site *own = &sites[site];
    int is_first = !note(site, WAITED);
    int is_meeting = (bits_of(term) == own->meeting[0] || bits_of(term) == own->meeting[1]) && !note(site, MET);
    for (uint32_t ms = 0; (is_first || is_meeting) && ms < header->wait_ms; ms++) {
        if (__atomic_load_n(&own->seen, __ATOMIC_RELAXED) & RACED) return;
        usleep(1000);
    }
}

static void note_predecessor(const struct accumulator *one, int site, int is_atomic, double term)
{
    if (one->site != (uint32_t)site) link_sites(one->site, site, 1);
    if (one->thread == thread() || is_atomic || note(site, HANDED_OVER) || sites[site].role & WAITS) return;
    sites[site].meeting[0] = bits_of(one->term), sites[site].meeting[1] = bits_of(term);
}

static double add_plainly(void *target, int width, int is_atomic, double term)
{
    for (;;) {
        uint64_t old = load(target, width), bits = in_width(value_of(old, width) + term, width);
        if (store(target, width, is_atomic, old, bits)) return value_of(bits, width);
    }
}

/* `part` is the sum that `term` stands for, if the caller knows it. */
static double update(int site, int how, void *target, int width, double term, const void *address, int term_width,
                     const struct sum *part)
{
    uint32_t role = role_of(site);
    int is_atomic = (how & CIEL_SUM_ATOMIC) != 0, sign = how & CIEL_SUM_SUBTRACTS ? -1 : 1, starts;
    if (habits) thread();
    if (!role) return add_plainly(target, width, is_atomic, sign * term);
    struct habit *habit = &habits[site];
    int may_claim = role & EXACT || habit->accumulators < OBSERVED_ACCUMULATORS;
    struct accumulator *one = accumulator_at(target, width, may_claim ? habit : NULL);
    if (!one) return add_plainly(target, width, is_atomic, sign * term);
    enter(one, site, is_atomic);
    if (role & WAITS && !is_atomic) wait_for_others(site, term);
    uint64_t old, bits;
    struct sum sum;
    do {
        old = load(target, width);
        double before = value_of(old, width);
        starts = before == 0 || before != one->value;
        /* A total that passes through zero loses nothing by starting again, since it is then exactly zero. */
        sum = starts ? (struct sum){{0}, 0} : one->sum;
        bits = in_width(before + sign * term, width);
        if (!(role & EXACT) || !is_finite(before) || !is_finite(term)) continue;
        if (starts) add_recalled(&sum, site, 1, before, NULL, 0);
        if (part) add_sum(&sum, *part, sign);
        else add_recalled(&sum, site, sign, term, address, term_width);
        bits = rounded(&sum, width);
    } while (!store(target, width, is_atomic, old, bits));
    double result = value_of(bits, width);
    if (!(role & EXACT) && !part) { /* only to see which sums lead here */
        if (starts) recall(site, value_of(old, width), NULL, 0, &sum);
        recall(site, term, address, term_width, &sum);
    }
    if (!starts) note_predecessor(one, site, is_atomic, term);
    if (role & SHOWS) one->serial = show(site, starts || one->site != (uint32_t)site ? 0 : one->serial, result, &sum);
    one->value = result, one->term = term, one->sum = sum, one->site = site, one->thread = thread();
    __atomic_store_n(&one->holder, 0, __ATOMIC_RELEASE);
    if (!part) count(site, starts, term, result);
    return result;
}

double ciel_sum_add(int site, int how, void *target, int width, double term, const void *address, int term_width)
{
    return update(site, how, target, width, term, address, term_width, NULL);
}

/* For Fortran, which cannot drop a function's value. */
void ciel_sum_add_in_place(int site, int how, void *target, int width, double term, const void *address, int term_width)
{
    update(site, how, target, width, term, address, term_width, NULL);
}

/* flang gives a combiner copies of the threads' sums. One that is shown lately becomes the sum of the copy. */
static const struct accumulator *merged_at(const void *address, int width, double value)
{
    struct accumulator *one = habits ? accumulator_at(address, width, NULL) : NULL;
    if (!habits || value == 0 || (one && one->value == value)) return one;
    for (uint32_t site = 1; site < header->sites; site++) {
        const struct shown *found = shown_with(site, value, LATEST_SHARES);
        if (found && (one = accumulator_at(address, width, &habits[site]))) {
            one->value = value, one->sum = found->sum, one->serial = 0, one->site = site, one->thread = thread();
            break;
        }
    }
    return one;
}

void ciel_sum_merge(void *total, const void *partial, int width)
{
    double value = value_of(load(partial, width), width), before = value_of(load(total, width), width);
    const struct accumulator *from = merged_at(partial, width, value), *into = merged_at(total, width, before);
    struct sum part = {{0}, 0};
    int site = 0;
    if (value == 0) return;
    if (from && from->value == value) site = from->site, part = from->sum;
    else if (into && into->value == before) site = into->site, add_value(&part, value);
    if (site) note(site, MERGED);
    update(site, CIEL_SUM_ATOMIC, total, width, value, NULL, 0, &part);
}

double ciel_sum_carry(int site, int operation, int width, double a, double b)
{
    double plain = operation == '+' ? a + b : operation == '-' ? a - b : operation == '*' ? a * b : a / b;
    double result = value_of(in_width(plain, width), width);
    struct sum first = {{0}, 0}, second = {{0}, 0};
    if (!role_of(site) || !looks(site) || !is_finite(result) || !is_finite(b)) return result;
    int has_first = recall(site, a, NULL, 0, &first), adds = operation == '+' || operation == '-';
    int has_second = (adds || (operation == '*' && !has_first)) && recall(site, b, NULL, 0, &second);
    if ((!has_first && !has_second) || (operation == '/' && !is_finite(1 / b))) return result;
    if (adds) {
        if (!has_first) add_value(&first, a);
        if (!has_second) add_value(&second, b);
        add_sum(&first, second, operation == '+' ? 1 : -1);
    } else { /* a product with the reciprocal is the same for the parts as for the whole, which a quotient is not */
        first = has_first ? product(&first, operation == '*' ? b : 1 / b) : product(&second, a);
    }
    if (sites[site].role & EXACT) result = value_of(rounded(&first, width), width);
    if (sites[site].role & SHOWS) show(site, 0, result, &first);
    count(site, 1, result, result);
    return result;
}

#include "ranks.h"
