// Random rounding on an NVIDIA GPU. Each unit has its own copy of the steering, which launch.h sets before a kernel runs.
#ifndef CIEL_RANDOM_DEVICE_H
#define CIEL_RANDOM_DEVICE_H

#include "steering.h"

static __attribute__((constant, used)) ciel_gpu_steering ciel_unit_steering;

extern "C" void ciel_steer_unit(const void *symbol) __attribute__((visibility("hidden")));
static __attribute__((constructor, used)) void ciel_announce_steering() { ciel_steer_unit(&ciel_unit_steering); }

#ifdef __CUDA_ARCH__
namespace ciel_device {

// Every evaluation of the one traced site adds to its checksum, so a warp adds once. Sums of 32 bits wrap around alike
// however the threads are grouped.
CIEL_DEVICE void trace(ciel_u *checksum, ciel_u hash)
{
    unsigned sum = hash >> 32;
#if __CUDA_ARCH__ >= 800
    unsigned together, before;
    asm volatile("activemask.b32 %0;" : "=r"(together));
    asm volatile("redux.sync.add.u32 %0, %0, %1;" : "+r"(sum) : "r"(together));
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(before));
    if (together & before)
        return;
#endif
    atomicAdd(reinterpret_cast<unsigned *>(checksum), sum);
}

#define CIEL_STEP CIEL_DEVICE
#define CIEL_PLUS add
#define CIEL_MINUS sub
#define CIEL_TIMES mul
#define CIEL_FLOOR ::floor
#define CIEL_SIZE ::fabs
#define CIEL_COUNT(place, amount) atomicAdd(place, ciel_u(amount))
#define CIEL_TRACE trace
#define CIEL_GATHER(place, amount) asm volatile("red.add.f64 [%0], %1;" : : "l"(place), "d"(amount) : "memory")
#define CIEL_TURN(number, sum) 0
#define CIEL_MOVES(order, bits, error) (int)(((unsigned)(bits) * (unsigned)(order)->key + (order)->twin) >> 31)
#include "decisions.h"

#define CIEL_RANDOM_PRIMITIVES(f, T) \
    CIEL_DEVICE ciel_u f##_bits(T x) { return bits(x); } \
    CIEL_DEVICE T f##_fused(T a, T b, T c) { return fused(a, b, c); } \
    CIEL_DEVICE T f##_sign(T x) { return bits(x) & parts<T>::sign ? -1 : 1; } \
    CIEL_DEVICE T f##_moved(T x, int up) { return from_bits(parts<T>::word(bits(x) + (bits(x) & parts<T>::sign ? -up : up))); }
CIEL_RANDOM_PRIMITIVES(f, float)
CIEL_RANDOM_PRIMITIVES(d, double)

#define T float
#define F(name) f_##name
#define DIGITS 24
#define TINY 1e-29f
#include "format.h"
#define T double
#define F(name) d_##name
#define DIGITS 53
#define TINY 1e-289
#include "format.h"

#define CIEL_OUTLINED static __attribute__((device, noinline))

#define CIEL_SLOT_IN(table, number) (ciel_unit_steering.table[CIEL_GPU_SLOT(number) / 16] >> CIEL_GPU_SLOT(number) % 16 * 2 & 3)
CIEL_DEVICE unsigned pace_of(unsigned number) { return CIEL_SLOT_IN(paces, number); }

CIEL_DEVICE ciel_order shared_order(unsigned number)
{
    ciel_order order = ciel_unit_steering.shared;
    order.key = CIEL_GPU_KEY(order, number);
    return order;
}

// What tells whether a site has more to record, by loads that do not wait for each other.
CIEL_DEVICE ciel_tally so_far(unsigned number)
{
    const ciel_tally *there = ciel_unit_steering.steering.tallies + number;
    ciel_tally tally = {there->evaluations, there->inexact};
    tally.deepest = there->deepest;
    return tally;
}

// A long serial loop waits for every operation, so the usual cases read only constant memory.
#define CIEL_STEERED(f, Real) \
    template <int Operation> CIEL_OUTLINED Real carefully(unsigned number, Real a, Real b, Real c, Real result) \
    { \
        const ciel_steering *steering = &ciel_unit_steering.steering; \
        return canonical(number && number < steering->sites ? f##_steered(steering, number, Operation, a, b, c, result) : result); \
    } \
    template <int Operation> CIEL_OUTLINED Real summing(unsigned number, Real a, Real b, Real c, Real result) \
    { \
        ciel_order order = shared_order(number); \
        order.steps *= (parts<Real>(result).size != 0) & !f##_rounds_by_magic(Operation, CIEL_SUMMED, a, b); \
        return f##_summed(&order, number, Operation, a, b, result, f##_error(Operation, a, b, c, result)); \
    } \
    template <int Operation> CIEL_DEVICE Real steered(unsigned number, Real a, Real b, Real c, Real result) \
    { \
        unsigned pace = pace_of(number); \
        bool is_finite = parts<Real>(result).size < parts<Real>::infinity; \
        Real error = f##_error(Operation, a, b, c, result); \
        if (pace == CIEL_GPU_CAREFUL && (Operation < CIEL_floor || Operation > CIEL_fmod)) { \
            unsigned usual = CIEL_SLOT_IN(usual, number); \
            if (usual != CIEL_GPU_CAREFUL && number - 1 < ciel_unit_steering.steering.sites - 1) { \
                ciel_tally tally = so_far(number); \
                if ((tally.evaluations >= CIEL_COUNTED) & !f##_is_notable(&tally, Operation, a, b, result, error)) \
                    pace = usual; \
            } \
        } \
        if (__builtin_expect((pace > CIEL_GPU_QUICK) | !is_finite, 0)) { \
            if ((Operation <= CIEL_sub || Operation == CIEL_convert) && pace == CIEL_GPU_SUMMED && is_finite) \
                return summing<Operation>(number, a, b, c, result); \
            return carefully<Operation>(number, a, b, c, result); \
        } \
        ciel_order order = shared_order(number); \
        order.steps *= pace & !f##_rounds_by_magic(Operation, CIEL_RANDOM, a, b); \
        return f##_either(&order, result, error); \
    }
CIEL_STEERED(f, float)
CIEL_STEERED(d, double)

// `error` is what a wider result has over the rounded one. Below the wider function's own error, it counts as none.
// Every such function is steered as a sine is.
template <class Real> CIEL_OUTLINED Real from_wider(unsigned number, Real a, Real result, double error)
{
    bool exact = ::fabs(error) < ::fabs(widen(result)) * (sizeof(Real) == 4 ? 4e-15 : 1e-26);
    return steered<CIEL_sin>(number, a, Real(0), Real(exact ? 0 : error), result);
}

// The exclusive or of a result rounded up and down. It is a step inside one asm statement, which compiles quickly.
#define CIEL_BOTH_WAYS(name, type, Real, in, Word, out, width) \
    CIEL_DEVICE Word both_ways(named<CIEL_##name>, Real a, Real b) \
    { \
        Word both; \
        asm("{ .reg .b" width " up, down; " #name ".rp." type " up, %1, %2; " #name ".rm." type " down, %1, %2; " \
            "xor.b" width " %0, up, down; }" : "=" out(both) : in(a), in(b)); \
        return both; \
    }
#define CIEL_DIRECTED(name) \
    CIEL_BOTH_WAYS(name, "f32", float, "f", unsigned, "r", "32") CIEL_BOTH_WAYS(name, "f64", double, "d", ciel_u, "l", "64")
template <int Operation> struct named {};
CIEL_DIRECTED(add) CIEL_DIRECTED(sub) CIEL_DIRECTED(mul)

template <int Operation, class Real> CIEL_OUTLINED Real of_two(unsigned number, Real a, Real b)
{ return steered<Operation>(number, a, b, Real(0), exact<Operation>::of(a, b, Real(0))); }
template <int Operation, class Real> CIEL_OUTLINED Real of_three(unsigned number, Real a, Real b, Real c)
{ return steered<Operation>(number, a, b, c, exact<Operation>::of(a, b, c)); }

// What `steered` gives at a QUICK site, for a result that is zero or of a usual size: not tiny, and for a sum too small
// to have a magic operand and be inexact. Any other takes the call.
template <int Operation, bool Directed = Operation <= CIEL_mul> struct quickly {
    template <class Real> CIEL_DEVICE Real of(unsigned number, Real a, Real b, Real result)
    {
        if ((Operation == CIEL_div || Operation == CIEL_sqrt) && pace_of(number) == CIEL_GPU_QUICK)
            return steered<Operation>(number, a, b, Real(0), result);
        return of_two<Operation>(number, a, b);
    }
};
template <int Operation> struct quickly<Operation, true> {
    template <class Real> CIEL_DEVICE Real of(unsigned number, Real a, Real b, Real result)
    {
        typedef parts<Real> P;
        typedef typename P::word word;
        const int bias = sizeof a == 4 ? 127 : 1023, magic = sizeof a == 4 ? 16 : 35;
        const word least = 64 * P::smallest, most = Operation == CIEL_mul ? P::infinity : (bias + magic - 1) * P::smallest;
        P p(result);
        if (__builtin_expect((pace_of(number) != CIEL_GPU_QUICK) | ((p.size - least >= most - least) & (p.size != 0)), 0))
            return of_two<Operation>(number, a, b);
        ciel_order order = shared_order(number);
        int step = int(unsigned(both_ways(named<Operation>(), a, b) ^ p.all) - unsigned(p.all));
        return from_bits(word(p.all + (CIEL_MOVES(&order, p.all, 0) & (p.size != 0) ? step * order.steps : 0)));
    }
};

// With CIEL_ROUNDS_IN_LINE, the usual paces need no call. That would take a large kernel minutes to compile.
template <int Operation, bool Rounded = CIEL_IS_ROUNDED(Operation)> struct randomly {
    template <class Real> CIEL_DEVICE Real of(unsigned number, Real a, Real b, Real c)
    {
        if (Operation == CIEL_neg || Operation == CIEL_fabs || Operation == CIEL_fmin || Operation == CIEL_fmax)
            return canonical(exact<Operation>::of(a, b, c));
        if (Operation == CIEL_fma)
            return of_three<Operation>(number, a, b, c);
#ifdef CIEL_ROUNDS_IN_LINE
        if (Operation <= CIEL_sqrt) {
            Real result = exact<Operation>::of(a, b, c);
            return pace_of(number) == CIEL_GPU_NEAREST ? canonical(result) : quickly<Operation>::of(number, a, b, result);
        }
#endif
        return of_two<Operation>(number, a, b);
    }
};
template <int Operation> struct randomly<Operation, true> {
    CIEL_OUTLINED float of(unsigned number, float a, float b, float)
    {
        double wider = vendor<Operation>::of(widen(a), widen(b));
        return from_wider(number, a, narrow(wider), sub(wider, widen(narrow(wider))));
    }
    CIEL_OUTLINED double of(unsigned number, double a, double b, double c)
    {
#ifdef CIEL_DOUBLE_DOUBLE
        ciel_dd::dd wider = wide<Operation>::of(ciel_dd::from(a), ciel_dd::from(b), ciel_dd::from(0.0));
        return from_wider(number, a, wider.hi, wider.lo);
#else
        return exact<Operation>::of(a, b, c);
#endif
    }
};

template <int Operation, class Real> CIEL_OUTLINED ciel_i decided(unsigned number, Real a, Real b)
{
    const ciel_steering *steering = &ciel_unit_steering.steering;
    ciel_i result = test<Operation>(a, b);
    if (__builtin_expect(pace_of(number) != CIEL_GPU_CAREFUL, 1) || !number || number >= steering->sites)
        return result;
    double decision = result;
    bool reversed = ciel_reversed(steering, number, Operation, sizeof a == 4 ? 24 : 53, widen(a), widen(b), &decision);
    return reversed ? ciel_i(decision) : result;
}

CIEL_DEVICE float left_over(double x, float result) { return narrow(sub(x, widen(result))); }
template <class Real> CIEL_DEVICE Real left_over(ciel_i x, Real result) { return Real(x - ciel_i(result)); }
template <class Real> CIEL_DEVICE Real left_over(ciel_u x, Real result) { return Real(ciel_i(x - ciel_u(result))); }
template <class From, class Real> CIEL_DEVICE Real narrowed(unsigned number, From x, Real result)
{ return steered<CIEL_convert>(number, result, Real(0), left_over(x, result), result); }
template <class From, class Real> CIEL_OUTLINED Real of_conversion(unsigned number, From x, Real result)
{ return narrowed(number, x, result); }

template <int Operation, class Real> CIEL_DEVICE ciel_i tested(unsigned number, Real a, Real b)
{
#ifdef CIEL_ROUNDS_IN_LINE
    if (pace_of(number) != CIEL_GPU_CAREFUL)
        return test<Operation>(a, b);
#endif
    return decided<Operation>(number, a, b);
}

CIEL_DEVICE double converted(unsigned, float, double result) { return result; }
template <class From, class Real> CIEL_DEVICE Real converted(unsigned number, From x, Real result)
{
#ifdef CIEL_ROUNDS_IN_LINE
    if (pace_of(number) == CIEL_GPU_NEAREST)
        return result;
    if (pace_of(number) == CIEL_GPU_QUICK)
        return narrowed(number, x, result);
#endif
    return of_conversion(number, x, result);
}

}  // namespace ciel_device
#endif

#endif
