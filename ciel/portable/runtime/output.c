/* Text printed by kernels, held back until the host synchronises, and the runner's own fatal errors. */

/* Held while a kernel runs, so that launches from several host threads take turns. */
static pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread int in_kernel;

enum { HELD_LIMIT = 64 << 20 };
static FILE *held;
static char *held_text;
static size_t held_bytes;

static void write_held(void)
{
    if (!held) return;
    fclose(held);
    fwrite(held_text, 1, held_bytes, stdout);
    free(held_text);
    held = NULL;
}

#define USE_A_GPU "Use a GPU compiler as this side, such as `nvcc -O0 --fmad=false`."

/* Ciel reads this message, and reports it as an error rather than as the program's result. */
static void __attribute__((noreturn, format(printf, 1, 2))) fatal(const char *format, ...)
{
    va_list arguments;
    if (in_kernel) write_held();
    fflush(stdout);
    fputs("ciel host runner: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

static int hold(const char *format, va_list arguments)
{
    /* A kernel that prints for ever must meet the limit on output, not exhaust memory. */
    if (held && ftell(held) > HELD_LIMIT) write_held();
    if (!held && !(held = open_memstream(&held_text, &held_bytes))) fatal("no memory for a kernel's output");
    return vfprintf(held, format, arguments);
}

__attribute__((destructor)) static void synchronise(void)
{
    if (in_kernel) {
        write_held();
        return;
    }
    pthread_mutex_lock(&device_lock);
    write_held();
    pthread_mutex_unlock(&device_lock);
}
