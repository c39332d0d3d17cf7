/* In an optimised program for x86-64, the commonest operations make no call once their site has its pace. In assembly,
 * neither the program's flags nor a sanitizer's checks reach them. It is C89 and C++98. */
#ifndef CIEL_ENTRIES_H
#define CIEL_ENTRIES_H
#if defined(__OPTIMIZE__) && defined(__x86_64__) && defined(__LP64__) && defined(__SSE2_MATH__) && \
    defined(__GCC_ASM_FLAG_OUTPUTS__) && !defined(__CUDA_ARCH__) && !defined(__CUDA__) && !defined(__HIP__)

#include "../paces.h"

/* Instructions, for both of the assembler's dialects. The result is the last operand. */
#define CIEL_ON_2(name, a, b) name " {" a ", " b "|" b ", " a "}\n"
#define CIEL_ON_3(name, a, b, c) name " {" a ", " b ", " c "|" c ", " b ", " a "}\n"
#define CIEL_ON_4(name, a, b, c, d) name " {" a ", " b ", " c ", " d "|" d ", " c ", " b ", " a "}\n"
#ifdef __AVX__
#define CIEL_V "v"
#define CIEL_INTO_RESULT(name, b) CIEL_ON_3("v" name, b, "%[a]", "%[result]")
#define CIEL_BLEND(s, from, into) CIEL_ON_4("vblendvp" s, CIEL_XMM(0), from, into, into)
#else
#define CIEL_V ""
#define CIEL_INTO_RESULT(name, b) CIEL_ON_2("movaps", "%[a]", "%[result]") CIEL_ON_2(name, b, "%[result]")
#define CIEL_BLEND(s, from, into) CIEL_ON_3("blendvp" s, CIEL_XMM(0), from, into) /* a step quicker than AVX's */
#endif
#define CIEL_XMM(n) "%%xmm" #n
#define CIEL_SUFFIX_f "s"
#define CIEL_SUFFIX_d "d"

#define CIEL_NUMBER_OF(site) ((unsigned)(site) / (unsigned)CIEL_OPERATIONS)
/* Sets the carry flag if the site needs the call. */
#define CIEL_READ_PACE "cmp{b %[nearest], %[pace]| %[pace], %[nearest]}\n"
#define CIEL_PACE_OPERANDS(site) [pace] "m"(ciel_runtime_paces[CIEL_NUMBER_OF(site)]), [nearest] "n"(CIEL_PACE_NEAREST)

#define CIEL_DOES(site, name) ((unsigned)(site) % (unsigned)CIEL_OPERATIONS == (unsigned)CIEL_##name)

/* From the result rounded up (in xmm13) and down (in xmm14), the one that `either` gives. A float's last step leaves a
 * zero, an infinity or a NaN as it was. A double's hash never moves those, and bit 63 of the product is that parity. */
#define CIEL_CHOOSE_f \
    CIEL_ON_3("vpmuludq", "%[key]", "%[result]", CIEL_XMM(0)) CIEL_BLEND("s", CIEL_XMM(13), CIEL_XMM(14)) \
    CIEL_ON_4("vfixupimmss", "%[none]", "%[kept]", "%[result]", CIEL_XMM(14)) CIEL_ON_2("vmovaps", CIEL_XMM(14), "%[result]")
#define CIEL_CHOOSE_d \
    CIEL_ON_4("vpclmulqdq", "%[none]", "%[key]", "%[result]", CIEL_XMM(0)) \
    CIEL_ON_4("vpternlogq", "%[all_three]", "%[result]", CIEL_XMM(14), CIEL_XMM(13)) CIEL_BLEND("d", CIEL_XMM(13), "%[result]")

/* A site is DIRECTED only on a processor with AVX-512, whose instructions can round up or down. The paces below NEAREST
 * go to random_x86_64.S. The compiler sees none of these branches, which would double its time. */
#define CIEL_COMPUTE(f, name) \
    if (CIEL_DOES(site, name)) { \
        __asm__(CIEL_READ_PACE "jb .Lciel_call%=\n" \
                CIEL_ON_3("v" #name "s" CIEL_SUFFIX_##f, "%[b]", "%[a]", "%[result]") "je .Lciel_done%=\n" \
                CIEL_ON_4("v" #name "s" CIEL_SUFFIX_##f, "%{ru-sae%}", "%[b]", "%[a]", CIEL_XMM(13)) \
                CIEL_ON_4("v" #name "s" CIEL_SUFFIX_##f, "%{rd-sae%}", "%[b]", "%[a]", CIEL_XMM(14)) \
                CIEL_CHOOSE_##f ".Lciel_done%=:\n .subsection 1\n .Lciel_call%=:\n" \
                CIEL_ON_2(CIEL_V "movaps", "%[a]", CIEL_XMM(14)) CIEL_ON_2(CIEL_V "movaps", "%[b]", CIEL_XMM(15)) \
                CIEL_ON_2("mov", "%[site]", "%%r8d") "lea {-128(%%rsp), %%rsp|rsp, [rsp - 128]}\n" \
                "call ciel_random_" #name "_" #f "\n" CIEL_ON_2(CIEL_V "movaps", CIEL_XMM(13), "%[result]") \
                "jmp .Lciel_done%=\n .previous" \
                : [result] "=&x"(result) \
                : [a] "x"(a), [b] "x"(b), [site] "ri"(site), CIEL_PACE_OPERANDS(site), [kept] "m"(ciel_kept), \
                  [none] "n"(0), [all_three] "n"(0x96), \
                  [key] "m"(*(const ciel_keys *)&ciel_random_keys_##f[CIEL_NUMBER_OF(site) % (unsigned)CIEL_KEYS]) \
                : "r8", "r9", "r10", "r11", "xmm0", "xmm12", "xmm13", "xmm14", "xmm15", "cc"); \
        return result; \
    }

/* `a` is the greater if the flags say "above", and a NaN says "below". */
#define CIEL_COMPARE(f, name, flag, greater, less) \
    if (CIEL_DOES(site, name)) { \
        __asm__(CIEL_ON_2(CIEL_V "ucomis" CIEL_SUFFIX_##f, "%2", "%1") : "=@cc" flag(holds) : "x"(greater), "x"(less)); \
        return holds; \
    }

typedef ciel_u ciel_keys __attribute__((vector_size(16), aligned(8)));
typedef unsigned ciel_lane_bits __attribute__((vector_size(16)));
static const ciel_lane_bits ciel_sign_f = {0x80000000u}, ciel_sign_d = {0, 0x80000000u};
static const ciel_lane_bits ciel_size_f = {0x7fffffffu}, ciel_size_d = {0xffffffffu, 0x7fffffffu};
static const unsigned ciel_kept = CIEL_KEPT;

#define CIEL_IN_LINE(f) \
    static __inline__ __attribute__((always_inline)) ciel_##f ciel_in_line_op1_##f(int site, ciel_##f a) \
    { \
        int calls = 1; \
        ciel_##f result = 0; \
        if (CIEL_DOES(site, neg)) \
            __asm__(CIEL_INTO_RESULT("xorps", "%[mask]") CIEL_READ_PACE \
                    : [result] "=&x"(result), "=@ccc"(calls) \
                    : [a] "x"(a), [mask] "m"(ciel_sign_##f), CIEL_PACE_OPERANDS(site)); \
        if (CIEL_DOES(site, fabs)) \
            __asm__(CIEL_INTO_RESULT("andps", "%[mask]") CIEL_READ_PACE \
                    : [result] "=&x"(result), "=@ccc"(calls) \
                    : [a] "x"(a), [mask] "m"(ciel_size_##f), CIEL_PACE_OPERANDS(site)); \
        return __builtin_expect(calls, 0) ? CIEL_HOST_NAME(op1_##f)(site, a) : result; \
    } \
    static __inline__ __attribute__((always_inline)) ciel_##f ciel_in_line_op2_##f(int site, ciel_##f a, ciel_##f b) \
    { \
        ciel_##f result; \
        CIEL_COMPUTE(f, mul) CIEL_COMPUTE(f, add) CIEL_COMPUTE(f, sub) CIEL_COMPUTE(f, div) \
        return CIEL_HOST_NAME(op2_##f)(site, a, b); \
    } \
    static __inline__ __attribute__((always_inline)) ciel_i ciel_in_line_test2_##f(int site, ciel_##f a, ciel_##f b) \
    { \
        int calls, holds; \
        __asm__(CIEL_READ_PACE : "=@ccc"(calls) : "x"(a), "x"(b), CIEL_PACE_OPERANDS(site)); \
        if (__builtin_expect(!calls, 1)) { \
            CIEL_COMPARE(f, gt, "a", a, b) CIEL_COMPARE(f, ge, "ae", a, b) \
            CIEL_COMPARE(f, lt, "a", b, a) CIEL_COMPARE(f, le, "ae", b, a) \
        } \
        return CIEL_HOST_NAME(test2_##f)(site, a, b); \
    }
CIEL_IN_LINE(f)
CIEL_IN_LINE(d)

#define CIEL_CONVERSION_IN_LINE(from, to, own_pace) \
    static __inline__ __attribute__((always_inline)) ciel_##to ciel_in_line_##from##_to_##to(int site, ciel_##from a) \
    { \
        int is_nearest; \
        ciel_##to result; \
        __asm__(CIEL_READ_PACE "jne .Lciel_done%=\n" \
                CIEL_ON_3("vcvts" CIEL_SUFFIX_##from "2s" CIEL_SUFFIX_##to, "%[a]", "%[a]", "%[result]") ".Lciel_done%=:" \
                : [result] "=x"(result), "=@ccz"(is_nearest) \
                : [a] "x"(a), [pace] "m"(own_pace), [nearest] "n"(CIEL_PACE_NEAREST)); \
        return __builtin_expect(is_nearest, 1) ? result : CIEL_HOST_NAME(from##_to_##to)(site, a); \
    }
CIEL_CONVERSION_IN_LINE(f, d, ciel_random_widening)
CIEL_CONVERSION_IN_LINE(d, f, ciel_runtime_paces[CIEL_NUMBER_OF(site)])

#ifdef CIEL_GPU_COMPILER
#define ciel_host_op1_f ciel_in_line_op1_f
#define ciel_host_op1_d ciel_in_line_op1_d
#define ciel_host_op2_f ciel_in_line_op2_f
#define ciel_host_op2_d ciel_in_line_op2_d
#define ciel_host_test2_f ciel_in_line_test2_f
#define ciel_host_test2_d ciel_in_line_test2_d
#define ciel_host_f_to_d ciel_in_line_f_to_d
#define ciel_host_d_to_f ciel_in_line_d_to_f
#else
#define ciel_f_to_d ciel_in_line_f_to_d
#define ciel_d_to_f ciel_in_line_d_to_f
#define ciel_op1_f ciel_in_line_op1_f
#define ciel_op1_d ciel_in_line_op1_d
#define ciel_op2_f ciel_in_line_op2_f
#define ciel_op2_d ciel_in_line_op2_d
#define ciel_test2_f ciel_in_line_test2_f
#define ciel_test2_d ciel_in_line_test2_d
#endif

#endif
#endif
