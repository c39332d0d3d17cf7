/* One step of Marsaglia's xorwow and of L'Ecuyer's MRG32k3a. Shared with runtime/. */
#ifndef CIEL_LIBRARIES_RANDOM_H
#define CIEL_LIBRARIES_RANDOM_H
#include "../../cuda/vector_types.h"

#define CIEL_MRG_FIRST 4294967087ull
#define CIEL_MRG_SECOND 4294944443ull
#define CIEL_MRG_SUBSEQUENCE 76 /* has 2 to this power of steps */

static __inline__ void ciel_xorwow_step(unsigned *words)
{
    unsigned oldest = words[0] ^ words[0] >> 2, newest = words[4];
    for (int index = 0; index < 4; index++) words[index] = words[index + 1];
    words[4] = newest ^ newest << 4 ^ oldest ^ oldest << 1;
}

static __inline__ void ciel_mrg_step(unsigned *first, unsigned *second)
{
    unsigned a = (1403580ull * first[1] + 810728 * (CIEL_MRG_FIRST - first[0])) % CIEL_MRG_FIRST;
    unsigned b = (527612ull * second[2] + 1370589 * (CIEL_MRG_SECOND - second[0])) % CIEL_MRG_SECOND;
    first[0] = first[1], first[1] = first[2], first[2] = a;
    second[0] = second[1], second[1] = second[2], second[2] = b;
}

CIEL_BEGIN_C
/* These skip `count` times 2 to the power of `doublings` steps. */
void ciel_xorwow_skip(unsigned *state, unsigned long long count, int doublings);
void ciel_mrg_skip(unsigned *first, unsigned *second, unsigned long long count, int doublings);
float2 ciel_normal_pair(float uniform, float angle, int is_nudged);
double2 ciel_normal_pair_double(double uniform, double half_turns, int is_nudged);
CIEL_END_C

#endif
