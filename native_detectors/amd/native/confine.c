/* confine PATH... -- COMMAND...: runs a command that can change files only under these paths.
 *
 * It uses no ptrace, so the command may be a debugger. Landlock denies the writes. It does not cover a file's mode,
 * owner, times or attributes, so a seccomp filter makes the calls that set those succeed and do nothing.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef __x86_64__
#error "the AMD back end needs an x86-64 host"
#endif

/* The installed headers may be older than the kernel. */
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446 };
enum { FCHMODAT2 = 452, SETXATTRAT = 463, REMOVEXATTRAT = 466 };
enum { ASK_VERSION = 1, PATH_BENEATH = 1, FIRST_VERSION_WITH_TRUNCATE = 3 };
enum { WRITE_FILE = 1 << 1, REMOVE_MAKE_AND_MOVE = 0x3ff << 4, TRUNCATE = 1 << 14 };
struct __attribute__((packed)) rule {
    uint64_t allowed;
    int32_t descriptor;
};

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s: %s\n", what, strerror(errno));
    exit(125);
}

static void deny_writes_outside(char **paths) {
    long version = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
    if (version >= 0) errno = ENOTSUP;
    require(version >= FIRST_VERSION_WITH_TRUNCATE, "Landlock 3");
    uint64_t changes = WRITE_FILE | REMOVE_MAKE_AND_MOVE | TRUNCATE;
    int rules = syscall(CREATE_RULESET, &changes, sizeof changes, 0);
    require(rules >= 0, "Landlock");
    for (; *paths; paths++) {
        struct stat status;
        int place = open(*paths, O_PATH);
        if (place < 0) continue;
        require(!fstat(place, &status), *paths);
        struct rule rule = {S_ISDIR(status.st_mode) ? changes : WRITE_FILE | TRUNCATE, place};
        require(!syscall(ADD_RULE, rules, PATH_BENEATH, &rule, 0), *paths);
        close(place);
    }
    require(!syscall(RESTRICT_SELF, rules, 0), "Landlock");
    close(rules);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IGNORE(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO)

static void ignore_changes_of_metadata(void) {
    struct sock_filter steps[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL), /* a 32-bit program numbers its calls otherwise */
        LOAD(nr),
        IGNORE(SYS_chmod), IGNORE(SYS_fchmod), IGNORE(SYS_fchmodat), IGNORE(FCHMODAT2),
        IGNORE(SYS_chown), IGNORE(SYS_fchown), IGNORE(SYS_lchown), IGNORE(SYS_fchownat),
        IGNORE(SYS_utime), IGNORE(SYS_utimes), IGNORE(SYS_futimesat), IGNORE(SYS_utimensat),
        IGNORE(SYS_setxattr), IGNORE(SYS_lsetxattr), IGNORE(SYS_fsetxattr), IGNORE(SETXATTRAT),
        IGNORE(SYS_removexattr), IGNORE(SYS_lremovexattr), IGNORE(SYS_fremovexattr), IGNORE(REMOVEXATTRAT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    require(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "seccomp");
}

int main(int count, char **words) {
    int end = 1;
    while (end < count && strcmp(words[end], "--")) end++;
    if (end + 1 >= count) return 2;
    words[end] = NULL;
    require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs");
    deny_writes_outside(words + 1);
    ignore_changes_of_metadata();
    execvp(words[end + 1], words + end + 1);
    require(0, words[end + 1]);
}
