// Random rounding on an NVIDIA GPU. Each unit has its own copy of the steering, which launch.h sets before a kernel runs.
#ifndef CIEL_RANDOM_DEVICE_H
#define CIEL_RANDOM_DEVICE_H

#include "steering.h"

static __attribute__((device, used)) ciel_steering ciel_unit_steering;

extern "C" void ciel_steer_unit(const void *symbol) __attribute__((visibility("hidden")));
static __attribute__((constructor, used)) void ciel_announce_steering() { ciel_steer_unit(&ciel_unit_steering); }

#ifdef __CUDA_ARCH__
namespace ciel_device {

#define CIEL_STEP CIEL_DEVICE
#define CIEL_PLUS add
#define CIEL_MINUS sub
#define CIEL_TIMES mul
#define CIEL_FLOOR ::floor
#define CIEL_SIZE ::fabs
#define CIEL_COUNT(place, amount) atomicAdd(place, ciel_u(amount))
#define CIEL_GATHER(place, amount) asm volatile("red.add.f64 [%0], %1;" : : "l"(place), "d"(amount) : "memory")
#define CIEL_TURN(number, sum) 0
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

CIEL_DEVICE bool is_steered(int site) { return unsigned(site) / CIEL_OPERATIONS - 1 + 1ull < ciel_unit_steering.sites; }

// Outlined, which keeps the build about as quick as one with plain promotion.
#define CIEL_OUTLINED static __attribute__((device, noinline))
CIEL_OUTLINED float steered(int site, float a, float b, float c, float result)
{ return is_steered(site) ? f_steered(&ciel_unit_steering, site, a, b, c, result) : result; }
CIEL_OUTLINED double steered(int site, double a, double b, double c, double result)
{ return is_steered(site) ? d_steered(&ciel_unit_steering, site, a, b, c, result) : result; }
CIEL_OUTLINED ciel_i decided(int site, int digits, double a, double b, ciel_i result)
{
    double decision = result;
    return is_steered(site) && ciel_reversed(&ciel_unit_steering, site, digits, a, b, &decision) ? ciel_i(decision) : result;
}

// `error` is what a wider result has over the rounded one. Below the wider function's own error, it counts as none.
template <class Real> CIEL_DEVICE Real from_wider(int site, Real a, Real result, double error)
{
    bool exact = ::fabs(error) < ::fabs(widen(result)) * (sizeof(Real) == 4 ? 4e-15 : 1e-26);
    return steered(site, a, Real(0), Real(exact ? 0 : error), canonical(result));
}

template <int Operation, bool Rounded = CIEL_IS_ROUNDED(Operation)> struct randomly {
    template <class Real> CIEL_DEVICE Real of(int site, Real a, Real b, Real c)
    {
        Real result = canonical(exact<Operation>::of(a, b, c));
        bool is_exact = Operation == CIEL_neg || Operation == CIEL_fabs || Operation == CIEL_fmin || Operation == CIEL_fmax;
        return is_exact ? result : steered(site, a, b, c, result);
    }
};
template <int Operation> struct randomly<Operation, true> {
    CIEL_DEVICE float of(int site, float a, float b, float)
    {
        double wider = vendor<Operation>::of(widen(a), widen(b));
        return from_wider(site, a, narrow(wider), sub(wider, widen(narrow(wider))));
    }
    CIEL_DEVICE double of(int site, double a, double b, double c)
    {
#ifdef CIEL_DOUBLE_DOUBLE
        ciel_dd::dd wider = wide<Operation>::of(ciel_dd::from(a), ciel_dd::from(b), ciel_dd::from(0.0));
        return from_wider(site, a, wider.hi, wider.lo);
#else
        return exact<Operation>::of(a, b, c);
#endif
    }
};

template <int Operation, class Real> CIEL_DEVICE ciel_i tested(int site, Real a, Real b)
{ return decided(site, sizeof(Real) == 4 ? 24 : 53, widen(a), widen(b), test<Operation>(a, b)); }

CIEL_DEVICE double converted(int, float, double result) { return result; }
CIEL_DEVICE float converted(int site, double x, float result)
{ return steered(site, result, 0.0f, narrow(sub(x, widen(result))), result); }
template <class Real> CIEL_DEVICE Real converted(int site, ciel_i x, Real result)
{ return steered(site, result, Real(0), Real(x - ciel_i(result)), result); }
template <class Real> CIEL_DEVICE Real converted(int site, ciel_u x, Real result)
{ return steered(site, result, Real(0), Real(ciel_i(x - ciel_u(result))), result); }

}  // namespace ciel_device
#endif

#endif
