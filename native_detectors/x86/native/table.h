/* The file that all processes of a run share. Its size is fixed, and what is written there outlives a crash.
 * table.py reads it, and must change with it. */

enum { ENTRIES = 1 << 16, MODULES = 512, PROGRAMS = 4096, PROBES = 256, PATH_BYTES = 4096, NAME_BYTES = 112 };

enum finding {
    FOUND_NAN,
    FOUND_POSITIVE_INFINITY,
    FOUND_NEGATIVE_INFINITY,
    FOUND_DIVISION_BY_ZERO,
    FOUND_SUBNORMAL,
    FOUND_FLUSHED,
    FOUND_UNDERFLOW_TO_ZERO,
    FOUND_SATURATED,
    FOUND_INTEGER_OUT_OF_RANGE,
    FOUND_INTEGER_FAULT,
    FOUND_UNDECODED,
    FOUND_NOTHING,
};
enum { ANY_GPU = 1, HIP = 2 };
enum role { ORIGIN, PROPAGATION, DISAPPEARANCE };

struct place {
    uint64_t address, caller; /* as the ELF files give them */
    uint32_t module, caller_module; /* 1 + an index into `modules`, or 0 */
};

struct occurrence {
    double operands[3], result;
    uint8_t finding, role, operation, arity, source_bytes, result_bytes, lanes, unused;
};

struct entry {
    uint64_t key, count, order; /* `order` is written last, and is 0 until the entry is whole */
    uint64_t python, time; /* the key of the Python line or operator, or 0; nanoseconds of the monotonic clock */
    struct place place;
    struct occurrence first;
};

struct module {
    uint64_t key, size, modified;
    char path[PATH_BYTES];
};

/* A program that was launched more often than it arrived ran without this library. */
struct program {
    uint64_t key;
    int32_t launched, arrived;
    char name[NAME_BYTES];
};

static struct table {
    uint64_t stop_findings, exact_traps; /* set by the reader before the run */
    _Atomic uint64_t arrivals, sequence, dropped, stopped, gpu;
    _Atomic uint64_t paused, masked_by_program, raised_before_start, raised_by_x87; /* sets of exception flags */
    struct program programs[PROGRAMS];
    struct module modules[MODULES];
    struct entry entries[ENTRIES];
} *table;

static bool open_table(const char *path) {
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) return false;
    struct stat status;
    if (fstat(file, &status) == 0 && status.st_size == sizeof *table) {
        void *mapped = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (mapped != MAP_FAILED) table = mapped;
    }
    close(file);
    return table;
}

/* Never 0, which marks a free slot. */
static uint64_t mix(uint64_t state, uint64_t value) {
    state = (state ^ value) * 0x9e3779b97f4a7c15;
    state ^= state >> 29;
    return state ? state : 1;
}

static uint64_t mix_text(uint64_t state, const char *text) {
    do state = mix(state, (unsigned char)*text);
    while (*text++);
    return state;
}

/* The slot for `key`, in an array whose elements begin with their keys; NULL if there is no room. No lock is taken,
 * so a process that dies here holds up no other. The caller that gets `fresh` fills the slot in. */
static void *claim(void *slots, size_t size, size_t count, uint64_t key, bool *fresh) {
    for (size_t probe = 0; probe < PROBES; probe++) {
        uint64_t *slot = (uint64_t *)((char *)slots + (key + probe) % count * size);
        uint64_t held = __sync_val_compare_and_swap(slot, 0, key);
        *fresh = !held;
        if (!held || held == key) return slot;
    }
    table->dropped++;
    return NULL;
}
#define CLAIM(array, key, fresh) claim(array, sizeof *(array), sizeof(array) / sizeof *(array), key, fresh)

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
