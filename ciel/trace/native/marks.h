/* Branch n's condition becomes `((condition) ? CIEL_MARK(2n + 1) : CIEL_MARK(2n))`. A mark is a jump to the next
 * instruction, which therefore starts a block, and a long no-op that holds the number. It touches no register, and a
 * compiler must run it exactly as often as the source does. The header is C89 and C++98. */
#ifndef CIEL_MARKS_H
#define CIEL_MARKS_H
#pragma GCC system_header

#if defined(__cplusplus) && defined(__has_builtin)
#if __has_builtin(__builtin_is_constant_evaluated)
#define CIEL_IS_CONSTANT __builtin_is_constant_evaluated()
#endif
#endif
#ifndef CIEL_IS_CONSTANT
#define CIEL_IS_CONSTANT 0
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define CIEL_MARK(number) (number & 1)
#else
/* As bytes, which mean the same in either syntax of the assembler. */
#define CIEL_MARK(number) (CIEL_IS_CONSTANT ? number & 1 : __extension__({ \
        __asm__ __volatile__(".byte 0xeb, 0, 0x0f, 0x1f, 0x80\n.short " #number "\n.byte 0xe1, 0x4c" : :); \
        number & 1; \
    }))
#endif

#endif
