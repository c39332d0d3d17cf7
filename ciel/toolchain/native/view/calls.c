/* What is done at each system call that names a file: it goes on as it is, goes on with another path, or is answered.
 */
#include "view.h"
#include <elf.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#if defined __x86_64__
#define IS_NATIVE(machine) ((machine) == EM_X86_64 || (machine) == EM_386)
#else
#define IS_NATIVE(machine) ((machine) == EM_AARCH64)
#endif

static void answer(struct call *call, long value) { call->treatment = ANSWERED, call->answer = value; }

/* Answers with `error`, if there is one. */
static bool fails(struct call *call, int error) {
    if (error) answer(call, -error);
    return error;
}

static unsigned long push_text(struct call *call, const char *words) { return push(call, words, strlen(words) + 1); }

static void redirect(struct call *call, int position, const struct place *place) {
    text path;
    if (place->straight) return;
    path_of(path, place);
    call->args[position] = push_text(call, place->slash ? strcat(path, "/") : path);
}

static int flags_of(struct call *call) { return call->kind->flags == NONE ? 0 : (int)call->args[call->kind->flags]; }

static int read_path(struct call *call, int position, text path) {
    path[0] = 0;
    if (position == NONE || !call->args[position]) return 0;
    size_t size = peek(call, call->args[position], path, 256);
    if (!memchr(path, 0, size)) size = peek(call, call->args[position], path, PATH_MAX);
    return memchr(path, 0, size) ? 0 : size == PATH_MAX ? ENAMETOOLONG : EFAULT;
}

/* The place that two arguments name. Where `may_be_open`, no path means the file that is open as `folder`. */
static int find_at(struct call *call, struct place *place, int folder, int position, enum ending ending,
                   bool may_be_open) {
    text path;
    int descriptor = folder == NONE ? AT_FDCWD : (int)call->args[folder], error = read_path(call, position, path);
    if (error) return error;
    if (!*path) {
        if (!may_be_open) return ENOENT;
        join(path, descriptor == AT_FDCWD ? "." : "/proc/self/fd/%d", descriptor);
        ending = FOLLOW_TO_WRITE;
    }
    return resolve(place, call->thread, descriptor, path, ending);
}

static bool find(struct call *call, struct place *place, enum ending ending) {
    return !fails(call, find_at(call, place, call->kind->folder, call->kind->path, ending, false));
}

static bool follows(struct call *call) { return call->kind->follows && !(flags_of(call) & AT_SYMLINK_NOFOLLOW); }

/* False where the call is about an open file, or has been answered. */
static bool find_to_read(struct call *call, struct place *place, text path) {
    if (fails(call, read_path(call, call->kind->path, path)) || !*path) return false;
    int folder = call->kind->folder == NONE ? AT_FDCWD : (int)call->args[call->kind->folder];
    enum ending ending = follows(call) || path[strlen(path) - 1] == '/' ? FOLLOW_TO_READ : KEEP_LINK;
    if (fails(call, resolve(place, call->thread, folder, path, ending))) return false;
    return !fails(call, place->layer == MISSING ? ENOENT : 0);
}

static void inspect(struct call *call) {
    struct place place;
    text path;
    if (find_to_read(call, &place, path)) redirect(call, call->kind->path, &place);
}

/* How the program is told of a real path. */
static char *shown(text result, const char *path) {
    struct stat status;
    const char *name = name_of(path);
    join(result, "%s%s", view.layers[TOP], name);
    if (view.for_build && !is_direct(name) && !lstat(result, &status) && !S_ISLNK(status.st_mode)) return result;
    return strcpy(result, *name ? name : "/");
}

static void get_link(struct call *call) {
    struct place place;
    text path, target;
    int position = call->kind->path;
    if (!find_to_read(call, &place, path)) return;
    if (!is_under(place.name, "/proc") || !read_link(place.name, target) || name_of(target) == target)
        return redirect(call, position, &place);
    size_t size = strlen(shown(path, target));
    if (size > call->args[position + 2]) size = call->args[position + 2];
    answer(call, poke(call, call->args[position + 1], path, size) ? (long)size : -EFAULT);
}

static void get_folder(struct call *call) {
    text path, target;
    if (!read_link(join(path, "/proc/%d/cwd", call->thread), target) || access(target, F_OK)) return;
    size_t size = strlen(shown(path, target)) + 1;
    answer(call, size > call->args[1] ? -ERANGE : poke(call, call->args[0], path, size) ? (long)size : -EFAULT);
}

static void list(struct call *call) {
    if (needs_merging(call)) call->treatment = LISTING;
}

static void note_use(const struct place *place) {
    if (place->layer != TOP && place->layer != view.real) note('u', "%s", place->name);
}

/* Has `name` execute the file. The kernel may be left to do that, if it would come to the same files. */
static bool start_with(struct call *call, const char *name, const char *option, bool kernel_may) {
    struct place interpreter;
    if (fails(call, resolve(&interpreter, call->thread, AT_FDCWD, name, FOLLOW_TO_READ))) return true;
    if (fails(call, interpreter.layer == MISSING ? ENOENT : 0)) return true;
    if (kernel_may && interpreter.straight) return true;
    note_use(&interpreter);
    size_t word = call->abi == I386 ? 4 : 8, count = 0;
    for (unsigned long arg = 0; peek(call, call->args[1] + count * word, &arg, word) == word && arg;) count++;
    unsigned long first[] = {push_text(call, name), *option ? push_text(call, option) : 0, call->args[0]};
    char *args = calloc(count + 4, word), *next = args;
    for (int n = 0; n < 3; n++)
        if (first[n]) next = mempcpy(next, &first[n], word);
    if (count) next += peek(call, call->args[1] + word, next, (count - 1) * word);
    call->args[1] = push(call, args, next - args + word);
    call->args[0] = first[0];
    free(args);
    redirect(call, 0, &interpreter);
    return true;
}

/* Whether these first bytes are those of a program that this processor cannot run. */
static bool is_foreign(const char *start) {
    Elf32_Half machine;
    memcpy(&machine, start + offsetof(Elf32_Ehdr, e_machine), sizeof machine);
    return !strncmp(start, ELFMAG, SELFMAG) && !IS_NATIVE(machine);
}

/* The kernel would look for a script's interpreter outside the view, and tell it the script's real path. A program for
   another architecture is started as if it were a script for the emulator. */
static bool start_interpreter(struct call *call, const struct place *script) {
    text path;
    char line[257] = "";
    int file = S_ISREG(script->status.st_mode) && !access(path_of(path, script), X_OK) ? open(path, O_RDONLY) : -1;
    if (file < 0) return false;
    bool is_script = read(file, line, sizeof line - 1) > 2 && !strncmp(line, "#!", 2);
    close(file);
    char *emulator = is_foreign(line) ? getenv("CIEL_EMULATOR") : NULL;
    if (emulator) return start_with(call, emulator, "", false);
    if (!is_script) return false;
    char *end = line + strcspn(line, "\n"), *name = line + 2 + strspn(line + 2, " \t");
    do *end-- = 0;
    while (*end == ' ' || *end == '\t');
    char *option = name + strcspn(name, " \t");
    if (*option) *option++ = 0;
    option += strspn(option, " \t");
    return *name && start_with(call, name, option, script->straight);
}

static void execute(struct call *call) {
    struct place place, link;
    struct stat status;
    text path;
    if (!find_to_read(call, &place, path)) return;
    if (place.layer == view.real) prepare_launcher(call, path, &place);
    note_use(&place);
    if (call->kind->folder == NONE && start_interpreter(call, &place)) return;
    /* A program knows itself by the name of the link that started it. */
    bool by_link = !place.straight && !find_at(call, &link, call->kind->folder, call->kind->path, KEEP_LINK, false) &&
                   link.layer != MISSING && !stat(path_of(path, &link), &status) &&
                   status.st_ino == place.status.st_ino && status.st_dev == place.status.st_dev;
    link.straight = false;
    redirect(call, call->kind->path, by_link ? &link : &place);
}

static int prepare_to_write(struct place *place, bool with_content) {
    text path;
    if (S_ISBLK(place->status.st_mode)) stop("it opens the disk %s for writing", place->name);
    if (!S_ISREG(place->status.st_mode) || place->layer == TOP || is_direct(place->name)) return 0;
    if (access(path_of(path, place), W_OK)) return errno;
    own(place, with_content);
    return 0;
}

/* mkstemp() and mkdtemp() ask for no rights but the owner's. */
static void note_if_private(const struct place *place, unsigned long mode) {
    if (!(mode & 077)) note('p', "%s", place->name);
}

static void open_with(struct call *call, int flags) {
    struct place place;
    text path;
    if (flags & O_PATH) flags &= O_NOFOLLOW;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC, is_new = flags & O_CREAT && flags & O_EXCL;
    int error = 0;
    if (!find(call, &place, is_new || flags & O_NOFOLLOW ? KEEP_LINK : writes ? FOLLOW_TO_WRITE : FOLLOW_TO_READ))
        return;
    if (place.layer == MISSING) {
        error = flags & O_CREAT ? make_room(&place) : ENOENT;
        if (is_new) note_if_private(&place, call->args[call->kind->path + 2]);
    } else if (is_new) {
        error = EEXIST;
    } else if ((flags & O_TMPFILE) == O_TMPFILE && S_ISDIR(place.status.st_mode)) {
        error = access(path_of(path, &place), W_OK) ? errno : 0;
        own(&place, false);
    } else if (writes) {
        error = flags & O_DIRECTORY && !S_ISDIR(place.status.st_mode) ? ENOTDIR
                                                                      : prepare_to_write(&place, !(flags & O_TRUNC));
    } else {
        note_use(&place);
    }
    if (!fails(call, error)) redirect(call, call->kind->path, &place);
}

static void open_file(struct call *call) { open_with(call, (int)call->args[call->kind->path + 1]); }

static void create(struct call *call) { open_with(call, O_WRONLY | O_CREAT | O_TRUNC); }

static void cut(struct call *call) { open_with(call, O_WRONLY); }

static bool find_to_change(struct call *call, struct place *place) {
    const struct kind *kind = call->kind;
    bool may_be_open =
        kind->folder != NONE && (kind->path == NONE || !call->args[kind->path] || flags_of(call) & AT_EMPTY_PATH);
    if (fails(call,
              find_at(call, place, kind->folder, kind->path, follows(call) ? FOLLOW_TO_WRITE : KEEP_LINK, may_be_open)))
        return false;
    if (fails(call, place->layer == MISSING ? ENOENT : 0)) return false;
    if (may_be_open && is_direct(place->name)) return false;
    own(place, true);
    return true;
}

static void change(struct call *call) {
    struct place place;
    if (find_to_change(call, &place)) redirect(call, call->kind->path, &place);
}

/* A file that is open only for reading can still be changed in these ways. */
static void change_mode(struct call *call) {
    struct place place;
    text path;
    if (find_to_change(call, &place)) answer(call, chmod(path_of(path, &place), call->args[1]) ? -errno : 0);
}

static void change_owner(struct call *call) {
    struct place place;
    text path;
    if (find_to_change(call, &place))
        answer(call, chown(path_of(path, &place), call->args[1], call->args[2]) ? -errno : 0);
}

static void change_if_own(struct call *call) {
    text link, path;
    if (!read_link(join(link, "/proc/%d/fd/%d", call->thread, (int)call->args[0]), path) || path[0] != '/') return;
    if (!is_under(path, view.layers[TOP]) && !is_direct(name_of(path)))
        stop("it changes the attributes of %s with %s()", name_of(path), call->kind->name);
}

static void make(struct call *call) {
    struct place place;
    if (!find(call, &place, KEEP_LINK) || fails(call, make_room(&place))) return;
    if (!strncmp(call->kind->name, "mkdir", 5)) note_if_private(&place, call->args[call->kind->path + 1]);
    redirect(call, call->kind->path, &place);
}

static void remove_file(struct call *call) {
    struct place place;
    if (find(call, &place, KEEP_LINK)) answer(call, -remove_place(&place, flags_of(call) & AT_REMOVEDIR));
}

static void remove_folder(struct call *call) {
    struct place place;
    if (find(call, &place, KEEP_LINK)) answer(call, -remove_place(&place, true));
}

static bool find_second(struct call *call, struct place *place) {
    bool at = call->kind->folder != NONE;
    return !fails(call, find_at(call, place, at ? 2 : NONE, at ? 3 : 1, KEEP_LINK, false));
}

static void move(struct call *call) {
    struct place from, to;
    if (find(call, &from, KEEP_LINK) && find_second(call, &to)) answer(call, -rename_place(&from, &to, flags_of(call)));
}

static void add_name(struct call *call) {
    struct place from, to;
    text source, target;
    int flags = flags_of(call);
    enum ending ending = flags & AT_SYMLINK_FOLLOW ? FOLLOW_TO_WRITE : KEEP_LINK;
    if (fails(call, find_at(call, &from, call->kind->folder, call->kind->path, ending, flags & AT_EMPTY_PATH))) return;
    if (fails(call, from.layer == MISSING ? ENOENT : 0) || !find_second(call, &to) || fails(call, make_room(&to)))
        return;
    note_use(&from);
    own(&from, true);
    flags = flags && is_under(from.name, "/proc") ? AT_SYMLINK_FOLLOW : 0;
    answer(call, linkat(AT_FDCWD, path_of(source, &from), AT_FDCWD, path_of(target, &to), flags) ? -errno : 0);
}

static bool read_socket_path(struct call *call, unsigned long address, size_t size, text path) {
    struct sockaddr_un socket = {0};
    peek(call, address, &socket, size < sizeof socket ? size : sizeof socket);
    return socket.sun_family == AF_UNIX && *join(path, "%.*s", (int)sizeof socket.sun_path, socket.sun_path);
}

static void use_socket(struct call *call) {
    struct place place;
    struct sockaddr_un socket = {AF_UNIX};
    text path;
    if (!read_socket_path(call, call->args[1], (unsigned)call->args[2], path)) return;
    if (fails(call, resolve(&place, call->thread, AT_FDCWD, path, call->kind->follows ? FOLLOW_TO_WRITE : KEEP_LINK)))
        return;
    int error = call->kind->follows ? (place.layer == MISSING ? ENOENT : 0) : make_room(&place);
    if (fails(call, error == EEXIST ? EADDRINUSE : error) || place.straight) return;
    if (strlen(path_of(path, &place)) >= sizeof socket.sun_path) { /* a descriptor of its folder makes it short */
        static text folder;
        static int descriptor;
        *strrchr(path, '/') = 0;
        if (!call->kind->follows || strcmp(folder, path)) descriptor = open(strcpy(folder, path), O_PATH);
        join(path, "/proc/%d/fd/%d%s", getpid(), descriptor, strrchr(place.name, '/'));
        if (descriptor < 0 || strlen(path) >= sizeof socket.sun_path)
            stop("it uses the socket %s, whose name is too long", place.name);
    }
    strcpy(socket.sun_path, path);
    call->args[1] = push(call, &socket, sizeof socket), call->args[2] = sizeof socket;
}

static void old_socket_call(struct call *call) {
    enum { BIND = 2 };
    uint32_t args[3] = {0};
    text path;
    if (call->args[0] == BIND && peek(call, call->args[1], args, sizeof args) &&
        read_socket_path(call, args[1], args[2], path))
        stop("it makes the socket %s from 32-bit code", path);
}

static void refuse(struct call *call) {
    stop("it calls %s(), after which Ciel could not tell what it writes", call->kind->name);
}

/* As on an older kernel, for which programs have another way. */
static void lack(struct call *call) { answer(call, -ENOSYS); }

const struct kind kinds[] = {
#include "kinds.h"
};
const int kind_count = sizeof kinds / sizeof *kinds;

bool only_reads(const struct kind *kind) {
    return kind->treat == inspect || kind->treat == get_link || kind->treat == get_folder || kind->treat == list;
}

bool opens(const struct kind *kind) { return kind->treat == open_file; }
