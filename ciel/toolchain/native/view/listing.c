/* Listing a folder that has parts in several layers. The kernel lists the part that the program opened. What is hidden
   is taken out of its answers, and the names that only other layers have follow at the end. */
#include "view.h"

/* Where a process is among those other names. They are fixed when it starts, as a small folder's are. */
static struct cursor {
    int process, descriptor;
    char *folder;
    struct names names;
    size_t done;
    struct cursor *next;
} *cursors;

static bool is_dots(const char *leaf) { return !strcmp(leaf, ".") || !strcmp(leaf, ".."); }

/* Ciel's scratch folder is not listed, or a program that clears TMPDIR would remove it. */
static bool is_listed(struct place *entry, const struct place *folder, const char *leaf) {
    if (!strcmp(leaf, GONE)) return false;
    if (look_inside(entry, folder, leaf)) return entry->status.st_mode = 0, true;
    return entry->layer != MISSING && strcmp(entry->name, view.scratch);
}

static int by_name(const void *one, const void *other) { return strcmp(*(char **)one, *(char **)other); }

/* Sorted, and without those that `except_layer` has a file for. Empty for what is no folder. */
struct names names_in(const struct place *folder, int except_layer) {
    struct names names = {0};
    struct place entry;
    struct stat status;
    text path;
    for (int layer = TOP; layer <= view.real; layer++) {
        if (layer == except_layer || !(folder->layers >> layer & 1)) continue;
        DIR *stream = opendir(join(path, "%s%s/", view.layers[layer], folder->name));
        for (struct dirent *item; stream && (item = readdir(stream));) {
            if (is_dots(item->d_name)) continue;
            if (except_layer != MISSING &&
                !lstat(join(path, "%s%s/%s", view.layers[except_layer], folder->name, item->d_name), &status))
                continue;
            if (!is_listed(&entry, folder, item->d_name) || (entry.layer != layer && entry.layer != MISSING)) continue;
            if (!(names.count & (names.count - 1)))
                names.items = realloc(names.items, (2 * names.count + 1) * sizeof *names.items);
            names.items[names.count++] = strdup(item->d_name);
        }
        if (stream) closedir(stream);
    }
    if (names.count) qsort(names.items, names.count, sizeof *names.items, by_name);
    return names;
}

void free_names(struct names names) {
    for (size_t n = 0; n < names.count; n++) free(names.items[n]);
    free(names.items);
}

static bool find_folder(struct call *call, struct place *folder) {
    return !resolve(folder, call->thread, (int)call->args[0], ".", FOLLOW_TO_READ) && folder->layer != MISSING;
}

bool needs_merging(struct call *call) {
    struct place folder;
    if (!find_folder(call, &folder) || is_direct(folder.name)) return false;
    if (!view.for_build) note('l', "%s", folder.name);
    return folder.layers != 1u << view.real || is_under(view.scratch, folder.name);
}

static int process_of(pid_t thread) {
    text line;
    int process = thread;
    FILE *status = fopen(join(line, "/proc/%d/status", thread), "r");
    while (status && fgets(line, sizeof line, status) && sscanf(line, "Tgid: %d", &process) != 1) continue;
    if (status) fclose(status);
    return process;
}

static struct cursor *cursor_of(struct call *call) {
    int process = process_of(call->thread), descriptor = (int)call->args[0];
    for (struct cursor *cursor = cursors; cursor; cursor = cursor->next)
        if (cursor->process == process && cursor->descriptor == descriptor) return cursor;
    struct cursor *cursor = malloc(sizeof *cursor);
    *cursor = (struct cursor){process, descriptor, .next = cursors};
    return cursors = cursor;
}

static void end_cursor(struct cursor *cursor) {
    struct cursor **link = &cursors;
    while (*link != cursor) link = &(*link)->next;
    *link = cursor->next;
    free_names(cursor->names), free(cursor->folder), free(cursor);
}

/* A record is an inode and an offset of one word each, its own length, and a name. See getdents(2). */
struct layout {
    size_t word, name;
    bool type_first;
};

static size_t record_length(struct layout layout, const char *leaf) {
    return (2 * layout.word + 2 + strlen(leaf) + 2 + layout.word - 1) / layout.word * layout.word;
}

static size_t put_record(char *record, struct layout layout, const char *leaf, const struct stat *status, long offset) {
    uint16_t length = (uint16_t)record_length(layout, leaf);
    uint64_t inode = status->st_ino ? status->st_ino : 1, position = (uint64_t)offset;
    memset(record, 0, length);
    memcpy(record, &inode, layout.word);
    memcpy(record + layout.word, &position, layout.word);
    memcpy(record + 2 * layout.word, &length, 2);
    strcpy(record + layout.name, leaf);
    record[layout.type_first ? layout.name - 1 : length - 1u] = IFTODT(status->st_mode);
    return length;
}

/* Replaces the `size` bytes that the kernel has just listed. Returns the new size. */
long merge_listing(struct call *call, long size) {
    struct place folder, entry = {0};
    if (size < 0 || !find_folder(call, &folder)) return size;
    bool modern = !strcmp(call->kind->name, "getdents64");
    size_t word = call->abi == I386 && !modern ? 4 : 8, room = (unsigned)call->args[2], used = 0;
    struct layout layout = {word, 2 * word + 2 + modern, modern};
    struct cursor *cursor = cursor_of(call);
    char *given = malloc(size + 1), *merged = malloc(room);
    size = (long)peek(call, call->args[1], given, size);

    long offset = 0;
    for (uint16_t length, *record = (uint16_t *)given; (char *)record < given + size; record += length / 2) {
        const char *leaf = (char *)record + layout.name;
        length = record[word];
        memcpy(&offset, (char *)record + word, word);
        if (!strcmp(leaf, ".")) { /* once in each pass over the folder */
            free_names(cursor->names), free(cursor->folder);
            cursor->names = names_in(&folder, folder.layer), cursor->folder = strdup(folder.name), cursor->done = 0;
        }
        if (is_dots(leaf))
            memcpy(merged + used, record, length), used += length;
        else if (is_listed(&entry, &folder, leaf))
            used += put_record(merged + used, layout, leaf, &entry.status, offset);
    }
    if (size && !used) used = put_record(merged, layout, ".", &folder.status, offset); /* nothing would mean the end */
    if (!size && cursor->folder && !strcmp(cursor->folder, folder.name))
        for (; cursor->done < cursor->names.count; cursor->done++) {
            const char *leaf = cursor->names.items[cursor->done];
            if (used + record_length(layout, leaf) > room) break;
            if (is_listed(&entry, &folder, leaf))
                used += put_record(merged + used, layout, leaf, &entry.status, INT_MAX);
        }
    if (!used) end_cursor(cursor);
    long result = poke(call, call->args[1], merged, used) ? (long)used : -EFAULT;
    free(given), free(merged);
    return result;
}
