/* The + - * / of random/entries.h at a site that is neither NEAREST nor DIRECTED. Each gives what the careful path gives, and
 * calls that for anything unusual.
 *
 * They are called from the middle of a program's own code, past its red zone, and change only r8 to r11, xmm0, xmm12 to
 * xmm15 and the flags. So the compiler need not spill around a site, which would cost more time than the operation does. */
#if defined(__x86_64__) && defined(__LP64__)
#include "paces.h"
#include "random/layout.h"

#define SITE %r8d
#define A %xmm14
#define B %xmm15
#define RESULT %xmm13
#define ERROR %xmm12
#define SPARE %xmm0
#define RETURN ret $128

/* The arguments of most macros: `f` names the format, `s` is its letter in an instruction, and `w` that of its word. */

/* The general registers hold a float's word in their upper half, so that both formats have their sign on top. */
.macro word_of f, value, register
.ifc \f, f
    movd \value, %\register\()d
    shl $32, %\register
.else
    movq \value, %\register
.endif
.endm

/* Sizes compare as these words do. */
.macro size_of f, value, register
    word_of \f, \value, \register
    add %\register, %\register
.endm

/* As `mixed`, into r10. */
.macro mix_operands f
.ifc \f, f
    vmovd A, %r10d
    vmovd B, %r11d
.else
    vmovq A, %r10
    vmovq B, %r11
.endif
    lea (%r11, %r11, 2), %r11
    add %r11, %r10
.endm

/* Sets "above" unless the size is from SAFE to a quarter of the largest. */
.macro judge f, value
.ifc \f, f
    pextrw $1, \value, %r11d
    lea -(31 << 8)(%r11, %r11), %r11d
    cmp $(221 << 8), %r11w
.else
    pextrw $3, \value, %r11d
    lea -(63 << 5)(%r11, %r11), %r11d
    cmp $(1981 << 5), %r11w
.endif
.endm

.macro require_zero_or_safe f, value
    word_of \f, \value, r11
    add %r11, %r11
    jz 9f
    judge \f, \value
    ja careful_\f
9:
.endm

/* As `error` in format.h. */
.macro find_error name, f, s
.ifc \name, mul
    vmovaps A, ERROR
    vfmsub213s\s RESULT, B, ERROR
    .exitm
.endif
.ifc \name, div
    require_zero_or_safe \f, A
    vmovaps A, ERROR
    vfnmadd231s\s RESULT, B, ERROR
    vandps sign_\f(%rip), B, SPARE
    vxorps SPARE, ERROR, ERROR
    .exitm
.endif
    vsubs\s A, RESULT, SPARE
    vsubs\s SPARE, RESULT, ERROR
    vsubs\s ERROR, A, ERROR
.ifc \name, add
    vsubs\s SPARE, B, SPARE
.else
    vadds\s SPARE, B, SPARE
.endif
    v\name\()s\s SPARE, ERROR, ERROR
.endm

/* As `either`. From here on, r9 points to the site's order. */
.macro either f, s, w
    vxorps RESULT, ERROR, A                 /* whether the true result is the smaller in size */
.ifc \f, f
    vmovd RESULT, %r10d
    imul CIEL_ORDER_KEY(%r9), %r10d
    xor CIEL_ORDER_TWIN(%r9), %r10d
    vmovd %r10d, SPARE
    vxorps ERROR, SPARE, SPARE              /* whether it lies on the chosen side */
.else
    mov CIEL_ORDER_KEY(%r9), %r10           /* the mask */
    mov CIEL_ORDER_TWIN - 4(%r9), %r11
    xor %r10, %r11
    sar $63, %r11
    and twin_bits(%rip), %r11
    and fraction_bits(%rip), %r10
    or %r11, %r10
    vmovq RESULT, %r11
    and %r11, %r10
    popcnt %r10, %r10
    shl $63, %r10
    vmovq %r10, SPARE
.endif
    vxorps B, B, B
    vcmpneq_oqs\s B, ERROR, ERROR
    vandps ERROR, SPARE, SPARE
    vmovd CIEL_ORDER_STEPS(%r9), ERROR
    vpsub\w ERROR, B, B
    vblendvp\s A, B, ERROR, ERROR
    vpadd\w RESULT, ERROR, ERROR
    vblendvp\s SPARE, ERROR, RESULT, RESULT
    RETURN
.endm

/* As `summed`, for a sum that does not creep; and a SHAKEN one that does not cancel. No branch asks whether an ordinary
 * sum is exact, which a processor cannot foresee. */
.macro summed f, s, w
summed_\f:
    cmpl $CIEL_ROLE_CARRIED, CIEL_ORDER_ROLE(%r9)
    jb 1f
    ja 3f
    size_of \f, RESULT, r10
    sub few_\f(%rip), %r10
    size_of \f, A, r11
    cmp %r10, %r11
    jb 2f
    size_of \f, B, r11
    cmp %r10, %r11
    jb 2f
1:  mix_operands \f
    imul CIEL_ORDER_KEY(%r9), %r10
    mov %r10, %r11
    shr $32, %r11
    xor %r11, %r10
    imul golden(%rip), %r10
    vmovd RESULT, %r8d                      /* how it wanders, in B */
    shl $31, %r8d
    xor CIEL_ORDER_TWIN(%r9), %r8d
    sar $31, %r8d
    and CIEL_ORDER_STEPS(%r9), %r8d
    shr $41, %r10
    sbb %r11, %r11
    xor %r11, %r8
    sub %r11, %r8
    vmovq %r8, B
    or $1, %r10d                            /* the part of a step from which it carries, in A */
.ifc \f, d
    shl $29, %r10
.endif
    vmovq %r10, A
    vandps exponent_\f(%rip), RESULT, SPARE
    vpsub\w digits_\f(%rip), SPARE, SPARE
    vorps SPARE, A, A
    vsubs\s SPARE, A, A
    vandps size_\f(%rip), ERROR, SPARE
    vcmplts\s SPARE, A, A
    vmovd CIEL_ORDER_STEPS(%r9), SPARE
    vblendvp\s A, SPARE, B, B               /* the steps toward the true result */
    vxorps RESULT, ERROR, A
    vpcmpgt\w minus_one(%rip), A, A
    vpxor A, B, B
    vpsub\w B, A, B
    vcmpneq_oqs\s zero(%rip), ERROR, ERROR
    vpand ERROR, B, B
    vpadd\w B, RESULT, RESULT
    RETURN
2:  vucomis\s zero(%rip), ERROR
    jne careful_\f
    RETURN
3:  size_of \f, A, r11
    sub sixteen_\f(%rip), %r11
    jb 4f
    size_of \f, RESULT, r10
    cmp %r10, %r11
    ja careful_\f
4:  RETURN
.endm

/* Goes on to the careful path if the result `is_notable`. */
.macro sample name, f, s
    mov SITE, %r10d
    shr $7, %r10d
    imul $CIEL_TALLY_SIZE, %r10, %r10
    add ciel_random_steering + CIEL_STEERING_TALLIES(%rip), %r10
    cmpq $0, CIEL_TALLY_INEXACT(%r10)
    jne 1f
    vucomis\s zero(%rip), ERROR
    jne careful_\f
1:
.ifc \name, mul
    .exitm
.endif
.ifc \name, div
    .exitm
.endif
    vmovq ERROR, %r11
    push %r11
    vmovsd CIEL_TALLY_DEEPEST(%r10), SPARE
    vaddsd cancels(%rip), SPARE, SPARE
    vandps size_\f(%rip), RESULT, ERROR
.ifc \f, f
    vcvtss2sd ERROR, ERROR, ERROR
.endif
    vmulsd ERROR, SPARE, SPARE
    vcmpeqsd zero(%rip), ERROR, ERROR       /* a zero makes the bound a NaN */
    vorps ERROR, SPARE, SPARE
    vandps size_\f(%rip), A, ERROR
.ifc \f, f
    vcvtss2sd ERROR, ERROR, ERROR
.endif
    vucomisd SPARE, ERROR
    pop %r11
    ja careful_\f
    vmovq %r11, ERROR
    mix_operands \f
    imul golden(%rip), %r10
    dec %r10
    cmp sampled(%rip), %r10
    jb careful_\f
.endm

/* Until the pace says that the processor has FMA, only SSE2 is used. */
.macro entry name, f, s, w, is_sum
    function ciel_random_\name\()_\f
    mov SITE, %r9d
    shr $7, %r9d
    lea ciel_runtime_paces(%rip), %r10
    movzbl (%r10, %r9), %r10d
    movaps A, RESULT
    \name\()s\s B, RESULT
    judge \f, RESULT
    ja 6f
2:  cmp $CIEL_PACE_PLAIN, %r10d
    jne 3f
    RETURN
3:  cmp $CIEL_PACE_SAMPLED, %r10d
    jb careful_\f
    shl $5, %r9
    add ciel_random_steering(%rip), %r9
    find_error \name, \f, \s
    cmp $CIEL_PACE_SAMPLED, %r10d
    je 5f
4:  cmpl $CIEL_ROLE_RANDOM, CIEL_ORDER_ROLE(%r9)
    jb 8f
.if \is_sum
    ja summed_\f
.else
    cmpl $CIEL_ROLE_CARRIED, CIEL_ORDER_ROLE(%r9)
    ja 8f
.endif
    either \f, \s, \w
5:  sample \name, \f, \s
    jmp 4b
6:  word_of \f, RESULT, r11                 /* a zero is right unless it came of an underflow or a flush */
    add %r11, %r11
    jnz careful_\f
    require_zero_or_safe \f, A
    require_zero_or_safe \f, B
.if !\is_sum
    word_of \f, A, r11
    add %r11, %r11
    jz 2b
    word_of \f, B, r11
    add %r11, %r11
    jnz careful_\f
.endif
    jmp 2b
8:  RETURN
    .size ciel_random_\name\()_\f, . - ciel_random_\name\()_\f
.endm

/* Calls the C code with the other registers saved. That code is compiled without AVX, and so leaves the rest of a wide
 * register alone. Only the first evaluation of all reaches the C library, and pays for saving everything. */
.macro careful f
careful_\f:
    push %rbp
    mov %rsp, %rbp
.irp register, rax, rbx, rcx, rdx, rsi, rdi
    push %\register
.endr
    sub $192, %rsp
    and $-64, %rsp
.irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    movaps %xmm\n, 16 * \n(%rsp)
.endr
    xor %ebx, %ebx
#ifndef __AVX__
    cmpl $0, ciel_runtime_started(%rip)
    jne 1f
#endif
    call has_xsave
    jz 1f
    sub $XSAVE_SIZE, %rsp
    xor %edx, %edx
.irp n, 0, 1, 2, 3, 4, 5, 6, 7
    mov %rdx, 512 + 8 * \n(%rsp)
.endr
    mov $WIDE_REGISTERS, %eax
    xsave (%rsp)
1:  mov SITE, %edi
    movaps A, %xmm0
    movaps B, %xmm1
    call ciel_random_carefully_\f
    test %ebx, %ebx
    jz 2f
    movaps %xmm0, XSAVE_SIZE(%rsp)
    mov $WIDE_REGISTERS, %eax
    xor %edx, %edx
    xrstor (%rsp)
    add $XSAVE_SIZE, %rsp
    movaps (%rsp), %xmm0
2:  movaps %xmm0, RESULT
.irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    movaps 16 * \n(%rsp), %xmm\n
.endr
    lea -48(%rbp), %rsp
.irp register, rdi, rsi, rdx, rcx, rbx, rax, rbp
    pop %\register
.endr
    RETURN
.endm

/* For a call by the usual convention, at a site that is steered. It does what random/entries.h does in line. */
.macro by_convention name, code, f, s
    cmp $\code, %eax
    jne 2f
    cmp $CIEL_PACE_DIRECTED, %ecx
    jne 1f
    v\name\()s\s B, A, RESULT
    v\name\()s\s {ru-sae}, B, A, %xmm1
    v\name\()s\s {rd-sae}, B, A, %xmm2
    lea ciel_random_keys_\f(%rip), %rax
.ifc \f, f
    vpmuludq (%rax, %rdi, 8), RESULT, %xmm0
    vblendvps %xmm0, %xmm1, %xmm2, %xmm0
    vfixupimmss $0, kept(%rip), RESULT, %xmm0
.else
    vpclmulqdq $0, (%rax, %rdi, 8), RESULT, %xmm0
    vpternlogq $0x96, RESULT, %xmm2, %xmm1
    vblendvpd %xmm0, %xmm1, RESULT, %xmm0
.endif
    ret
1:  sub $128, %rsp
    call ciel_random_\name\()_\f
    movaps RESULT, %xmm0
    ret
2:
.endm

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 5
\name:
.endm

.macro format f, s, w
    function ciel_random_arithmetic_\f
    mov %edi, SITE
    mov %edi, %eax
    and $127, %eax
    shr $7, %edi
    lea ciel_runtime_paces(%rip), %rcx
    movzbl (%rcx, %rdi), %ecx
    movaps %xmm0, A
    movaps %xmm1, B
    by_convention mul, 2, \f, \s
    by_convention add, 0, \f, \s
    by_convention sub, 1, \f, \s
    by_convention div, 3, \f, \s
    ud2
    .size ciel_random_arithmetic_\f, . - ciel_random_arithmetic_\f
    entry add, \f, \s, \w, 1
    entry sub, \f, \s, \w, 1
    entry mul, \f, \s, \w, 0
    entry div, \f, \s, \w, 0
    summed \f, \s, \w
    careful \f
.endm

    .set WIDE_REGISTERS, 0xe6               /* of SSE, AVX and AVX-512 */
    .set XSAVE_SIZE, 2688
    .hidden ciel_runtime_paces, ciel_runtime_started, ciel_random_steering, ciel_random_keys_f, ciel_random_keys_d
    .hidden ciel_random_carefully_f, ciel_random_carefully_d

    .text
    format f, s, d
    format d, d, q

/* In ebx and the zero flag. A virtual machine takes long to say, so it is asked once. */
has_xsave:
    mov xsave_bit(%rip), %ebx
    cmp $-1, %ebx
    jne 1f
    mov $1, %eax
    cpuid
    mov %ecx, %ebx
    and $(1 << 27), %ebx
    mov %ebx, xsave_bit(%rip)
1:  test %ebx, %ebx
    ret

    .data
    .p2align 2
xsave_bit: .long -1

    .section .rodata
    .p2align 4
zero: .quad 0, 0
minus_one: .quad -1, -1
sign_f: .quad 1 << 31, 0
size_f: .quad (1 << 31) - 1, 0
sign_d: .quad 0x8000000000000000, 0
size_d: .quad 0x7fffffffffffffff, 0
exponent_f: .quad 0xff << 23, 0
exponent_d: .quad 0x7ff << 52, 0
digits_f: .quad 23 << 23, 0
digits_d: .quad 52 << 52, 0
twin_bits: .quad CIEL_TWIN_BITS
fraction_bits: .quad CIEL_FRACTION_BITS
kept: .quad CIEL_KEPT
golden: .quad 0x9e3779b97f4a7c15
sampled: .quad 0x03ffffffffffffff           /* one hash in CIEL_SAMPLED */
cancels: .double 16                         /* CIEL_CANCELS */
/* Ratios, as the differences of two sizes. */
few_f: .quad 21 << 56                       /* the sum over half of CIEL_CREEPS steps */
few_d: .quad 50 << 53
sixteen_f: .quad 4 << 56                    /* CIEL_CANCELS */
sixteen_d: .quad 4 << 53
#endif

    .section .note.GNU-stack, "", %progbits
