/* Tells the traps on the host and the checks in kernels on whose behalf a thread is computing.
 *
 * The answer is a key, which a line of JSON in the run's folder describes. While a framework's operator runs, it is the
 * one that the agent gave. Otherwise it is the innermost frame of the thread's Python stack that is in a user's file.
 *
 * This runs in signal handlers and without the interpreter's lock. That is safe because a thread reads only its own
 * frames, which stand still while it is in C, and calls only functions that allocate nothing.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

extern void *PyGILState_GetThisThreadState(void);
extern int PyCode_Addr2Line(void *code, int offset);
extern ssize_t PyUnicode_GetLength(void *text);
extern uint32_t PyUnicode_ReadChar(void *text, ssize_t index);
extern char PyCode_Type;

enum { FILE_BYTES = 1024, NAME_BYTES = 128, MOST_FRAMES = 512, REMEMBERED = 1 << 14, TAG_BITS = 3 };
enum { AGENT = 1, EXCEPTION_MASKS = 0x1F80 };

/* Offsets in the interpreter's structures, which layout.py finds. */
static struct layout {
    int64_t holder; /* of the structure that holds the current frame; -1 if the thread's state holds it itself */
    int64_t current, previous, code;
    int64_t position, first_instruction; /* the latter is -1 if a position is a count, and not a pointer */
    int64_t first_local, type, file, name;
} layout;

/* Here compilers trace code and time kernels, on memory that may hold anything. */
static const char *const COMPILERS[] = {
    "/torch/_dynamo/convert_frame.py", "/torch/_subclasses/fake_tensor.py", "/torch/_subclasses/meta_utils.py",
    "/torch/_inductor/fx_passes/", "/torch/_inductor/graph.py", "/torch/_inductor/runtime/benchmarking.py",
    "/triton/testing.py", NULL,
};

static const char *places_path, *const *library_marks;
static __thread __attribute__((tls_model("initial-exec"))) uint64_t own_operator;
static _Atomic uint64_t any_operator;
static uint64_t described[REMEMBERED];

/* How often something other than a watched operator trapped or launched a kernel, and so may have changed a tensor. */
_Atomic uint64_t ciel_python_intrusions;
/* The traps count here each place at which a NaN or an infinity is born for the first time. */
_Atomic uint64_t ciel_python_births;

/* The checks in kernels set it, to a function that reads their counts and says how many places have had an event. */
uint64_t (*ciel_python_kernel_births)(void);

/* Whether the framework launches its kernels from threads of its own, as XLA may. */
bool ciel_python_workers_launch;

/* The arguments must stay alive. A file is a library's if its name holds one of `marks`, which a NULL ends. */
void ciel_python_start(const struct layout *found, const char *path, const char *const *marks) {
    layout = *found, places_path = path, library_marks = marks;
}

uint64_t ciel_python_count_kernel_births(void) { return ciel_python_kernel_births ? ciel_python_kernel_births() : 0; }

/* Returns the operator that was running. 0 is none. */
uint64_t ciel_python_enter(uint64_t key) {
    uint64_t outer = own_operator;
    any_operator = own_operator = key;
#ifdef __x86_64__
    /* The agent's own look at a NaN would trap, and use up the traps that are counted exactly. */
    static __thread unsigned saved;
    if (key == AGENT && outer != AGENT) __builtin_ia32_ldmxcsr((saved = __builtin_ia32_stmxcsr()) | EXCEPTION_MASKS);
    if (key != AGENT && outer == AGENT) __builtin_ia32_ldmxcsr(saved);
#endif
    return outer;
}

static char *pointer_at(const char *object, int64_t offset) {
    return (char *)(*(const uintptr_t *)(object + offset) & ~(uintptr_t)TAG_BITS);
}

/* As the inside of a JSON string, cut short if it does not fit. */
static void spell(void *text, char *out, size_t size) {
    char *last = out + size - sizeof "\\ud800\\udc00";
    for (ssize_t index = 0, length = PyUnicode_GetLength(text); index < length && out < last; index++) {
        uint32_t c = PyUnicode_ReadChar(text, index);
        if (c > 0xFFFF) out += sprintf(out, "\\u%04x\\u%04x", 0xD7C0 + (c >> 10), 0xDC00 + (c & 0x3FF));
        else if (c < ' ' || c > '~') out += sprintf(out, "\\u%04x", c);
        else if (c == '"' || c == '\\') *out++ = '\\', *out++ = c;
        else *out++ = c;
    }
    *out = 0;
}

static bool has_any(const char *file, const char *const *marks) {
    while (*marks && !strstr(file, *marks)) marks++;
    return *marks;
}

/* `file` is spelled as in JSON. */
bool ciel_python_is_own(const char *file) { return !has_any(file, library_marks); }

static char *current_frame(char *thread) {
    if (thread && layout.holder >= 0) thread = pointer_at(thread, layout.holder);
    return thread ? pointer_at(thread, layout.current) : NULL;
}

/* NULL for a frame of the interpreter's own. */
static char *code_of(const char *frame) {
    char *code = pointer_at(frame, layout.code);
    return code && pointer_at(code, layout.type) == &PyCode_Type ? code : NULL;
}

static uint64_t mixed(uint64_t hash, uintptr_t part) {
    hash = (hash ^ part) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* A hash of where each of the thread's frames stands, and for frames of `method` also of their object. */
uint64_t ciel_python_stack(uint64_t seed, const void *method) {
    uint64_t hash = mixed(0, seed);
    char *thread = PyGILState_GetThisThreadState();
    for (char *frame = current_frame(thread); frame; frame = pointer_at(frame, layout.previous)) {
        const char *code = code_of(frame), *position = frame + layout.position;
        if (!code) continue;
        hash = mixed(hash, (uintptr_t)code);
        hash = mixed(hash, layout.first_instruction < 0 ? *(const unsigned *)position : *(const uintptr_t *)position);
        const char *object = code == method ? pointer_at(frame, layout.first_local) : NULL;
        if (object) hash = mixed(mixed(hash, (uintptr_t)object), (uintptr_t)pointer_at(object, layout.type));
    }
    return hash;
}

static int line_of(const char *frame, char *code) {
    if (layout.first_instruction < 0) return PyCode_Addr2Line(code, 2 * *(const int *)(frame + layout.position));
    return PyCode_Addr2Line(code, *(char *const *)(frame + layout.position) - code - layout.first_instruction);
}

/* Even and not 0, since an odd key asks for no checks, and without the 4 that marks an operator's. */
static uint64_t key_of(const char *text) {
    uint64_t key = 0xcbf29ce484222325;
    for (; *text; text++) key = (key ^ (unsigned char)*text) * 0x100000001b3;
    return key << 3 | 2;
}

static uint64_t describe(const char *frame, const char *activity) {
    char file[FILE_BYTES], name[NAME_BYTES], text[FILE_BYTES + 2 * NAME_BYTES], *code = pointer_at(frame, layout.code);
    spell(pointer_at(code, layout.file), file, sizeof file);
    spell(pointer_at(code, layout.name), name, sizeof name);
    int length = sprintf(text, "{\"file\":\"%s\",\"line\":%d,\"function\":\"%s\",\"activity\":\"%s\"", file,
                         line_of(frame, code), name, activity);
    uint64_t key = key_of(text), *slot = &described[(key >> 3) % REMEMBERED];
    if (*slot == key) return key;
    length += sprintf(text + length, ",\"key\":%llu}\n", (unsigned long long)key);
    /* The program may close any descriptor, so none is kept. */
    int out = open(places_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (out >= 0 && write(out, text, length) == length) *slot = key;
    if (out >= 0) close(out);
    return key;
}

/* Returns 0 if it is not known. */
uint64_t ciel_python_caller(void) {
    if (own_operator || !library_marks) return own_operator;
    char *frame = PyGILState_GetThisThreadState(), *innermost = NULL, file[FILE_BYTES];
    /* A thread that Python does not know is a worker of the operator that is running. */
    if (!frame && any_operator) return any_operator;
    ciel_python_intrusions++;
    frame = current_frame(frame);
    for (int depth = 0; frame && depth < MOST_FRAMES; frame = pointer_at(frame, layout.previous), depth++) {
        char *code = code_of(frame);
        if (!code) continue;
        spell(pointer_at(code, layout.file), file, sizeof file);
        if (ciel_python_is_own(file)) return describe(frame, "program");
        if (strstr(file, "<frozen importlib")) return describe(frame, "start-up");
        if (has_any(file, COMPILERS)) return AGENT;
        if (!innermost) innermost = frame;
    }
    return innermost ? describe(innermost, "program") : 0;
}

/* The same for a launch. Another library's thread must not hide its kernel behind the operator that is running. */
uint64_t ciel_python_launcher(void) {
    if (own_operator || ciel_python_workers_launch || PyGILState_GetThisThreadState()) return ciel_python_caller();
    ciel_python_intrusions++;
    return 0;
}
