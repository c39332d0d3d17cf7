/* What random_x86_64.S knows of steering.h. random.c checks it. */
#define CIEL_ROLE_RANDOM 1
#define CIEL_ROLE_CARRIED 3
#define CIEL_ORDER_KEY 0
#define CIEL_ORDER_TWIN 8
#define CIEL_ORDER_ROLE 12
#define CIEL_ORDER_STEPS 16
#define CIEL_TALLY_INEXACT 8
#define CIEL_TALLY_DEEPEST 48
#define CIEL_TALLY_SIZE 56
#define CIEL_STEERING_TALLIES 8

/* Of a double. */
#define CIEL_FRACTION_BITS 0x000fffffffffffff
#define CIEL_TWIN_BITS 0x6000000000000000

#if defined(HAS_ASSEMBLY) && !defined(__ASSEMBLER__)
#define CIEL_IS_AT(type, member, offset) (__builtin_offsetof(struct ciel_##type, member) == offset)
_Static_assert(CIEL_ROLE_RANDOM == CIEL_RANDOM && CIEL_ROLE_CARRIED == CIEL_CARRIED && CIEL_SHAKEN == CIEL_CARRIED + 1 &&
                   sizeof(struct ciel_order) == 32 &&
                   CIEL_OPERATIONS == 128 && CIEL_SAMPLED == 64 && CIEL_CANCELS == 16 && CIEL_CREEPS == 8 &&
                   CIEL_IS_AT(order, key, CIEL_ORDER_KEY) && CIEL_IS_AT(order, twin, CIEL_ORDER_TWIN) &&
                   CIEL_IS_AT(order, role, CIEL_ORDER_ROLE) && CIEL_IS_AT(order, steps, CIEL_ORDER_STEPS) &&
                   CIEL_IS_AT(tally, inexact, CIEL_TALLY_INEXACT) && CIEL_IS_AT(tally, deepest, CIEL_TALLY_DEEPEST) &&
                   CIEL_TALLY_SIZE == sizeof(struct ciel_tally) && CIEL_IS_AT(steering, tallies, CIEL_STEERING_TALLIES),
               "layout.h must agree with steering.h");
#endif
