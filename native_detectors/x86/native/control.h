/* Keeps the exceptions unmasked, and hides that from <fenv.h>.
 *
 * The x87 control word is never changed here, and <fenv.h> always sets it together with MXCSR. So it says which
 * exceptions the program itself wants to trap, and a new thread inherits that.
 */

static PER_THREAD struct {
    unsigned paused, ever_paused; /* exceptions masked until the next tick, because an instruction is hot */
    bool underflowed; /* the program's own sticky flag */
} control;

static unsigned with_unmasked(unsigned mxcsr, unsigned unmasked) {
    return (mxcsr | WATCHED << MASK_SHIFT) & ~((unmasked & WATCHED) << MASK_SHIFT);
}

static unsigned wanted_by_program(void) {
    uint16_t word;
    __asm__ volatile("fnstcw %0" : "=m"(word));
    return ~word & ALL_FLAGS;
}

static void arm(void) {
    unsigned mxcsr = __builtin_ia32_stmxcsr();
    control.underflowed = mxcsr & UNDERFLOW;
    __builtin_ia32_ldmxcsr(with_unmasked(mxcsr, ~control.paused | wanted_by_program()));
}

/* Notes what this thread may have hidden. Returns whether it has masked an exception behind our back. */
static bool audit(void) {
    uint16_t x87;
    __asm__ volatile("fnstsw %0" : "=m"(x87));
    unsigned masked = __builtin_ia32_stmxcsr() >> MASK_SHIFT & WATCHED & ~control.ever_paused;
    if (masked && python_caller && python_caller() == AGENT) masked = 0;
    if (x87 & WATCHED & ~table->raised_by_x87) table->raised_by_x87 |= x87 & WATCHED;
    if (masked) table->masked_by_program |= masked;
    return masked;
}

static void unblock_our_signals(void);

/* Gives the thread the masks that it would have without this library. */
static void disarm(void) {
    /* A signal handler starts masked, perhaps with every signal blocked, and is about to be armed. */
    if (audit()) unblock_our_signals();
    __builtin_ia32_ldmxcsr(with_unmasked(__builtin_ia32_stmxcsr(), wanted_by_program()));
}

#define WRAP_DISARMED(name, parameters, arguments)                                                                     \
    EXPORT int name parameters {                                                                                       \
        if (!table) return NEXT(name) arguments;                                                                       \
        disarm();                                                                                                      \
        int result = NEXT(name) arguments;                                                                             \
        arm();                                                                                                         \
        return result;                                                                                                 \
    }

WRAP_DISARMED(fegetenv, (fenv_t * saved), (saved))
WRAP_DISARMED(fesetenv, (const fenv_t *saved), (saved))
WRAP_DISARMED(feholdexcept, (fenv_t * saved), (saved))
WRAP_DISARMED(feupdateenv, (const fenv_t *saved), (saved))
WRAP_DISARMED(feenableexcept, (int which), (which))
WRAP_DISARMED(fedisableexcept, (int which), (which))
WRAP_DISARMED(feclearexcept, (int which), (which))
WRAP_DISARMED(fesetexceptflag, (const fexcept_t *flags, int which), (flags, which))
#ifdef FE_DFL_MODE
WRAP_DISARMED(fegetmode, (femode_t * saved), (saved))
WRAP_DISARMED(fesetmode, (const femode_t *saved), (saved))
WRAP_DISARMED(fesetexcept, (int which), (which))
#endif
/* SIGEV_THREAD calls back on a thread that has every signal blocked, where a trap would end the process. */
WRAP_DISARMED(timer_create, (clockid_t clock, struct sigevent *event, timer_t *timer), (clock, event, timer))

/* The policy for hot instructions. A process has `exact_traps` to spend on instructions that have already trapped
 * FREE_TRAPS times. After that, such a trap masks its exception in its thread until the next tick of the thread's
 * processor time, and each tick allows a few more. */
enum { FREE_TRAPS = 100, TRAPS_A_TICK = 20, TICK_NANOSECONDS = 10 * 1000 * 1000, HEAT_SLOTS = 1 << 16 };

static uint8_t heat[HEAT_SLOTS];
static _Atomic uint64_t hot_traps;
static PER_THREAD struct {
    bool running;
    int id, allowance;
} ticker;

static void start_ticker(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGFPE, .sigev_value.sival_ptr = &ticker};
    struct itimerspec period = {{0, TICK_NANOSECONDS}, {0, TICK_NANOSECONDS}};
    event._sigev_un._tid = syscall(SYS_gettid);
    ticker.running = syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &ticker.id) == 0;
    if (ticker.running) syscall(SYS_timer_settime, ticker.id, 0, &period, NULL);
}

static void stop_ticker(void) {
    if (ticker.running) syscall(SYS_timer_delete, ticker.id);
    ticker.running = false;
}

/* Returns the exceptions to mask. */
static unsigned charge_trap(uint64_t key, unsigned raised) {
    uint8_t *seen = &heat[key % HEAT_SLOTS];
    if (*seen < FREE_TRAPS) ++*seen;
    else if (ticker.allowance > 0) ticker.allowance--;
    else if (hot_traps++ >= table->exact_traps) {
        control.paused |= raised & WATCHED;
        control.ever_paused |= control.paused;
        table->paused |= raised & WATCHED;
        if (!ticker.running) start_ticker();
        return raised & WATCHED;
    }
    return 0;
}

static bool is_tick(const siginfo_t *info) { return info->si_code == SI_TIMER && info->si_value.sival_ptr == &ticker; }

/* A tick may land in code that has saved MXCSR and will put the mask back, so every tick unmasks again.
 * It may also land in a signal handler that has SIGTRAP blocked, where the masks must stay. */
static void on_tick(ucontext_t *context) {
    if (*(uint64_t *)&context->uc_sigmask >> (SIGTRAP - 1) & 1) return;
    unsigned *mxcsr = &context->uc_mcontext.fpregs->mxcsr;
    if (*mxcsr >> MASK_SHIFT & UNDERFLOW) control.underflowed = *mxcsr & UNDERFLOW;
    *mxcsr &= ~(control.ever_paused << MASK_SHIFT);
    control.paused = 0;
    ticker.allowance = TRAPS_A_TICK;
}
