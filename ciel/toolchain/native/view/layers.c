/* Finding the file that a path means in the view. Nothing is remembered, so several tracers can share the layers. */
#include "view.h"
#include <search.h>
#include <stdarg.h>

enum { MOST_LINKS = 40 };
struct view view;

/* Adds a record to the log, unless it is there already. */
void note(char kind, const char *format, ...) {
    static void *noted;
    text record;
    record[0] = kind;
    va_list values;
    va_start(values, format);
    vsnprintf(record + 1, sizeof record - 1, format, values);
    va_end(values);
    if (tfind(record, &noted, (__compar_fn_t)strcmp)) return;
    tsearch(strdup(record), &noted, (__compar_fn_t)strcmp);
    if (write(view.log, record, strlen(record) + 1) <= (ssize_t)strlen(record)) {
        dprintf(2, "ciel: cannot keep the log of the run: %s\n", strerror(ENOSPC));
        _exit(125);
    }
}

/* The kernel kills every traced process when the tracer exits. */
_Noreturn void stop(const char *format, ...) {
    text reason;
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    note('!', "%s", reason);
    _exit(125);
}

char *join(text result, const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (vsnprintf(result, LONGEST, format, values) >= LONGEST) stop("it uses a path that is too long: %.200s", result);
    va_end(values);
    return result;
}

/* What no other tracer is called, on any machine. */
char *own_name(text result) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    return join(result, "%s-%d", host, getpid());
}

bool is_under(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

/* Whether the program reaches the real thing: these hold none of the user's files. */
bool is_direct(const char *name) {
    if (is_under(name, view.scratch) || is_under(name, "/proc") || is_under(name, "/sys")) return true;
    if (view.step && is_under(name, view.step)) return true;
    return is_under(name, "/dev") && !is_under(name, "/dev/shm");
}

bool read_link(const char *path, text target) {
    ssize_t length = readlink(path, target, PATH_MAX);
    target[length > 0 ? length : 0] = 0;
    return length > 0;
}

/* A link to its own name only lets Ciel read the real file through a build's layer. */
bool is_stand_in(const char *path, const char *name) {
    text target;
    return read_link(path, target) && !strcmp(target, name);
}

const char *name_of(const char *path) {
    for (int layer = TOP; layer < view.real; layer++)
        if (is_under(path, view.layers[layer])) return path + strlen(view.layers[layer]);
    return path;
}

char *path_of(text result, const struct place *place) {
    join(result, "%s%s", view.layers[place->layer], place->name);
    return *result ? result : strcpy(result, "/");
}

char *marker_of(text result, int layer, const char *name) {
    const char *leaf = strrchr(name, '/');
    return join(result, "%s%.*s/" GONE "%s", view.layers[layer], (int)(leaf - name), name, leaf);
}

/* Fills in `place` from its name, looking in the layers `beside`. To be missing is no error. */
int look_up(struct place *place, unsigned beside) {
    text path;
    struct stat status;
    place->beside = beside, place->layer = MISSING, place->layers = 0;
    if (is_direct(place->name) && strcmp(place->name, "/dev")) beside = 1u << view.real;
    for (int layer = TOP; layer <= view.real; layer++) {
        if (!(beside >> layer & 1)) continue;
        if (lstat(join(path, "%s%s", view.layers[layer], place->name), &status)) {
            if (errno == ENAMETOOLONG && strlen(path) >= PATH_MAX && strlen(place->name) < PATH_MAX)
                stop("it uses a path that is too long to be kept in %s: %.200s", view.scratch, place->name);
            if (errno != ENOENT && place->layer == MISSING) return errno;
        } else if (layer == view.real || !S_ISLNK(status.st_mode) || !is_stand_in(path, place->name)) {
            if (place->layer == MISSING || S_ISDIR(status.st_mode)) place->layer = layer, place->status = status;
            if (!S_ISDIR(status.st_mode)) break;
            place->layers |= 1u << layer;
        }
        if (beside >> layer > 1 && !access(marker_of(path, layer, place->name), F_OK)) break;
    }
    return 0;
}

int look_inside(struct place *entry, const struct place *folder, const char *leaf) {
    join(entry->name, "%s/%s", folder->name, leaf);
    return look_up(entry, folder->layers);
}

static void go_to_root(struct place *place) {
    place->name[0] = 0;
    place->layer = view.real;
    place->layers = place->beside = (2u << view.real) - 1;
    place->status.st_mode = S_IFDIR;
}

/* What the result of the run may depend on. A folder that is only passed through matters through what is in it. */
static void note_seen(const struct place *place) {
    if (!view.for_build && place->layer != TOP && !is_direct(place->name)) note('r', "%s", place->name);
}

/* A link in /proc to an open file need not spell a path to it. */
static bool is_opaque_link(const char *target) {
    const char *mark = strrchr(target, ' ');
    return target[0] == '/' ? mark && !strcmp(mark, " (deleted)") : strchr(target, ':') != NULL;
}

/* Walks `path` as the kernel would, from the descriptor `folder` of `thread`. Only the last part may be missing. */
int resolve(struct place *place, pid_t thread, int folder, const char *path, enum ending ending) {
    text rest, target, spare;
    int links = 0, error;
    place->straight = true, place->dots = false;
    if (path[0] == '/') {
        join(rest, "%s", path);
    } else {
        join(spare, folder == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", thread, folder);
        if (!read_link(spare, target)) return errno == ENOENT ? EBADF : errno;
        if (target[0] != '/') return ENOTDIR;
        join(rest, "%s/%s", target, path);
    }
    go_to_root(place);
    for (char *next = rest;;) {
        place->slash = *next == '/';
        next += strspn(next, "/");
        if (!*next) break;
        if (place->layer == MISSING) return note_seen(place), ENOENT;
        if (!S_ISDIR(place->status.st_mode)) return note_seen(place), ENOTDIR;
        int length = (int)strcspn(next, "/");
        char *part = next, *end = place->name + strlen(place->name);
        next += length;
        place->dots = length <= 2 && !strncmp(part, "..", length);
        if (place->dots) {
            if (length == 2 && *place->name) {
                *strrchr(place->name, '/') = 0;
                next = strcpy(rest, join(spare, "%s%s", place->name, next));
                go_to_root(place);
            }
            continue;
        }
        if (end - place->name + length >= PATH_MAX) return ENAMETOOLONG;
        sprintf(end, "/%.*s", length, part);
        if (!*name_of(place->name)) { /* the folder of a layer is another name for the root */
            place->straight = false;
            go_to_root(place);
            continue;
        }
        if (*next && !strcmp(place->name, "/proc/self")) sprintf(place->name, "/proc/%d", thread);
        if (*next && !strcmp(place->name, "/proc/thread-self")) sprintf(place->name, "/proc/%d", thread);
        if ((error = look_up(place, place->layers))) return error;
        if (place->layer != view.real && (place->layer != MISSING || place->beside != 1u << view.real))
            place->straight = false;
        if (place->layer == MISSING || !S_ISLNK(place->status.st_mode)) continue;

        if (ending == KEEP_LINK && !next[strspn(next, "/")]) continue;
        if (++links > MOST_LINKS) return ELOOP;
        if (!read_link(path_of(spare, place), target)) return errno;
        if (is_under(place->name, "/proc") && !*next && (ending == FOLLOW_TO_READ || is_opaque_link(target))) continue;
        note_seen(place);
        *end = 0;
        next = strcpy(rest, join(spare, "%s/%s%s", target[0] == '/' ? "" : place->name, target, next));
        go_to_root(place);
    }
    note_seen(place);
    return place->slash && place->layer != MISSING && !S_ISDIR(place->status.st_mode) ? ENOTDIR : 0;
}
