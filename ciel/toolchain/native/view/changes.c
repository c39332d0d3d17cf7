/* Changing files: each is first brought into the top layer, and nothing here writes to any other. */
#include "view.h"
#include <ftw.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#define CLONE_FILE _IOW(0x94, 9, int)
enum { NO_REPLACE = 1, EXCHANGE = 2 };

static void must(bool done, const char *name) {
    if (done) return;
    const char *advice = errno == ENOSPC || errno == EDQUOT ? "; set TMPDIR to a larger disk" : "";
    stop("it may write to %s, and no copy of that could be made in %s: %s%s", name, view.scratch, strerror(errno),
         advice);
}

static char *top_path(text result, const char *name) { return join(result, "%s%s", view.layers[TOP], name); }

static char *parent_of(text result, const char *name) {
    return join(result, "%.*s", (int)(strrchr(name, '/') - name), name);
}

static void add_stand_ins(const char *name) {
    text inner, path;
    DIR *folder = opendir(name);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        symlink(join(inner, "%s/%s", name, entry->d_name),
                join(path, "%s%s/%s", view.layers[TOP], name, entry->d_name));
    if (folder) closedir(folder);
}

void own_folder(const char *name) {
    text path, parent;
    struct stat status;
    if (!*name) return;
    own_folder(parent_of(parent, name)); /* first, or a stand-in on the way would lead to the real folder */
    if (!lstat(top_path(path, name), &status) && S_ISDIR(status.st_mode)) return;
    if (is_stand_in(path, name)) unlink(path);
    must(!mkdir(path, 0755) || errno == EEXIST, name);
    if (view.for_build) add_stand_ins(name);
}

/* After this, `path` can be made without following a link out of the top layer. */
static char *clear_way(text path, const char *name) {
    own_folder(parent_of(path, name));
    if (is_stand_in(top_path(path, name), name)) must(!unlink(path), name);
    return path;
}

/* Shares the blocks where the file system can, and keeps holes. */
static bool copy_content(int from, int to, off_t size) {
    if (!ioctl(to, CLONE_FILE, from)) return true;
    for (off_t start = 0, end; start < size; start = end) {
        off_t data = lseek(from, start, SEEK_DATA);
        if (data < 0 && errno == ENXIO) break;
        if (data >= 0) start = data;
        if ((end = lseek(from, start, SEEK_HOLE)) <= start) end = size;
        lseek(to, start, SEEK_SET);
        while (start < end)
            if (sendfile(to, from, &start, end - start) <= 0) return false;
    }
    return !ftruncate(to, size);
}

static long long nanoseconds(struct timespec time) { return time.tv_sec * 1000000000LL + time.tv_nsec; }

/* Fortran opens its inputs for writing. A copy that an earlier run left unchanged is taken from the spares.
   The tracers of several tasks may copy a file at once, so it gets its name only when it is whole, and the first wins. */
static void copy_file(const struct place *place, const char *source, const char *copy, bool with_content) {
    text key, spare, draft;
    struct stat status = place->status, named;
    join(key, "%lx-%lx-%llx-%llx", (long)status.st_dev, (long)status.st_ino, (long long)status.st_size,
         nanoseconds(status.st_ctim));
    join(draft, "%s/copy-%s", view.scratch, own_name(spare));
    unlink(draft);
    if (!with_content || rename(join(spare, "%s/%s", view.spares, key), draft)) {
        int to = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600), from = with_content ? open(source, O_RDONLY) : -1;
        bool copied = to >= 0 && (!with_content || (from >= 0 && copy_content(from, to, status.st_size)));
        if (!copied && to >= 0) ftruncate(to, 0); /* makes room for the log */
        must(copied, place->name);
        fchmod(to, status.st_mode & 0777);
        if (with_content) futimens(to, (struct timespec[]){status.st_atim, status.st_mtim}), close(from);
        must(!close(to), place->name);
    }
    must(!stat(draft, &status), place->name);
    bool is_first = !link(draft, copy);
    must(is_first || errno == EEXIST, place->name);
    unlink(draft);
    if (is_first && with_content && !stat(copy, &named))
        note('c', "%s %lld %lld %lld %s", key, (long long)status.st_size, nanoseconds(status.st_mtim),
             nanoseconds(named.st_ctim), place->name);
}

/* Makes an existing file one that may be changed. */
void own(struct place *place, bool with_content) {
    text source, copy, target;
    mode_t mode = place->status.st_mode;
    if (place->layer == TOP || is_direct(place->name)) return;
    path_of(source, place);
    if (S_ISDIR(mode))
        own_folder(place->name);
    else if (S_ISREG(mode))
        copy_file(place, source, clear_way(copy, place->name), with_content);
    else if (S_ISLNK(mode))
        must(read_link(source, target) && (!symlink(target, clear_way(copy, place->name)) || errno == EEXIST),
             place->name);
    else
        must(!mknod(clear_way(copy, place->name), mode, place->status.st_rdev) || errno == EEXIST, place->name);
    place->layer = TOP, place->straight = false;
}

static void own_tree(struct place *place) {
    if (place->layer == TOP || is_direct(place->name)) return;
    struct names names = names_in(place, MISSING);
    struct place *entry = malloc(sizeof *entry);
    for (size_t n = 0; n < names.count; n++) {
        must(!(errno = look_inside(entry, place, names.items[n])), entry->name);
        if (entry->layer != MISSING) own_tree(entry);
    }
    free(entry);
    free_names(names);
    own(place, true);
}

/* A program may do in the view only what it could do outside, but a project may be built where it cannot be written. */
static int may_change_parent(const struct place *place) {
    text parent, path;
    if (!*place->name) return EBUSY;
    if (is_under(place->name, view.folder)) return 0;
    int lowest = 31 - __builtin_clz(place->beside);
    join(path, "%s%s/", view.layers[lowest], parent_of(parent, place->name));
    return access(path, W_OK | X_OK) ? errno : 0;
}

/* Prepares for a missing file to be made. */
int make_room(struct place *place) {
    text path;
    if (place->layer != MISSING) return EEXIST;
    if (is_direct(place->name)) return place->layer = view.real, 0;
    int error = may_change_parent(place);
    if (error) return error;
    clear_way(path, place->name);
    place->layer = TOP, place->straight = false;
    return 0;
}

static void hide_below(const struct place *place) {
    text marker, folder;
    struct place below = *place;
    if (is_direct(place->name) || look_up(&below, place->beside & ~(1u << TOP)) || below.layer == MISSING) return;
    clear_way(folder, place->name);
    mkdir(parent_of(folder, marker_of(marker, TOP, place->name)), 0700);
    int file = open(marker, O_WRONLY | O_CREAT, 0600);
    must(file >= 0, place->name);
    close(file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    return remove(path);
}

/* Why a file, or with `folder` a folder, cannot be removed or replaced. */
static int obstacle(const struct place *place, bool folder) {
    if (place->layer == MISSING) return ENOENT;
    if (folder != S_ISDIR(place->status.st_mode)) return folder ? ENOTDIR : EISDIR;
    if (place->dots) return EINVAL;
    struct names names = names_in(place, MISSING);
    free_names(names);
    return names.count ? ENOTEMPTY : may_change_parent(place);
}

/* Once a file is gone, nothing would show that writes have failed for lack of the space that it took. */
static void note_if_full(void) {
    struct statvfs disk;
    if (!statvfs(view.scratch, &disk) && disk.f_blocks && disk.f_bavail * disk.f_frsize < 1 << 20) note('f', "");
}

int remove_place(struct place *place, bool folder) {
    text path;
    int error = obstacle(place, folder);
    if (error) return error;
    note_if_full();
    if (is_direct(place->name)) return remove(place->name) ? errno : 0;
    hide_below(place);
    /* A folder that looks empty may hold markers. */
    if (place->layer == TOP || place->layers & 1u << TOP)
        must(!nftw(top_path(path, place->name), remove_entry, 4, FTW_DEPTH | FTW_PHYS), place->name);
    return 0;
}

int rename_place(struct place *from, struct place *to, unsigned flags) {
    text source, target;
    bool exists = to->layer != MISSING, folder = S_ISDIR(from->status.st_mode);
    int error;
    if (flags > EXCHANGE) return EINVAL;
    if (from->layer == MISSING || (flags == EXCHANGE && !exists)) return ENOENT;
    if (from->dots || to->dots) return EBUSY;
    if (flags == NO_REPLACE && exists) return EEXIST;
    if (to->slash && !folder) return ENOTDIR;
    if (!strcmp(from->name, to->name)) return 0;
    if (is_under(to->name, from->name)) return EINVAL;
    if ((error = may_change_parent(from)) || (error = may_change_parent(to))) return error;
    if (exists && flags != EXCHANGE && (error = obstacle(to, folder))) return error;

    note_if_full();
    own_tree(from);
    if (flags == EXCHANGE) {
        own_tree(to);
    } else {
        if (exists && folder) remove_place(to, true);
        to->layer = MISSING;
        make_room(to);
    }
    path_of(source, from), path_of(target, to);
    if (flags == EXCHANGE ? syscall(SYS_renameat2, AT_FDCWD, source, AT_FDCWD, target, flags) : rename(source, target))
        return errno;
    hide_below(from);
    hide_below(to);
    return 0;
}
