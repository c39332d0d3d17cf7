/* usage: view MODE LOG SCRATCH SPARES FOLDER LAYER... -- [NAME=VALUE...] -- COMMAND...
          view find LOG SCRATCH SPARES FOLDER LAYER... -- PATH...

   Starts the command under a seccomp filter that stops it, and its descendants, at each call in kinds.h, and ends as
   the command does. With no tracer such a call fails, so no process can get out. `find` prints each path's name and
   place. MODE is `run` or `build`; or `opens` or `changes`, which stop less often, so the command may not see what it
   wrote; or `task`, for one that a launcher has started, perhaps on another machine. */
#include "view.h"
#include <elf.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>

#if defined __x86_64__
static const unsigned architectures[ABIS] = {[X86_64] = AUDIT_ARCH_X86_64, [I386] = AUDIT_ARCH_I386};
#define RESULT(registers) (registers).rax
#define STACK(registers) (registers).rsp

static unsigned long long *argument(struct user_regs_struct *r, int abi, int position) {
    unsigned long long *wide[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    unsigned long long *narrow[] = {&r->rbx, &r->rcx, &r->rdx, &r->rsi, &r->rdi, &r->rbp};
    return (abi == I386 ? narrow : wide)[position];
}
static bool get_registers(pid_t thread, struct user_regs_struct *r) { return !ptrace(PTRACE_GETREGS, thread, 0, r); }
static bool set_registers(pid_t thread, struct user_regs_struct *r) { return !ptrace(PTRACE_SETREGS, thread, 0, r); }
static bool skip_call(pid_t thread, struct user_regs_struct *r) { return r->orig_rax = -1, true; }
#elif defined __aarch64__
static const unsigned architectures[ABIS] = {[AARCH64] = AUDIT_ARCH_AARCH64};
#define RESULT(registers) (registers).regs[0]
#define STACK(registers) (registers).sp

static unsigned long long *argument(struct user_regs_struct *r, int abi, int position) { return &r->regs[position]; }
static bool get_registers(pid_t thread, struct user_regs_struct *r) {
    return !ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){r, sizeof *r});
}
static bool set_registers(pid_t thread, struct user_regs_struct *r) {
    return !ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &(struct iovec){r, sizeof *r});
}
static bool skip_call(pid_t thread, struct user_regs_struct *r) {
    return !ptrace(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &(struct iovec){&(int){-1}, sizeof(int)});
}
#else
#error "Ciel can keep programs from your files only on x86-64 and AArch64"
#endif

enum { RED_ZONE = 128, EVENT_STOP = 128, SYSCALL_STOP = SIGTRAP | 0x80 };
/* FS_IOC_SETFLAGS in both widths, FS_IOC_FSSETXATTR and FS_IOC_ENABLE_VERITY. Other requests are not stopped. */
static const unsigned changing_requests[] = {0x40086602, 0x40046602, 0x401c5820, 0x40806685};

static struct call *unfinished;
/* Before Linux 4.8, and in gVisor, the filter's stop is followed by one at the call's entry. The first call tells. */
static enum { UNKNOWN, NO, YES } stops_at_entry;

static int memory_of(struct call *call) {
    char path[40];
    snprintf(path, sizeof path, "/proc/%d/mem", call->thread);
    if (call->memory < 0 && (call->memory = open(path, O_RDWR)) < 0 && errno != ENOENT && errno != ESRCH &&
        get_registers(call->thread, &(struct user_regs_struct){0}))
        stop("one of its processes forbids Ciel to see which files it names: %s", strerror(errno));
    return call->memory;
}

static void close_memory(struct call *call) {
    if (call->memory >= 0) close(call->memory);
    call->memory = -1;
}

size_t peek(struct call *call, unsigned long address, void *data, size_t size) {
    ssize_t got = pread(memory_of(call), data, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

bool poke(struct call *call, unsigned long address, const void *data, size_t size) {
    if (pwrite(memory_of(call), data, size, (off_t)address) == (ssize_t)size) return true;
    for (size_t done = 0; done < size; done += sizeof(long)) { /* gVisor allows only this slower way */
        long word = size - done < sizeof word ? ptrace(PTRACE_PEEKDATA, call->thread, address + done, 0) : 0;
        memcpy(&word, (const char *)data + done, size - done < sizeof word ? size - done : sizeof word);
        if (ptrace(PTRACE_POKEDATA, call->thread, address + done, word)) return false;
    }
    return true;
}

/* Puts an argument on the unused part of the thread's stack. */
unsigned long push(struct call *call, const void *data, size_t size) {
    call->stack = (call->stack - size) & ~15ul;
    call->treatment = REWRITTEN;
    if (!poke(call, call->stack, data, size) && get_registers(call->thread, &(struct user_regs_struct){0}))
        stop("one of its threads has no room on its stack for a path");
    return call->stack;
}

static struct call *take_unfinished(pid_t thread) {
    struct call **link = &unfinished;
    while (*link && (*link)->thread != thread) link = &(*link)->next;
    struct call *call = *link;
    if (call) *link = call->next;
    return call;
}

static void await_end(struct call *call) {
    call->next = unfinished, unfinished = call;
    ptrace(PTRACE_SYSCALL, call->thread, 0, 0);
}

/* A thread whose registers cannot be read or set has been killed, and stays stopped until it is gone. */
static void begin_call(pid_t thread) {
    struct call call = {.thread = thread, .memory = -1};
    unsigned long index;
    if (ptrace(PTRACE_GETEVENTMSG, thread, 0, &index) || !get_registers(thread, &call.registers)) return;
    if (index >= (unsigned long)kind_count * ABIS) stop("it has a seccomp filter of its own that asks for a tracer");
    call.kind = &kinds[index / ABIS], call.abi = index % ABIS;
    unsigned long mask = call.abi == I386 ? UINT32_MAX : ULONG_MAX;
    for (int n = 0; n < 6; n++) call.args[n] = *argument(&call.registers, call.abi, n) & mask;
    call.stack = (STACK(call.registers) & mask) - RED_ZONE;
    call.kind->treat(&call);
    close_memory(&call);

    struct user_regs_struct changed = call.registers;
    if (call.treatment == ANSWERED) {
        RESULT(changed) = call.answer;
        if (!skip_call(thread, &changed) || !set_registers(thread, &changed)) return;
    } else if (call.treatment == REWRITTEN) {
        for (int n = 0; n < 6; n++) *argument(&changed, call.abi, n) = call.args[n];
        if (!set_registers(thread, &changed)) return;
    }
    if (call.treatment == ANSWERED || (call.treatment == UNTOUCHED && stops_at_entry != UNKNOWN))
        ptrace(PTRACE_CONT, thread, 0, 0);
    else
        await_end(memcpy(malloc(sizeof call), &call, sizeof call));
}

/* Compiled code expects a call to leave its arguments in their registers. */
static void end_call(pid_t thread) {
    struct call *call = take_unfinished(thread);
    struct user_regs_struct now;
    if (call && get_registers(thread, &now)) {
        long result = call->abi == I386 ? (int)RESULT(now) : (long)RESULT(now);
        if (stops_at_entry == UNKNOWN) stops_at_entry = result == -ENOSYS ? YES : NO;
        if (stops_at_entry == YES && !call->entered) return call->entered = true, await_end(call);
        for (int n = 0; n < 6; n++) *argument(&now, call->abi, n) = *argument(&call->registers, call->abi, n);
        RESULT(now) = call->treatment == LISTING ? merge_listing(call, result) : result;
        close_memory(call);
        set_registers(thread, &now);
    }
    free(call);
    ptrace(PTRACE_CONT, thread, 0, 0);
}

/* The kernel would write it to the real folder. */
static void forbid_core(pid_t thread) {
    struct rlimit limit;
    if (prlimit(thread, RLIMIT_CORE, NULL, &limit) || !limit.rlim_cur) return;
    limit.rlim_cur = 0;
    prlimit(thread, RLIMIT_CORE, &limit, NULL);
}

/* Returns how `child` ended. With NONE, goes on until every process has, or until a signal comes. */
static int trace(pid_t child) {
    for (int status;;) {
        pid_t thread = waitpid(-1, &status, __WALL);
        if (thread < 0 && child == NONE) return 0;
        if (thread < 0) stop("Ciel lost sight of it: %s", strerror(errno));
        int signal = WSTOPSIG(status), event = status >> 16;
        unsigned long former;
        if (!WIFSTOPPED(status)) {
            if (thread == child) return status;
            free(take_unfinished(thread));
        } else if (event == PTRACE_EVENT_SECCOMP) {
            begin_call(thread);
        } else if (signal == SYSCALL_STOP) {
            end_call(thread);
        } else if (event == EVENT_STOP && signal != SIGTRAP) {
            ptrace(PTRACE_LISTEN, thread, 0, 0);
        } else if (event) {
            if (event == PTRACE_EVENT_EXEC && !ptrace(PTRACE_GETEVENTMSG, thread, 0, &former))
                free(take_unfinished(thread)), free(take_unfinished((pid_t)former));
            ptrace(PTRACE_CONT, thread, 0, 0);
        } else {
            forbid_core(thread);
            ptrace(PTRACE_CONT, thread, 0, signal);
        }
    }
}

static void install_filter(void) {
    struct sock_filter code[1024], *next = code;
#define LOAD_AT(offset) *next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define LOAD(field) LOAD_AT(offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(test, value, count) *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, count)
#define RETURN(action) *next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action)
    enum { REQUESTS = sizeof changing_requests / sizeof *changing_requests };
    for (int abi = 0; abi < ABIS; abi++) {
        if (!architectures[abi]) continue;
        LOAD(arch);
        struct sock_filter *choice = next;
        SKIP_UNLESS(BPF_JEQ, architectures[abi], 0);
        LOAD(nr);
        SKIP_UNLESS(BPF_JGT, NEWEST_CALL, 1);
        RETURN(SECCOMP_RET_ERRNO | ENOSYS);
        for (int n = 0; n < kind_count; n++) {
            if (kinds[n].numbers[abi] == NONE || (view.watched != ALL_CALLS && only_reads(&kinds[n]))) continue;
            if (view.watched == CHANGES && opens(&kinds[n])) {
                SKIP_UNLESS(BPF_JEQ, kinds[n].numbers[abi], 4);
                LOAD_AT(offsetof(struct seccomp_data, args) + 8 * (kinds[n].path + 1));
                SKIP_UNLESS(BPF_JSET, O_ACCMODE | O_CREAT | O_TRUNC, 1);
                RETURN(SECCOMP_RET_TRACE | (n * ABIS + abi));
                RETURN(SECCOMP_RET_ALLOW);
                continue;
            }
            bool is_ioctl = !strcmp(kinds[n].name, "ioctl");
            SKIP_UNLESS(BPF_JEQ, kinds[n].numbers[abi], is_ioctl ? 2 * REQUESTS + 2 : 1);
            if (is_ioctl) LOAD(args[1]);
            for (int request = 0; is_ioctl && request < REQUESTS; request++) {
                SKIP_UNLESS(BPF_JEQ, changing_requests[request], 1);
                RETURN(SECCOMP_RET_TRACE | (n * ABIS + abi));
            }
            RETURN(is_ioctl ? SECCOMP_RET_ALLOW : SECCOMP_RET_TRACE | (n * ABIS + abi));
        }
        RETURN(SECCOMP_RET_ALLOW);
        if (next - choice > UINT8_MAX) stop("Ciel's filter is too long");
        choice->jf = (uint8_t)(next - choice - 1);
    }
    RETURN(SECCOMP_RET_ERRNO | ENOSYS);
    struct sock_fprog filter = {(unsigned short)(next - code), code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        stop("this system has no seccomp filters (%s), with which Ciel keeps a program from your files",
             strerror(errno));
}

static _Noreturn void start(const char *folder, char **words) {
    for (; strcmp(*words, "--"); words++) putenv(*words);
    install_filter();
    if (chdir(folder)) stop("it cannot enter %s: %s", folder, strerror(errno));
    execvp(words[1], words + 1);
    note('x', "%s", strerror(errno));
    _exit(127);
}

/* Ciel cannot kill a task, so one ends by itself once its view has been removed. */
static void end_with_view(void) {
    pid_t tracer = getpid(), watcher = fork();
    if (watcher < 0) stop("no process could be started: %s", strerror(errno));
    if (watcher) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int file = 0; file < FD_SETSIZE; file++) close(file);
    while (getppid() == tracer && (!access(view.log_path, F_OK) || (errno != ENOENT && errno != ESTALE))) usleep(200000);
    if (getppid() == tracer) kill(tracer, SIGKILL);
    _exit(0);
}

static void wake(int signal) {}

/* An srun that outlives the command would be killed with the tracer, and leave its allocation held. */
static void let_launchers_end(void) {
    enum { GRACE = 4 };
    sigset_t alarms;
    sigemptyset(&alarms), sigaddset(&alarms, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {GRACE, 0}, .it_interval = {0, 10000}}, NULL);
    kill(0, SIGTERM);
    trace(NONE);
}

static int run(const char *folder, char **words) {
    int traced[2];
    char byte;
    sigset_t all;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* Ciel may be killed before it has told its janitor of this process */
    pid_t child = pipe2(traced, O_CLOEXEC) ? -1 : fork();
    if (child < 0) stop("no process could be started: %s", strerror(errno));
    if (!child) {
        close(traced[1]);
        if (read(traced[0], &byte, 1) != 1) _exit(125);
        start(folder, words);
    }
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL); /* a program may signal its whole group */
    long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    if (ptrace(PTRACE_SEIZE, child, 0, options))
        stop("ptrace is not allowed here (%s), and Ciel needs it to keep a program from your files. Run Ciel outside "
             "strace or a debugger, on a machine where kernel.yama.ptrace_scope is 0 or 1", strerror(errno));
    write(traced[1], "", 1);
    int status = trace(child);
    if (view.has_launched && getsid(0) == getpid()) let_launchers_end();
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(WTERMSIG(status), SIG_DFL);
        sigdelset(&all, WTERMSIG(status));
        sigprocmask(SIG_SETMASK, &all, NULL);
        raise(WTERMSIG(status));
    }
    return WEXITSTATUS(status);
}

static void print_place(const char *folder, const char *given) {
    struct place place;
    text path;
    join(path, "%s/%s", given[0] == '/' ? "" : folder, given);
    bool named = !resolve(&place, getpid(), AT_FDCWD, path, FOLLOW_TO_WRITE);
    printf("%s%c%s%c", named ? place.name : "", 0, named && place.layer != MISSING ? path_of(path, &place) : "", 0);
}

int main(int argc, char **argv) {
    char **word = argv + 6;
    view.for_build = !strcmp(argv[1], "build");
    view.watched = !strcmp(argv[1], "changes") ? CHANGES : !strcmp(argv[1], "opens") ? OPENS_AND_CHANGES : ALL_CALLS;
    view.program = argv[0], view.log_path = argv[2];
    text log, own;
    bool is_task = !strcmp(argv[1], "task"); /* it has its own log, since machines cannot append to one file */
    join(log, is_task ? "%s-%s" : "%s", view.log_path, own_name(own));
    if ((view.log = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) < 0) return perror(log), 125;
    if (is_task) view.step = folder_of_step(), end_with_view();
    while (strcmp(*word, "--")) view.layers[view.real++] = *word++;
    view.layers[view.real] = "";
    view.scratch = argv[3], view.spares = argv[4], view.folder = name_of(argv[5]);
    if (strcmp(argv[1], "find")) return run(argv[5], word + 1);
    while (*++word) print_place(argv[5], *word);
    return 0;
}
