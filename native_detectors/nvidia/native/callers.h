/* Says on whose behalf a kernel is launched: a Python line or operator, or else a chain of return addresses.
 *
 * It is asked outside the library's lock, because it may take the loader's, and it never calls the driver. */

enum { AGENT = 1 }; /* the key while Ciel's agent computes something itself; other odd keys ask for no checks */
enum { OF_OPERATOR = 4 }; /* set in the key of a framework's operator or graph */
enum { MOST_FRAMES = 24, REMEMBERED_CHAINS = 1 << 12 };

static uint64_t (*python_caller)(void);
static __thread uint64_t caller;

static void append(const char *name, const void *data, size_t size) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) return;
    write_all(file, data, size, false);
    close(file);
}

/* Fields end with a zero: the key, the number of frames, and for each its address in a file and that file. */
static void describe_chain(uint64_t key, void *const *frames, int count) {
    char *text, program[PATH_MAX] = "";
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) return;
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) program[0] = 0;
    fprintf(out, "%llu%c%d%c", (unsigned long long)key, 0, count, 0);
    for (int index = 0; index < count; index++) {
        Dl_info info;
        struct link_map *module = NULL;
        if (!dladdr1(frames[index], &info, (void **)&module, RTLD_DL_LINKMAP)) module = NULL;
        const char *file = !module ? "" : module->l_name[0] ? module->l_name : program;
        fprintf(out, "%zu%c%s%c", (size_t)frames[index] - (module ? module->l_addr : 0), 0, file, 0);
    }
    if (!fclose(out)) append("chains", text, size);
    free(text);
}

static uint64_t native_caller(void) {
    static _Atomic uint64_t described[REMEMBERED_CHAINS];
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    uint64_t key = owner;
    for (int index = 0; index < count; index++) key = (key ^ (uintptr_t)frames[index]) * 0x9e3779b97f4a7c15, key ^= key >> 29;
    _Atomic uint64_t *slot = &described[key % REMEMBERED_CHAINS];
    key = key << 3 | 2;
    if (*slot != key) describe_chain(key, frames, count), *slot = key;
    return key;
}

static void find_caller(void) {
    int saved = errno;
    caller = python_caller ? python_caller() : 0;
    if (!caller) caller = native_caller();
    errno = saved;
}

struct call_of_copy {
    uint64_t record, caller, time;
};

static int compare_calls(const void *first, const void *second) {
    return memcmp(first, second, offsetof(struct call_of_copy, time));
}

/* Each of a copy's callers is kept, once. */
static void note_caller(uint64_t record) {
    static void *known;
    struct call_of_copy call = {record, caller}, *kept;
    if (tfind(&call, &known, compare_calls)) return;
    call.time = seconds() * 1e9;
    append("callers", &call, sizeof call);
    if ((kept = malloc(sizeof call))) *kept = call, tsearch(kept, &known, compare_calls);
}
