/* cuRAND's device functions for XORWOW, Philox and MRG32k3a, with NVIDIA's seeding and so with its sequences. */
#pragma once
#include <math.h>
#include <ciel_host/threads.h>
#include "ciel_libraries/random.h"
#include "curand.h"

/* Normal numbers come in pairs, and a state keeps the second. A flag says which kind it is, if there is one. */
#define CIEL_KEPT_NORMALS \
    int boxmuller_flag, boxmuller_flag_double; \
    float boxmuller_extra; \
    double boxmuller_extra_double;

typedef struct curandStateXORWOW { unsigned d, v[5]; CIEL_KEPT_NORMALS } curandStateXORWOW_t;
typedef curandStateXORWOW curandState_t, curandState;
typedef struct curandStateMRG32k3a { unsigned s1[3], s2[3]; CIEL_KEPT_NORMALS } curandStateMRG32k3a_t;
typedef struct curandStatePhilox4_32_10 {
    uint4 ctr, output;
    uint2 key;
    unsigned STATE; /* how many words of `output` are used up */
    CIEL_KEPT_NORMALS
} curandStatePhilox4_32_10_t;

/* XORWOW. */
inline unsigned curand(curandState *state)
{
    ciel_xorwow_step(state->v);
    return state->v[4] + (state->d += 362437);
}
inline void skipahead(unsigned long long count, curandState *state)
{
    ciel_xorwow_skip(state->v, count, 0);
    state->d += 362437 * (unsigned)count;
}
inline void skipahead_sequence(unsigned long long count, curandState *state) { ciel_xorwow_skip(state->v, count, 67); }
inline void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset,
                        curandState *state)
{
    unsigned low = ((unsigned)seed ^ 0xaad26b49) * 1099087573u;
    unsigned high = ((unsigned)(seed >> 32) ^ 0xf7dcefdd) * 2591861531u;
    *state = {6615241 + low + high,
              {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}};
    skipahead_sequence(sequence, state);
    skipahead(offset, state);
}

/* Philox, of Salmon and others: ten rounds of a cipher over a counter. */
inline uint4 curand_Philox4x32_10(uint4 block, uint2 key)
{
    for (int round = 0; round < 10; round++, key.x += 0x9e3779b9, key.y += 0xbb67ae85) {
        unsigned long long first = 0xd2511f53ull * block.x, second = 0xcd9e8d57ull * block.z;
        block = make_uint4(second >> 32 ^ block.y ^ key.x, second, first >> 32 ^ block.w ^ key.y, first);
    }
    return block;
}
namespace ciel_host {
inline void add_to_counter(curandStatePhilox4_32_10 *state, unsigned long long low, unsigned long long high)
{
    uint4 old = state->ctr;
    high += __builtin_add_overflow((unsigned long long)old.y << 32 | old.x, low, &low);
    high += (unsigned long long)old.w << 32 | old.z;
    state->ctr = make_uint4(low, low >> 32, high, high >> 32);
    state->output = curand_Philox4x32_10(state->ctr, state->key);
}
}
inline void skipahead(unsigned long long count, curandStatePhilox4_32_10 *state)
{
    unsigned used = state->STATE + count % 4;
    state->STATE = used % 4;
    ciel_host::add_to_counter(state, count / 4 + used / 4, 0);
}
inline void skipahead_sequence(unsigned long long count, curandStatePhilox4_32_10 *state)
{
    ciel_host::add_to_counter(state, 0, count);
}
inline unsigned curand(curandStatePhilox4_32_10 *state)
{
    const unsigned words[] = {state->output.x, state->output.y, state->output.z, state->output.w}, next = state->STATE;
    if (next == 3) skipahead(1, state);
    else state->STATE++;
    return words[next];
}
inline uint4 curand4(curandStatePhilox4_32_10 *state)
{
    return {curand(state), curand(state), curand(state), curand(state)};
}
inline void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset,
                        curandStatePhilox4_32_10 *state)
{
    *state = {{}, {}, make_uint2(seed, seed >> 32), (unsigned)offset % 4};
    ciel_host::add_to_counter(state, offset / 4, sequence);
}

/* MRG32k3a, which gives whole numbers from 1 to its first modulus. */
inline double curand_MRG32k3a(curandStateMRG32k3a *state)
{
    ciel_mrg_step(state->s1, state->s2);
    return (state->s1[2] > state->s2[2] ? 0 : CIEL_MRG_FIRST) + state->s1[2] - state->s2[2];
}
inline unsigned curand(curandStateMRG32k3a *state) { return curand_MRG32k3a(state) * 1.000000048662; }
#define CIEL_MRG_SKIP(name, doublings) \
    inline void name(unsigned long long count, curandStateMRG32k3a *state) \
    { \
        ciel_mrg_skip(state->s1, state->s2, count, doublings); \
    }
CIEL_MRG_SKIP(skipahead, 0)
CIEL_MRG_SKIP(skipahead_subsequence, CIEL_MRG_SUBSEQUENCE)
CIEL_MRG_SKIP(skipahead_sequence, 127)
inline void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset,
                        curandStateMRG32k3a *state)
{
    const unsigned factors[] = {seed ? (unsigned)seed ^ 0x55555555 : 1, seed ? (unsigned)(seed >> 32) ^ 0xaaaaaaaa : 1};
    *state = {};
    for (int index = 0; index < 3; index++) {
        state->s1[index] = 12345ull * factors[index % 2] % CIEL_MRG_FIRST;
        state->s2[index] = 12345ull * factors[1 - index % 2] % CIEL_MRG_SECOND;
    }
    skipahead_subsequence(sequence, state);
    skipahead(offset, state);
}

/* Uniform numbers in (0, 1]. The scales are powers of two, so no flag changes the results. */
namespace ciel_host {
template <class State> double uniform_53_bits(State *state)
{
    unsigned long long low = curand(state), high = curand(state);
    return ((double)(low ^ high << 21) + 0.5) / 9007199254740992.0;
}
}
template <class State> float curand_uniform(State *state) { return ((float)curand(state) + 0.5f) / 4294967296.f; }
inline double curand_uniform_double(curandState *state) { return ciel_host::uniform_53_bits(state); }
inline double curand_uniform_double(curandStatePhilox4_32_10 *state) { return (curand(state) + 1.0) / 4294967296.0; }
inline double curand_uniform_double(curandStateMRG32k3a *state)
{
    return curand_MRG32k3a(state) * 2.3283065498378288e-10;
}
inline float curand_uniform(curandStateMRG32k3a *state) { return curand_uniform_double(state); }
inline float4 curand_uniform4(curandStatePhilox4_32_10 *state)
{
    return {curand_uniform(state), curand_uniform(state), curand_uniform(state), curand_uniform(state)};
}
inline double2 curand_uniform2_double(curandStatePhilox4_32_10 *state)
{
    return {ciel_host::uniform_53_bits(state), ciel_host::uniform_53_bits(state)};
}

/* Normal and log-normal numbers. Where nvcc fuses a multiplication and an addition, so does this. */
template <class State> float2 curand_normal2(State *state)
{
    const float uniform = curand_uniform(state), step = 6.2831855f / 4294967296.f;
    return ciel_normal_pair(uniform, fmaf(curand(state), step, step / 2), ciel_regroups(false));
}
inline float2 curand_normal2(curandStateMRG32k3a *state)
{
    float uniform = curand_uniform(state);
    return ciel_normal_pair(uniform, curand_uniform(state) * 6.2831855f, ciel_regroups(false));
}
template <class State> double2 curand_normal2_double(State *state)
{
    double uniform = ciel_host::uniform_53_bits(state);
    return ciel_normal_pair_double(uniform, 2 * ciel_host::uniform_53_bits(state), ciel_regroups(false));
}
inline double2 curand_normal2_double(curandStateMRG32k3a *state)
{
    double uniform = curand_uniform_double(state);
    return ciel_normal_pair_double(uniform, 2 * curand_uniform_double(state), ciel_regroups(false));
}

#define CIEL_ONE_OF_A_PAIR(T, suffix, kind, pair) \
    bool is_kept = state->boxmuller_flag##suffix == kind; \
    state->boxmuller_flag##suffix = is_kept ? 0 : kind; \
    if (is_kept) return state->boxmuller_extra##suffix; \
    T##2 both = pair; \
    return state->boxmuller_extra##suffix = both.y, both.x;
#define CIEL_NORMALS(T, suffix, f) \
    template <class State> T##2 curand_log_normal2##suffix(State *state, T mean, T deviation) \
    { \
        T##2 normal = curand_normal2##suffix(state); \
        return {exp##f(fma##f(deviation, normal.x, mean)), exp##f(fma##f(deviation, normal.y, mean))}; \
    } \
    template <class State> T curand_normal##suffix(State *state) \
    { \
        CIEL_ONE_OF_A_PAIR(T, suffix, 1, curand_normal2##suffix(state)) \
    } \
    template <class State> T curand_log_normal##suffix(State *state, T mean, T deviation) \
    { \
        CIEL_ONE_OF_A_PAIR(T, suffix, 2, curand_log_normal2##suffix(state, mean, deviation)) \
    }
CIEL_NORMALS(float, , f)
CIEL_NORMALS(double, _double, )

#define CIEL_FOUR(T, name, pair, ...) \
    inline T##4 name(curandStatePhilox4_32_10 *state, ##__VA_ARGS__) \
    { \
        T##2 first = pair, second = pair; \
        return {first.x, first.y, second.x, second.y}; \
    }
CIEL_FOUR(double, curand_uniform4_double, curand_uniform2_double(state))
CIEL_FOUR(float, curand_normal4, curand_normal2(state))
CIEL_FOUR(double, curand_normal4_double, curand_normal2_double(state))
CIEL_FOUR(float, curand_log_normal4, curand_log_normal2(state, mean, deviation), float mean, float deviation)
