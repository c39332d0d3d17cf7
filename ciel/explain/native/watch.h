/* Captures the operands and the result of an expression, and leaves the optimiser as free as it can: each value passes
 * through in plain sight, and no memory is said to change. Included after ciel.h. It is C89 and C++98.
 *
 * CIEL_WATCH(code, x) has the value of x. A code is (16 * group + index) * 2, plus 1 for the group's result, which
 * follows its operands. A result may write a line: "@ciel GROUP MODE TAGS" and the values, all in hexadecimal. */
#ifndef CIEL_WATCH_H
#define CIEL_WATCH_H
#pragma GCC system_header

/* A tag is one of these, plus CIEL_IS_CONSTANT if the compiler knew the value. */
enum { CIEL_IS_OTHER, CIEL_IS_F, CIEL_IS_D, CIEL_IS_L, CIEL_IS_I, CIEL_IS_CF, CIEL_IS_CD, CIEL_IS_CONSTANT = 8 };
enum { CIEL_MODE_FLUSHES = 1, CIEL_MODE_DEVICE = 2, CIEL_MODE_RISES = 4, CIEL_MODE_FALLS = 8, CIEL_MODE_SHRINKS = 16 };

/* Whether a float or a double is subnormal, infinite or NaN. */
#define CIEL_IS_ODD(bits, fraction, top) \
    (((bits) >> fraction & top) == top || (!((bits) >> fraction & top) && (bits) << (64 - fraction)))
#define CIEL_IS_EXCEPTIONAL(tag, bits) \
    (((tag) & 7) == CIEL_IS_F ? CIEL_IS_ODD(bits, 23, 255) : ((tag) & 7) == CIEL_IS_D && CIEL_IS_ODD(bits, 52, 2047))

#ifndef CIEL_WATCH_RUNTIME
#ifdef __cplusplus
extern "C"
#endif
int ciel_watch_note(int code, int tag, ciel_u low, ciel_u high) __attribute__((const, nothrow, visibility("hidden")));

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define CIEL_WATCH_ON_DEVICE
#endif
#ifdef CIEL_GPU_COMPILER
#include "watch_device.h"
#endif

static CIEL_FUNCTION void ciel_watch_words(int code, int tag, ciel_u low, ciel_u high)
{
#ifdef CIEL_WATCH_ON_DEVICE
    ciel_watch_device(code, tag, low);
#else
    /* The two empty statements keep a `const` call in its place. */
    __asm__ __volatile__("" : "+r"(code));
    code = ciel_watch_note(code, tag, low, high);
    __asm__ __volatile__("" : : "r"(code));
#endif
}

#ifdef CIEL_WATCH_ON_DEVICE
#define CIEL_KNOWN(x) 0
#define CIEL_COPY_BYTES memcpy
#else
#define CIEL_KNOWN(x) (__builtin_constant_p(x) ? CIEL_IS_CONSTANT : 0)
#define CIEL_COPY_BYTES __builtin_memcpy
#endif
#define CIEL_WATCH_BYTES(code, tag, x) \
    { \
        ciel_u ciel_words[2] = {0, 0}; \
        CIEL_COPY_BYTES(ciel_words, &x, sizeof x < 16 ? sizeof x : 16); \
        ciel_watch_words(code, tag, ciel_words[0], ciel_words[1]); \
    }
#define CIEL_LONG_TAG (__LDBL_MANT_DIG__ == 64 ? CIEL_IS_L : CIEL_IS_OTHER)

#ifdef __cplusplus
namespace ciel_watch {

template <class T> CIEL_FUNCTION void keep(int code, const T &) { ciel_watch_words(code, CIEL_IS_OTHER, 0, 0); }
template <template <class> class C, class T> CIEL_FUNCTION void keep(int code, const C<T> &z)
{
    int tag = sizeof z != 2 * sizeof(T) ? CIEL_IS_OTHER : sizeof(T) == 4 ? CIEL_IS_CF : sizeof(T) == 8 ? CIEL_IS_CD : 0;
    CIEL_WATCH_BYTES(code, tag, z)
}
#define CIEL_KEEP_REAL(T, tag) \
    static CIEL_FUNCTION void keep(int code, T x) { int known = CIEL_KNOWN(x); CIEL_WATCH_BYTES(code, tag + known, x) }
#define CIEL_KEEP_INTEGER(T) \
    static CIEL_FUNCTION void keep(int code, T x) { ciel_watch_words(code, CIEL_IS_I + CIEL_KNOWN(x), ciel_u(x), 0); }
CIEL_KEEP_REAL(float, CIEL_IS_F)
CIEL_KEEP_REAL(double, CIEL_IS_D)
#ifndef CIEL_GPU_COMPILER
CIEL_KEEP_REAL(long double, CIEL_LONG_TAG)
#endif
CIEL_KEEP_INTEGER(bool) CIEL_KEEP_INTEGER(char) CIEL_KEEP_INTEGER(unsigned char) CIEL_KEEP_INTEGER(short)
CIEL_KEEP_INTEGER(unsigned short) CIEL_KEEP_INTEGER(int) CIEL_KEEP_INTEGER(unsigned) CIEL_KEEP_INTEGER(long)
CIEL_KEEP_INTEGER(unsigned long) CIEL_KEEP_INTEGER(ciel_i) CIEL_KEEP_INTEGER(ciel_u)

#if __cplusplus >= 201103L && (defined(__clang__) || __GNUC__ >= 9)
template <class T> CIEL_FUNCTION constexpr T pass(int code, T x) { return __builtin_is_constant_evaluated() ? x : (keep(code, x), x); }
#else
template <class T> CIEL_FUNCTION T pass(int code, T x) { return keep(code, x), x; }
#endif

}  // namespace ciel_watch
#define CIEL_WATCH(code, ...) ::ciel_watch::pass(code, (__VA_ARGS__))

#else
/* __builtin_classify_type gives 1 to 4 for integers, 8 for reals and 9 for complex numbers. */
#define CIEL_TAG(x) \
    (__builtin_classify_type(x) == 8 ? (sizeof x == 4 ? CIEL_IS_F : sizeof x == 8 ? CIEL_IS_D : sizeof x > 8 ? CIEL_LONG_TAG : 0) : \
     __builtin_classify_type(x) == 9 ? (sizeof x == 8 ? CIEL_IS_CF : sizeof x == 16 ? CIEL_IS_CD : 0) : CIEL_IS_OTHER)
#define CIEL_WATCH(code, ...) \
    __extension__({ \
        __auto_type ciel_value_##code = (__VA_ARGS__); \
        int ciel_known = CIEL_KNOWN(ciel_value_##code); \
        if (__builtin_classify_type(ciel_value_##code) <= 4) \
            ciel_watch_words(code, CIEL_IS_I + ciel_known, (ciel_i)ciel_value_##code, 0); \
        else \
            CIEL_WATCH_BYTES(code, CIEL_TAG(ciel_value_##code) + ciel_known, ciel_value_##code) \
        ciel_value_##code; \
    })
#endif

#endif
#endif
