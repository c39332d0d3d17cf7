/* What a run with random rounding is told, and what it records. ciel/rounding/plan.py has the same layouts. */
#ifndef CIEL_STEERING_H
#define CIEL_STEERING_H

enum {
    CIEL_NEAREST, /* rounds as usual */
    CIEL_RANDOM,  /* an inexact result becomes either of its two neighbours */
    CIEL_SUMMED,  /* the same for a running sum, but with no bias, which would pile up */
    CIEL_CARRIED, /* a running sum in one variable, which can stop growing */
    CIEL_SHAKEN,  /* a subtraction that cancels acts as if an operand had been rounded the other way */
    CIEL_NUDGED,  /* every result is moved, exact or not */
    CIEL_LOWER,   /* a close decision gives the lower of its two results */
    CIEL_UPPER
};

enum { CIEL_TALLIED, CIEL_TRACED, CIEL_UNWATCHED }; /* the checksum of a TRACED site is of all its operands */

/* Two runs whose orders differ only in the top bit of `twin` round equal results in opposite ways. A result that moves does so by
 * `steps`, an odd number: more than one makes a site's effect stand out from that of the other sites' usual rounding.
 * `watch` says what a run that records does for the site. `reversals` counts down how often a decision may still
 * be reversed, so that a loop whose test is pinned comes to an end. */
struct ciel_order { ciel_u key; unsigned twin, role; int steps, watch; ciel_u reversals; };

struct ciel_tally {
    ciel_u evaluations;       /* counted up to about CIEL_COUNTED, and then estimated for additions */
    ciel_u inexact;           /* whether a result was */
    ciel_u close;             /* how many decisions were nearly the other one */
    ciel_u checksum;          /* how many of those gave the upper result; or a checksum of the operands that cancel */
    double operands, results; /* of additions, the summed sizes */
    double deepest;           /* the largest ratio of an operand to a result that is not zero */
};
enum { CIEL_COUNTED = 1024, CIEL_SAMPLED = 64, CIEL_CANCELS = 16, CIEL_CREEPS = 8 };
/* After so many evaluations, only one of so many samples is taken. */
enum { CIEL_MANY = 1 << 22, CIEL_THINNED = 128 };

/* Both tables are by site number. A run that records nothing has no `tallies`. */
struct ciel_steering { const struct ciel_order *orders; struct ciel_tally *tallies; unsigned sites; };

/* A GPU's constant memory holds all that most sites need: the one order that they share but for its key, and two bits
 * for each. In a large program several sites share those bits, and take the careful path, which has both set, if they
 * would differ. A site that is tallied is careful only for what is notable, and else has its `usual` pace. */
enum { CIEL_GPU_NEAREST, CIEL_GPU_QUICK, CIEL_GPU_SUMMED, CIEL_GPU_CAREFUL, CIEL_GPU_SLOTS = 8192 };
struct ciel_gpu_steering {
    struct ciel_steering steering;
    struct ciel_order shared;
    unsigned paces[CIEL_GPU_SLOTS / 16], usual[CIEL_GPU_SLOTS / 16];
};
#define CIEL_GPU_SLOT(number) ((number) % CIEL_GPU_SLOTS)
#define CIEL_GPU_KEY(shared, number) (((shared).key ^ (number) * 0x9e3779b97f4a7c15ull) | 1)

#endif
