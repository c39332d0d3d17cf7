/* Stacks, and switching between them. */
#if defined(__x86_64__) && defined(__ELF__) && !defined(CIEL_UCONTEXT)
#define CIEL_OWN_SWITCH 1
#else
#include <ucontext.h>
#endif

/* A GPU thread may have 512 KiB of local memory. Only the pages that are touched cost anything. */
enum { STACK_BYTES = 768 * 1024, GUARD_BYTES = 64 * 1024 };

struct fiber {
#ifdef CIEL_OWN_SWITCH
    void **top;
#else
    ucontext_t context;
    void *top;
#endif
    const void *stack;
    size_t stack_bytes;
};

/* Present when the program is linked with AddressSanitizer, which must be told of each switch. */
void __sanitizer_start_switch_fiber(void **saved, const void *stack, size_t bytes) __attribute__((weak));
void __sanitizer_finish_switch_fiber(void *saved, const void **old_stack, size_t *old_bytes) __attribute__((weak));

static struct fiber host_fiber, *running_fiber = &host_fiber, *previous_fiber;

#ifdef CIEL_OWN_SWITCH
/* The floating-point modes are the same on every fiber, so the callee-saved registers are all there is to keep. */
void ciel_switch_stack(void ***save, void **load) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n.p2align 4\n.globl ciel_switch_stack\n.hidden ciel_switch_stack\n"
        ".type ciel_switch_stack, @function\nciel_switch_stack:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
        ".size ciel_switch_stack, . - ciel_switch_stack\n.popsection");
#else
/* swapcontext would bring back the floating-point modes of an earlier launch. */
static fenv_t inherited_modes;

static void *__attribute__((noinline)) top_of_stack(void) { return __builtin_frame_address(0); }
#endif

static inline void arrive(void *saved)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(saved, &previous_fiber->stack, &previous_fiber->stack_bytes);
}

static inline void switch_to(struct fiber *to)
{
    struct fiber *from = running_fiber;
    void *saved = NULL;
    if (to == from) return;
    previous_fiber = from;
    running_fiber = to;
    if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(&saved, to->stack, to->stack_bytes);
#ifdef CIEL_OWN_SWITCH
    ciel_switch_stack(&from->top, to->top);
#else
    from->top = top_of_stack();
    fegetenv(&inherited_modes);
    swapcontext(&from->context, &to->context);
    fesetenv(&inherited_modes);
#endif
    arrive(saved);
}

static void give_stack(struct fiber *fiber, unsigned number)
{
    char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory, GUARD_BYTES, PROT_NONE))
        fatal("no memory for the stack of thread %u. Raise `ulimit -v`, or launch smaller blocks.", number);
    fiber->stack = memory + GUARD_BYTES;
    /* Staggered, or the tops of all stacks would compete for the same few cache sets. */
    fiber->stack_bytes = STACK_BYTES - number % 128 * 448;
}

/* `entry` calls arrive(NULL) first, and never returns. */
static void start_fiber(struct fiber *fiber, void (*entry)(void))
{
#ifdef CIEL_OWN_SWITCH
    /* From the top: a null return address, the entry point, and six zeroed registers. */
    fiber->top = (void **)((char *)fiber->stack + fiber->stack_bytes) - 8;
    for (int slot = 0; slot < 8; slot++) fiber->top[slot] = slot == 6 ? (void *)entry : NULL;
#else
    getcontext(&fiber->context);
    fiber->context.uc_stack.ss_sp = (void *)fiber->stack;
    fiber->context.uc_stack.ss_size = fiber->stack_bytes;
    fiber->context.uc_link = NULL;
    makecontext(&fiber->context, entry, 0);
#endif
}
