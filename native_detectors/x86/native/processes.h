/* Threads, forks and the programs that a process starts: what is watched, and what got away. */

static pthread_key_t thread_end;

static int note_gpu_library(struct dl_phdr_info *info, size_t size, void *data) {
    static const char *const names[] = {"libcuda.",  "libcudart",    "libamdhip64", "libhsa-runtime",
                                        "libOpenCL", "libze_loader", "libvulkan",   NULL};
    (void)size, (void)data;
    if (starts_with_any(base_name(info->dlpi_name), names)) table->gpu |= ANY_GPU;
    if (!strncmp(base_name(info->dlpi_name), "libamdhip64", strlen("libamdhip64"))) table->gpu |= HIP;
    return 0;
}

static void look_for_gpu(void) { dl_iterate_phdr(note_gpu_library, NULL); }

/* By its last component, which is the same before and after a search of PATH. */
static struct program *program_named(const char *path) {
    bool fresh;
    struct program *program = CLAIM(table->programs, mix_text(0, base_name(path)), &fresh);
    if (program && fresh) strncpy(program->name, base_name(path), NAME_BYTES - 1);
    return program;
}

static void count_launch(const char *path, int change) {
    struct program *program = table && path ? program_named(path) : NULL;
    if (program) __atomic_fetch_add(&program->launched, change, __ATOMIC_RELAXED);
}

static void end_thread(void *unused) {
    (void)unused;
    audit();
    stop_ticker();
}

/* A child has no timer, so nothing would end a pause that it inherits. */
static void after_fork(void) {
    owner = getpid();
    ticker.running = false;
    control.paused = 0;
    if (control.ever_paused) {
        unblock_our_signals();
        arm();
    }
}

static void watch_process(void) {
    const char *path = (const char *)getauxval(AT_EXECFN);
    struct program *program = path ? program_named(path) : NULL;
    if (program) __atomic_fetch_add(&program->arrived, 1, __ATOMIC_RELAXED);
    owner = getpid();
    table->arrivals++;
    pthread_key_create(&thread_end, end_thread);
    pthread_atfork(NULL, NULL, after_fork);
    look_for_gpu();
}

struct thread_start {
    void *(*function)(void *), *argument;
    uint64_t blocked;
};

static void *begin_thread(void *data) {
    struct thread_start begin = *(struct thread_start *)data;
    free(data);
    blocked_by_program = begin.blocked;
    unblock_our_signals();
    pthread_setspecific(thread_end, &thread_end);
    arm();
    return begin.function(begin.argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                          void *argument) {
    start();
    struct thread_start *begin = table ? malloc(sizeof *begin) : NULL;
    if (!begin) return NEXT(pthread_create)(thread, attributes, function, argument);
    /* GPU drivers are loaded late and start threads; the look at exit would be lost in a crash. */
    look_for_gpu();
    *begin = (struct thread_start){function, argument, blocked_by_program};
    int error = NEXT(pthread_create)(thread, attributes, begin_thread, begin);
    if (error) free(begin);
    return error;
}

/* The C library's own calls among these do not come through here, so each needs its wrapper. */
#define WRAP_LAUNCH(name, parameters, arguments)                                                                       \
    EXPORT int name parameters {                                                                                       \
        count_launch(path, 1);                                                                                         \
        int failed = NEXT(name) arguments;                                                                             \
        if (failed) count_launch(path, -1);                                                                            \
        return failed;                                                                                                 \
    }
#define SPAWN_PARAMETERS                                                                                               \
    (pid_t * child, const char *path, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,  \
     char *const words[], char *const environment[])

WRAP_LAUNCH(execv, (const char *path, char *const words[]), (path, words))
WRAP_LAUNCH(execvp, (const char *path, char *const words[]), (path, words))
WRAP_LAUNCH(execve, (const char *path, char *const words[], char *const environment[]), (path, words, environment))
WRAP_LAUNCH(execvpe, (const char *path, char *const words[], char *const environment[]), (path, words, environment))
WRAP_LAUNCH(posix_spawn, SPAWN_PARAMETERS, (child, path, actions, attributes, words, environment))
WRAP_LAUNCH(posix_spawnp, SPAWN_PARAMETERS, (child, path, actions, attributes, words, environment))

#define WRAP_LISTED_LAUNCH(name, launch, environment)                                                                  \
    EXPORT int name(const char *path, const char *first, ...) {                                                        \
        va_list list;                                                                                                  \
        size_t count = 1;                                                                                              \
        va_start(list, first);                                                                                         \
        while (va_arg(list, char *)) count++;                                                                          \
        va_end(list);                                                                                                  \
        char *words[count + 1];                                                                                        \
        words[0] = (char *)first;                                                                                      \
        va_start(list, first);                                                                                         \
        for (size_t n = 1; n <= count; n++) words[n] = va_arg(list, char *);                                           \
        int result = launch(path, words, environment);                                                                 \
        va_end(list);                                                                                                  \
        return result;                                                                                                 \
    }

WRAP_LISTED_LAUNCH(execl, execve, environ)
WRAP_LISTED_LAUNCH(execlp, execvpe, environ)
WRAP_LISTED_LAUNCH(execle, execve, va_arg(list, char **))
