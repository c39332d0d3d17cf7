/* Where a trap happened, in terms that hold in every process, and its entry in the table. */

enum { MAX_FRAMES = 64 };

struct frame {
    uint64_t pc;
    const struct link_map *module; /* NULL for code that was made at run time */
};

struct location {
    struct frame at, caller;
    uint64_t key, python;
};

/* In a Python program, Ciel's agent gives these. Its key is 1 while it computes something itself. */
enum { AGENT = 1 };
static uint64_t (*python_caller)(void);
static _Atomic uint64_t *python_births;

EXPORT void ciel_traps_connect(uint64_t (*caller)(void), _Atomic uint64_t *births) {
    python_births = births;
    python_caller = caller;
}

static uint64_t executable_key;

static void find_executable(void) {
    struct stat status;
    if (stat("/proc/self/exe", &status) != 0) return;
    executable_key = mix(mix(mix(status.st_dev, status.st_ino), status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
}

static struct frame frame_at(uint64_t pc) {
#ifdef DLFO_EH_SEGMENT_TYPE
    struct dl_find_object found;
    return (struct frame){pc, _dl_find_object((void *)pc, &found) == 0 ? found.dlfo_link_map : NULL};
#else
    /* Before glibc 2.35 this takes the loader's lock, which is recursive. */
    Dl_info info;
    void *module;
    return (struct frame){pc, dladdr1((void *)pc, &info, &module, RTLD_DL_LINKMAP) ? module : NULL};
#endif
}

static bool starts_with_any(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (!strncmp(text, *prefixes, strlen(*prefixes))) return true;
    return false;
}

static bool is_system_library(struct frame frame) {
    static const char *const folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", NULL};
    static const char *const names[] = {"libm.",      "libm-",       "libmvec",     "libc.",  "libgcc_s", "libstdc++",
                                        "libc++",     "libgfortran", "libquadmath", "libimf", "libsvml",  NULL};
    const char *path = frame.module ? frame.module->l_name : "";
    return starts_with_any(path, folders) || starts_with_any(base_name(path), names);
}

struct walk {
    struct location *location;
    int frames; /* counted from the trap, past the handler's own */
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data) {
    struct walk *walk = data;
    uint64_t pc = _Unwind_GetIP(context);
    if (!walk->frames) {
        walk->frames = pc == walk->location->at.pc;
        return _URC_NO_REASON;
    }
    struct frame frame = frame_at(pc);
    if (is_system_library(frame) && ++walk->frames < MAX_FRAMES) return _URC_NO_REASON;
    if (frame.module && !is_system_library(frame)) walk->location->caller = frame;
    return _URC_END_OF_STACK;
}

static uint64_t file_address(struct frame frame) { return frame.pc - (frame.module ? frame.module->l_addr : 0); }

/* An empty or relative name means another file in another program. */
static uint64_t module_key(struct frame frame) {
    const char *name = frame.module ? frame.module->l_name : "?";
    return mix_text(*name == '/' ? 0 : executable_key, name);
}

static struct location locate(uint64_t pc) {
    struct location location = {.at = frame_at(pc), .python = python_caller ? python_caller() : 0};
    if (is_system_library(location.at)) _Unwind_Backtrace(visit_frame, &(struct walk){.location = &location});
    location.key = mix(mix(module_key(location.at), file_address(location.at)),
                       mix(module_key(location.caller), file_address(location.caller)));
    return location;
}

/* The kernel's name for the file at `pc` is absolute, whatever name it was loaded by. Lines read
 * `start-end permissions offset device inode path`, and only the path holds a slash. */
static void find_mapped_path(uint64_t pc, char *path) {
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0) return;
    char chunk[256];
    uint64_t bounds[2] = {0};
    int field = 0, length = 0;
    for (ssize_t got; (got = read(maps, chunk, sizeof chunk)) > 0;) {
        for (const char *c = chunk; c < chunk + got; c++) {
            bool holds_pc = field == 2 && bounds[0] <= pc && pc < bounds[1];
            if (*c == '\n' && holds_pc) goto done;
            if (*c == '\n') bounds[0] = bounds[1] = field = 0;
            else if (field < 2 && (*c == '-' || *c == ' ')) field++;
            else if (field < 2) bounds[field] = bounds[field] * 16 + (*c <= '9' ? *c - '0' : *c - 'a' + 10);
            else if (holds_pc && (length || *c == '/') && length < PATH_BYTES - 1) path[length++] = *c;
        }
    }
done:
    close(maps);
}

static uint32_t module_number(struct frame frame) {
    bool fresh;
    struct module *module = frame.module ? CLAIM(table->modules, module_key(frame), &fresh) : NULL;
    if (!module) return 0;
    if (fresh) {
        struct stat status;
        find_mapped_path(frame.pc, module->path);
        if (stat(module->path, &status) == 0) {
            module->size = status.st_size;
            module->modified = status.st_mtim.tv_sec * 1000000000ull + status.st_mtim.tv_nsec;
        }
    }
    return module - table->modules + 1;
}

static void record(const struct location *location, const struct occurrence *occurrence) {
    if (location->python == AGENT) return;
    bool fresh;
    uint64_t key = mix(mix(location->key, location->python), occurrence->finding << 8 | occurrence->role);
    struct entry *entry = CLAIM(table->entries, key, &fresh);
    if (!entry) return;
    __atomic_fetch_add(&entry->count, 1, __ATOMIC_RELAXED);
    if (!fresh) return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    entry->python = location->python, entry->time = now.tv_sec * 1000000000ull + now.tv_nsec;
    if (python_births && occurrence->role == ORIGIN && occurrence->finding <= FOUND_DIVISION_BY_ZERO) ++*python_births;
    entry->first = *occurrence;
    entry->place = (struct place){file_address(location->at), file_address(location->caller),
                                  module_number(location->at), module_number(location->caller)};
    __atomic_store_n(&entry->order, ++table->sequence, __ATOMIC_RELEASE);
}
