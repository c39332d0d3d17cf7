/* random.c has a function for each of + - * /. An optimised program calls it directly, which saves a jump that the
 * processor cannot foresee and takes as long as the operation. It is C89 and C++98. */
#ifndef CIEL_ENTRIES_H
#define CIEL_ENTRIES_H

#define CIEL_PACE_NEAREST 1
#define CIEL_ENTRY(f, name) ciel_##f ciel_runtime_##name##_##f(int, ciel_##f, ciel_##f) CIEL_SCALAR;
#define CIEL_ENTRIES(f) CIEL_ENTRY(f, add) CIEL_ENTRY(f, sub) CIEL_ENTRY(f, mul) CIEL_ENTRY(f, div)
#ifdef __cplusplus
extern "C" {
#endif
CIEL_ENTRIES(f)
CIEL_ENTRIES(d)
extern unsigned char ciel_runtime_paces[] __attribute__((visibility("hidden")));
#ifdef __cplusplus
}
#endif

#define CIEL_ENTER(f, name, site, a, b) \
    if ((unsigned)(site) % (unsigned)CIEL_OPERATIONS == (unsigned)CIEL_##name) \
        return ciel_runtime_##name##_##f(site, a, b);
#define CIEL_BY_OPERATION(f, ...) \
    CIEL_ENTER(f, mul, __VA_ARGS__) CIEL_ENTER(f, add, __VA_ARGS__) CIEL_ENTER(f, sub, __VA_ARGS__) CIEL_ENTER(f, div, __VA_ARGS__)

#if defined(CIEL_ROUNDS_RANDOMLY) && defined(__OPTIMIZE__)
/* A site that rounds to nearest in this run makes no call at all. Most runs of a search have few other sites.
 * In assembly, neither the program's flags nor a sanitizer's checks reach it. */
#if defined(__x86_64__) && defined(__SSE2_MATH__) && defined(__GCC_ASM_FLAG_OUTPUTS__) && !defined(CIEL_GPU_COMPILER)
#define CIEL_IN_PLACE(f, name, site, a, b) \
    if ((unsigned)(site) % (unsigned)CIEL_OPERATIONS == (unsigned)CIEL_##name) { \
        __asm__(CIEL_INSTRUCTION(#name CIEL_SCALAR_##f) : "+x"(a) : "x"(b)); \
        return a; \
    }
#define CIEL_SCALAR_f "ss"
#define CIEL_SCALAR_d "sd"
#ifdef __AVX__
#define CIEL_INSTRUCTION(name) "v" name " {%1, %0, %0|%0, %0, %1}"
#else
#define CIEL_INSTRUCTION(name) name " {%1, %0|%0, %1}"
#endif
#define CIEL_IF_NEAREST(f, site, a, b) \
    int nearest; \
    __asm__("cmp{b %2, %1| %1, %2}" \
            : "=@ccz"(nearest) \
            : "m"(ciel_runtime_paces[(unsigned)(site) / (unsigned)CIEL_OPERATIONS]), "n"(CIEL_PACE_NEAREST)); \
    if (__builtin_expect(nearest, 1)) { \
        CIEL_IN_PLACE(f, mul, site, a, b) CIEL_IN_PLACE(f, add, site, a, b) \
        CIEL_IN_PLACE(f, sub, site, a, b) CIEL_IN_PLACE(f, div, site, a, b) \
    }
#else
#define CIEL_IF_NEAREST(f, site, a, b)
#endif
#define CIEL_DIRECT(f) \
    static __inline__ __attribute__((always_inline)) ciel_##f ciel_direct_##f(int site, ciel_##f a, ciel_##f b) \
    { \
        CIEL_IF_NEAREST(f, site, a, b) \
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
