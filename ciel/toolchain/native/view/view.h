/* Runs a command in a copy-on-write view of the whole file system. sandbox.py describes the idea and the layers.

   A *name* is a path as the program knows it: absolute, with no link, "." or ".." in it, and "" for the root.
   A *path* is where a file really is: the folder of a layer, followed by a name. Functions that can fail return 0 or
   the errno that the program gets. What Ciel itself cannot do ends the run, through stop(). */
#pragma once
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/user.h>
#include <unistd.h>

/* In a layer, FOLDER/GONE/NAME hides FOLDER/NAME in the layers below. */
#define GONE ".ciel-gone"
enum { TOP = 0, MISSING = -1, MOST_LAYERS = 8, LONGEST = 3 * PATH_MAX };
typedef char text[LONGEST];

extern struct view {
    const char *layers[MOST_LAYERS]; /* the top one, which takes all writes, first */
    int real;                        /* the index of the last, "" */
    const char *scratch, *spares, *folder;
    bool for_build; /* Ciel works in the top layer meanwhile, so the program is shown that layer's paths */
    enum { ALL_CALLS, OPENS_AND_CHANGES, CHANGES } watched;
    bool has_launched; /* srun */
    int log;
    const char *program, *log_path; /* this tracer, and the log of the first one in this view */
    const char *step;               /* the launcher's own folder for a task, or NULL */
} view;

struct place {
    text name;
    int layer;           /* that has the file, or MISSING. A folder counts as that of the lowest layer with it. */
    unsigned layers;     /* a bit for each layer that has a part of this folder */
    unsigned beside;     /* the same for the folder that holds it */
    struct stat status;  /* unless it is missing */
    bool straight;       /* the kernel would come to the same file by itself */
    bool slash, dots;    /* the path ended in "/"; in "." or ".." */
};

enum ending { KEEP_LINK, FOLLOW_TO_READ, FOLLOW_TO_WRITE };

/* layers.c */
void note(char kind, const char *format, ...);
_Noreturn void stop(const char *format, ...);
char *join(text result, const char *format, ...);
char *own_name(text result);
bool is_under(const char *path, const char *folder);
bool is_direct(const char *name);
bool is_stand_in(const char *path, const char *name);
const char *name_of(const char *path);
char *path_of(text result, const struct place *place);
char *marker_of(text result, int layer, const char *name);
bool read_link(const char *path, text target);
int look_up(struct place *place, unsigned beside);
int look_inside(struct place *entry, const struct place *folder, const char *leaf);
int resolve(struct place *place, pid_t thread, int folder, const char *path, enum ending ending);

/* changes.c */
void own_folder(const char *name);
void own(struct place *place, bool with_content);
int make_room(struct place *place);
int remove_place(struct place *place, bool folder);
int rename_place(struct place *from, struct place *to, unsigned flags);

/* listing.c */
struct names {
    char **items;
    size_t count;
};
struct names names_in(const struct place *folder, int except_layer);
void free_names(struct names names);

/* A system call at which a thread has stopped. */
struct call {
    pid_t thread;
    const struct kind *kind;
    int abi, memory;
    unsigned long args[6], stack;
    enum { UNTOUCHED, REWRITTEN, ANSWERED, LISTING } treatment;
    long answer;
    struct user_regs_struct registers;
    bool entered;
    struct call *next;
};
enum { X86_64, I386, AARCH64, ABIS };

bool needs_merging(struct call *call);
long merge_listing(struct call *call, long size);

/* calls.c. `folder`, `path` and `flags` are the positions of those arguments, or NONE. */
struct kind {
    const char *name;
    short numbers[ABIS];
    void (*treat)(struct call *);
    signed char folder, path, flags;
    bool follows;
};
enum { NONE = -1, NEWEST_CALL = 471 };
extern const struct kind kinds[];
extern const int kind_count;
bool only_reads(const struct kind *kind);
bool opens(const struct kind *kind);

/* launchers.c. Refuses a launcher, or changes its arguments so that its tasks are in the view. */
void prepare_launcher(struct call *call, const char *path, const struct place *place);
const char *folder_of_step(void);

/* tracer.c */
size_t peek(struct call *call, unsigned long address, void *data, size_t size);
bool poke(struct call *call, unsigned long address, const void *data, size_t size);
unsigned long push(struct call *call, const void *data, size_t size);
