/* The two handlers: before a trapping instruction, and after it. */

enum { TRAP_FLAG = 1 << 8, SIMD_FAULT = 19, VECTOR_STATE_BYTES = 2688 /* through ZMM_EXTRA */ };

static PER_THREAD struct {
    bool active;
    struct instruction instruction;
    struct location location;
    uint8_t sources[3][64];
    unsigned mxcsr;
    uint64_t blocked;
    /* For taking the step back, if the program wanted this trap for itself. */
    unsigned wanted;
    siginfo_t info;
    gregset_t general;
    uint8_t vector[VECTOR_STATE_BYTES];
} step;

static size_t kept_state_size(const mcontext_t *machine) {
    return state_size(machine) < sizeof step.vector ? state_size(machine) : sizeof step.vector;
}

static void begin_step(const siginfo_t *info, ucontext_t *context) {
    mcontext_t *machine = &context->uc_mcontext;
    step.location = locate(machine->gregs[REG_RIP]);
    step.instruction = decode(machine);
    const struct instruction *in = &step.instruction;
    for (int n = 0; n < in->arity; n++) read_operand(machine, in, in->sources[n], in->source_bytes, step.sources[n]);
    step.mxcsr = machine->fpregs->mxcsr;
    step.wanted = ~(step.mxcsr >> MASK_SHIFT) & ALL_FLAGS & (~machine->fpregs->cwd | ~WATCHED);
    if (step.wanted) {
        step.info = *info;
        memcpy(step.general, machine->gregs, sizeof step.general);
        memcpy(step.vector, machine->fpregs, kept_state_size(machine));
    }
    /* With the flags cleared, those found after the step are this instruction's own. */
    machine->fpregs->mxcsr = (step.mxcsr | ALL_FLAGS << MASK_SHIFT) & ~ALL_FLAGS;
    machine->gregs[REG_EFL] |= TRAP_FLAG;
    step.blocked = *word_of(&context->uc_sigmask);
    *word_of(&context->uc_sigmask) = ~(BIT(SIGTRAP) | BIT(SIGSEGV) | BIT(SIGBUS));
    step.active = true;
}

static unsigned record_lane(enum finding finding, enum role role, const struct lane *lane) {
    const struct instruction *in = &step.instruction;
    if (finding == FOUND_NOTHING) return 0;
    struct occurrence occurrence = {
        .result = lane->result.number, .finding = finding, .role = role, .operation = in->operation, .arity = in->arity,
        .source_bytes = in->source_bytes, .result_bytes = in->destination == NOWHERE ? 0 : in->result_bytes,
        .lanes = in->lanes};
    for (int n = 0; n < in->arity; n++) occurrence.operands[n] = lane->operands[n].number;
    record(&step.location, &occurrence);
    return 1u << finding;
}

/* Returns a bit for each finding. */
static unsigned record_lanes(const mcontext_t *machine) {
    const struct instruction *in = &step.instruction;
    unsigned mxcsr = machine->fpregs->mxcsr, findings = 0;
    uint8_t result[64];
    read_operand(machine, in, in->destination, in->result_bytes, result);
    for (int number = 0; number < in->lanes; number++) {
        if (!(in->active >> number & 1)) continue;
        struct lane lane = read_lane(in, step.sources, result, number);
        enum role role;
        enum finding finding = classify(in, &lane, mxcsr, &role);
        if (divides_by_zero(in, &lane, mxcsr)) findings |= record_lane(FOUND_DIVISION_BY_ZERO, ORIGIN, &lane);
        findings |= record_lane(finding, role, &lane);
    }
    return findings ? findings : record_lane(classify_flags(in, mxcsr), ORIGIN, &(struct lane){0});
}

/* Returns whether the trap belongs to the program. */
static bool end_step(ucontext_t *context) {
    mcontext_t *machine = &context->uc_mcontext;
    step.active = false;
    machine->gregs[REG_EFL] &= ~TRAP_FLAG;
    *word_of(&context->uc_sigmask) = step.blocked;
    unsigned findings = record_lanes(machine), raised = machine->fpregs->mxcsr & ALL_FLAGS;
    /* An exact subnormal result traps, but sets the flag only while underflow is unmasked. */
    unsigned causes = raised | (findings & 1u << FOUND_SUBNORMAL ? UNDERFLOW : 0);
    if (findings & table->stop_findings && step.location.python != AGENT) {
        table->stopped = 1;
        die_of(SIGTRAP);
    } else if (causes & step.wanted) {
        memcpy(machine->gregs, step.general, sizeof step.general);
        memcpy(machine->fpregs, step.vector, kept_state_size(machine));
        return true;
    }
    unsigned mxcsr = step.mxcsr | raised;
    bool underflow_is_watched = !(mxcsr >> MASK_SHIFT & UNDERFLOW), unexplained = !(causes & WATCHED);
    if (underflow_is_watched && (causes & ~raised || unexplained) && !control.underflowed) mxcsr &= ~UNDERFLOW;
    control.underflowed = mxcsr & UNDERFLOW;
    unsigned pausing = charge_trap(step.location.key, unexplained ? UNDERFLOW : causes);
    machine->fpregs->mxcsr = mxcsr | (pausing & ~step.wanted) << MASK_SHIFT;
    return false;
}

/* The kernel chose `si_code` among all the unmasked flags, and some of those are unmasked only for us. */
static int fault_code(unsigned flags) {
    if (flags & INVALID) return FPE_FLTINV;
    if (flags & ZERO_DIVIDE) return FPE_FLTDIV;
    if (flags & OVERFLOW) return FPE_FLTOVF;
    return flags & (UNDERFLOW | DENORMAL) ? FPE_FLTUND : FPE_FLTRES;
}

static void on_fpe(int number, siginfo_t *info, void *data) {
    ucontext_t *context = data;
    int error = errno;
    bool is_theirs = false;
    if (is_tick(info)) on_tick(context);
    else if (info->si_code > 0 && context->uc_mcontext.gregs[REG_TRAPNO] == SIMD_FAULT) begin_step(info, context);
    else is_theirs = true;
    if (info->si_code == FPE_INTDIV) {
        struct location location = locate(context->uc_mcontext.gregs[REG_RIP]);
        record(&location, &(struct occurrence){.finding = FOUND_INTEGER_FAULT});
    }
    errno = error;
    if (is_theirs) forward(number, info, context);
}

static void on_trap(int number, siginfo_t *info, void *data) {
    ucontext_t *context = data;
    if (!step.active || info->si_code <= 0) {
        forward(number, info, context);
        return;
    }
    int error = errno;
    bool is_theirs = end_step(context);
    errno = error;
    if (is_theirs) {
        siginfo_t fault = step.info;
        fault.si_code = fault_code(step.mxcsr & step.wanted);
        forward(SIGFPE, &fault, context);
    }
}
