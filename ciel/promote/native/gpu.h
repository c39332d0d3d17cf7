// The interface of ciel.h under a GPU compiler: each function serves host and device code, by the pass it is in.
#ifndef CIEL_GPU_H
#define CIEL_GPU_H

// Double-double on the device, and the bytes of a quad on the host. It is never passed between the two.
struct ciel_q { double hi, lo; };

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#include "device.h"
#define CIEL_EITHER(host, ...) return __VA_ARGS__;
#else
#define CIEL_EITHER(host, ...) return host;
#endif

#ifdef CIEL_ROUNDS_RANDOMLY
#include "random/device.h"
#define CIEL_OWN_NUMBER (unsigned(site) / unsigned(CIEL_OPERATIONS))
#define CIEL_EXACTLY(...) ciel_device::randomly<Operation>::of(CIEL_OWN_NUMBER, __VA_ARGS__)
#define CIEL_TESTED(...) ciel_device::tested<Operation>(CIEL_OWN_NUMBER, __VA_ARGS__)
#define CIEL_CONVERTED(x, result) ciel_device::converted(CIEL_OWN_NUMBER, x, result)
#define CIEL_NARROWED(x) ciel_device::from_wider(CIEL_OWN_NUMBER, x.hi, x.hi, x.lo)
#else
#define CIEL_EXACTLY(...) ciel_device::canonical(ciel_device::exact<Operation>::of(__VA_ARGS__))
#define CIEL_TESTED(...) ciel_device::test<Operation>(__VA_ARGS__)
#define CIEL_CONVERTED(x, result) result
#define CIEL_NARROWED(x) ciel_device::canonical(x.hi)
#endif

#define CIEL_GPU_FORMAT(f, T, D) \
    template <int Operation> CIEL_FUNCTION T ciel_op1_##f(int site, T a) \
    { CIEL_EITHER(ciel_host_op1_##f(site, a), CIEL_EXACTLY(D(a), D(0), D(0))) } \
    template <int Operation> CIEL_FUNCTION T ciel_op2_##f(int site, T a, T b) \
    { CIEL_EITHER(ciel_host_op2_##f(site, a, b), CIEL_EXACTLY(D(a), D(b), D(0))) } \
    template <int Operation> CIEL_FUNCTION T ciel_op3_##f(int site, T a, T b, T c) \
    { CIEL_EITHER(ciel_host_op3_##f(site, a, b, c), CIEL_EXACTLY(D(a), D(b), D(c))) } \
    template <int Operation> CIEL_FUNCTION ciel_i ciel_test1_##f(int site, T a) \
    { CIEL_EITHER(ciel_host_test1_##f(site, a), CIEL_TESTED(D(a), D(0))) } \
    template <int Operation> CIEL_FUNCTION ciel_i ciel_test2_##f(int site, T a, T b) \
    { CIEL_EITHER(ciel_host_test2_##f(site, a, b), CIEL_TESTED(D(a), D(b))) }
CIEL_GPU_FORMAT(f, ciel_f, float)
CIEL_GPU_FORMAT(d, ciel_d, double)
CIEL_GPU_FORMAT(l, ciel_l, double)

#define CIEL_GPU_CONVERSION(from, to) \
    CIEL_FUNCTION ciel_##to ciel_##from##_to_##to(int site, ciel_##from x) \
    { CIEL_EITHER(ciel_host_##from##_to_##to(site, x), CIEL_CONVERTED(x, ciel_device::from##_to_##to(x))) }
CIEL_PORTABLE_CONVERSIONS(CIEL_GPU_CONVERSION)
// Templates, so that device code meets a long double only if the program has one.
#define CIEL_GPU_LONG_CONVERSION(from, to) \
    template <class T> CIEL_FUNCTION ciel_##to ciel_##from##_to_##to(int site, T x) \
    { CIEL_EITHER(ciel_host_##from##_to_##to(site, x), ciel_##to(x)) }
CIEL_LONG_CONVERSIONS(CIEL_GPU_LONG_CONVERSION)

template <int Operation> CIEL_FUNCTION ciel_q ciel_op3_q(int site, ciel_q a, ciel_q b, ciel_q c)
{
    ciel_q result = {0, 0};
#if !defined(CIEL_DEVICE_H)
    ciel_runtime_quad_bytes(site, &result, &a, &b, &c);
#elif defined(CIEL_DOUBLE_DOUBLE)
    typedef ciel_dd::dd dd;
    dd value = ciel_device::wide<Operation>::of(dd{a.hi, a.lo}, dd{b.hi, b.lo}, dd{c.hi, c.lo});
    result = ciel_q{value.hi, value.lo};
#else
    asm volatile("trap;");
#endif
    return result;
}
template <int Operation> CIEL_FUNCTION ciel_q ciel_op2_q(int site, ciel_q a, ciel_q b) { return ciel_op3_q<Operation>(site, a, b, b); }
template <int Operation> CIEL_FUNCTION ciel_q ciel_op1_q(int site, ciel_q a) { return ciel_op3_q<Operation>(site, a, a, a); }

CIEL_FUNCTION ciel_q ciel_d_to_q(int, double x)
{
    ciel_q result = {x, 0};
#ifndef CIEL_DEVICE_H
    ciel_runtime_widen_bytes(&result, x);
#endif
    return result;
}

CIEL_FUNCTION double ciel_q_to_d(int site, ciel_q x) { CIEL_EITHER(ciel_runtime_narrow_bytes(site, &x), CIEL_NARROWED(x)) }

#endif
