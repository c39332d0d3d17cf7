/* What the library and Ciel tell each other: a request and a reply for each kernel, and mapped files, which outlive a
 * crash. exchange.py is the other side, and must change with this. */

enum { PROBLEM_BYTES = 224 };
enum verdict { REFUSED, NOTHING_TO_CHECK, PATCHED };
enum { CELLS_ADDRESS, CHANGES_ADDRESS, FIRST_VARIABLE };
enum { CELL_WORDS = 2, CELLS_OF_A_SITE = 14, KINDS = 4, SUBNORMAL = 3 }; /* as in site.py */

static struct process {
    uint64_t unread_contexts, graph_launches, other_launches, unanswered_launches;
    char problem[PROBLEM_BYTES];
    uint64_t product_launches;
} *process;

struct record {
    uint64_t launches, checked, sampled_out, in_graphs;
    char problem[PROBLEM_BYTES];
    char cells[];
};

/* Then come the fixups, the names of the variables and of the constants, each ended by a zero, and the image. */
struct reply {
    uint64_t record, verdict, borrows, cell_bytes, fixups, variables, constants, name_bytes, image_bytes;
};

struct fixup {
    uint64_t offset;
    int64_t addend;
    uint32_t address, is_high;
};

static struct nvidia nv;
static pid_t owner;
static char folder[PATH_MAX - 64];

/* Keeps the first. The text must be able to follow "because". Returns false, for the caller to pass on. */
__attribute__((format(printf, 3, 4))) static bool complain(char *problem, int error, const char *format, ...) {
    if (problem[0]) return false;
    const char *name = NULL;
    if (error && (nv.cuGetErrorName(error, &name) || !name)) name = "an unknown error";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, PROBLEM_BYTES - 64, format, arguments);
    va_end(arguments);
    if (name) snprintf(problem + strlen(problem), 64, " (%s)", name);
    return false;
}

static bool write_all(int file, const char *data, size_t size, bool is_socket) {
    while (size) {
        ssize_t done = is_socket ? send(file, data, size, MSG_NOSIGNAL) : write(file, data, size);
        if (done < 0 && errno == EINTR) continue;
        if (done <= 0) return false;
        data += done, size -= done;
    }
    return true;
}

static bool read_all(int file, char *data, size_t size) {
    while (size) {
        ssize_t done = read(file, data, size);
        if (done < 0 && errno == EINTR) continue;
        if (done <= 0) return false;
        data += done, size -= done;
    }
    return true;
}

/* `path` has room for PATH_MAX bytes. */
static int new_file(char *path, const char *kind) {
    snprintf(path, PATH_MAX, "%s/%s-XXXXXX", folder, kind);
    return mkostemp(path, O_CLOEXEC);
}

/* Closes the file. */
static void *map_file(int file, size_t size) {
    if (file < 0) return NULL;
    bool has_room = !posix_fallocate(file, 0, sizeof(struct record)) && !ftruncate(file, size);
    void *mapped = has_room ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    return mapped == MAP_FAILED ? NULL : mapped;
}

static struct record *open_record(const struct reply *reply) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/record-%llu", folder, (unsigned long long)reply->record);
    return map_file(open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600), sizeof(struct record) + reply->cell_bytes);
}

/* Returns what follows the reply, for the caller to free, or NULL. */
static char *ask(const char *request, struct reply *reply) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", folder);
    int channel = length < sizeof address.sun_path ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    if (channel < 0) return NULL;
    int failed;
    do failed = connect(channel, (struct sockaddr *)&address, sizeof address);
    while (failed && errno == EINTR);
    char *rest = NULL;
    if (!failed && write_all(channel, request, strlen(request) + 1, true) && !shutdown(channel, SHUT_WR) &&
        read_all(channel, (char *)reply, sizeof *reply)) {
        size_t size = reply->fixups * sizeof(struct fixup) + reply->name_bytes + reply->image_bytes;
        if ((rest = malloc(size + 1)) && !read_all(channel, rest, size)) free(rest), rest = NULL;
    }
    close(channel);
    return rest;
}
