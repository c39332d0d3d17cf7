/* random.c has a function for each of + - * /. An optimised program calls it directly, which saves a jump that the
 * processor cannot foresee and takes as long as the operation. It is C89 and C++98. */
#ifndef CIEL_ENTRIES_H
#define CIEL_ENTRIES_H

#define CIEL_ENTRY(f, name) ciel_##f ciel_runtime_##name##_##f(int, ciel_##f, ciel_##f) CIEL_SCALAR;
#define CIEL_ENTRIES(f) CIEL_ENTRY(f, add) CIEL_ENTRY(f, sub) CIEL_ENTRY(f, mul) CIEL_ENTRY(f, div)
#ifdef __cplusplus
extern "C" {
#endif
CIEL_ENTRIES(f)
CIEL_ENTRIES(d)
#ifdef __cplusplus
}
#endif

#define CIEL_ENTER(f, name, site, a, b) \
    if ((unsigned)(site) % (unsigned)CIEL_OPERATIONS == (unsigned)CIEL_##name) \
        return ciel_runtime_##name##_##f(site, a, b);
#define CIEL_BY_OPERATION(f, ...) \
    CIEL_ENTER(f, mul, __VA_ARGS__) CIEL_ENTER(f, add, __VA_ARGS__) CIEL_ENTER(f, sub, __VA_ARGS__) CIEL_ENTER(f, div, __VA_ARGS__)

#if defined(CIEL_ROUNDS_RANDOMLY) && defined(__OPTIMIZE__)
#define CIEL_DIRECT(f) \
    static __inline__ __attribute__((always_inline)) ciel_##f ciel_direct_##f(int site, ciel_##f a, ciel_##f b) \
    { \
        CIEL_BY_OPERATION(f, site, a, b) \
        return CIEL_HOST_NAME(op2_##f)(site, a, b); \
    }
CIEL_DIRECT(f)
CIEL_DIRECT(d)
#ifdef CIEL_GPU_COMPILER
#define ciel_host_op2_f ciel_direct_f
#define ciel_host_op2_d ciel_direct_d
#else
#define ciel_op2_f ciel_direct_f
#define ciel_op2_d ciel_direct_d
#endif
#endif

#endif
