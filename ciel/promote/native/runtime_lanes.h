/* The vector forms of op1 and op2, which gcc calls from a vectorised loop; see host.h. Their names and registers are
 * those of the x86-64 vector function ABI. gcc can make them itself, but takes as long for that as for all the rest. */

#define EACH_LANE(f, T) \
    struct lanes_##f { int site[16]; T a[64 / sizeof(T)], b[64 / sizeof(T)]; }; \
    HIDDEN __attribute__((used)) void ciel_runtime_lanes_##f(struct lanes_##f *lanes, int count, int operands) \
    { \
        for (int n = 0; n < count; n++) \
            lanes->a[n] = operands == 1 ? ciel_op1_##f(lanes->site[n], lanes->a[n]) \
                                        : ciel_op2_##f(lanes->site[n], lanes->a[n], lanes->b[n]); \
    }
EACH_LANE(f, ciel_f)
EACH_LANE(d, ciel_d)

/* `stores` put the argument registers into a `struct lanes` on the stack, and `load` takes the results from its `a`. */
#define VECTOR_FORM(name, f, count, operands, stores, load) \
    __asm__(".pushsection .text\n .globl " name "\n .hidden " name "\n .type " name ", @function\n" name ":\n" \
            "push %rbp\n mov %rsp, %rbp\n sub $192, %rsp\n and $-64, %rsp\n" stores \
            "mov %rsp, %rdi\n mov $" #count ", %esi\n mov $" #operands ", %edx\n call ciel_runtime_lanes_" #f "\n" \
            load "leave\n ret\n .size " name ", . - " name "\n .popsection");
#define VECTOR_FORMS(isa, f, count, stores, load) \
    VECTOR_FORM("_ZGV" #isa "N" #count "vv_ciel_runtime_op1_" #f, f, count, 1, stores, load) \
    VECTOR_FORM("_ZGV" #isa "N" #count "vvv_ciel_runtime_op2_" #f, f, count, 2, stores, load)
#define STORES(move, sites, a, b) move " %" #sites ", (%rsp)\n" move " %" #a ", 64(%rsp)\n" move " %" #b ", 128(%rsp)\n"
#define SSE_FORMS(isa, f, count) \
    VECTOR_FORMS(isa, f, count, STORES("movaps", xmm0, xmm1, xmm2), "movaps 64(%rsp), %xmm0\n")
#define AVX_FORMS(isa, f, count, result, stores) \
    VECTOR_FORMS(isa, f, count, stores "vzeroupper\n", "vmovaps 64(%rsp), %" #result "\n")

SSE_FORMS(b, f, 4)
SSE_FORMS(b, d, 2)
/* Before AVX2, eight integers take two registers. */
AVX_FORMS(c, f, 8, ymm0, STORES("vmovaps", xmm0, ymm2, ymm3) "vmovaps %xmm1, 16(%rsp)\n")
AVX_FORMS(c, d, 4, ymm0, STORES("vmovaps", xmm0, ymm1, ymm2))
AVX_FORMS(d, f, 8, ymm0, STORES("vmovaps", ymm0, ymm1, ymm2))
AVX_FORMS(d, d, 4, ymm0, STORES("vmovaps", xmm0, ymm1, ymm2))
AVX_FORMS(e, f, 16, zmm0, STORES("vmovaps", zmm0, zmm1, zmm2))
AVX_FORMS(e, d, 8, zmm0, STORES("vmovaps", ymm0, zmm1, zmm2))
