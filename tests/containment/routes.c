/* Performs the operations on its standard input, one a line, and prints how each went and what it saw. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static int put(int file, const char *words) {
    return file < 0 || write(file, words, strlen(words)) < 0 ? -1 : close(file);
}

static int show(const char *path, int deep) {
    char data[4096] = "", inner[4096];
    struct stat status;
    struct dirent **entries;
    if (lstat(path, &status)) return -1;
    if (S_ISLNK(status.st_mode)) readlink(path, data, sizeof data - 1);
    if (S_ISREG(status.st_mode)) {
        int file = open(path, O_RDONLY);
        read(file, data, sizeof data - 1), close(file);
    }
    printf("  %s %o %s\n", path, S_ISDIR(status.st_mode) ? S_IFDIR : status.st_mode, data);
    int count = deep && S_ISDIR(status.st_mode) ? scandir(path, &entries, NULL, alphasort) : 0;
    for (int n = 0; n < count; n++)
        if (entries[n]->d_name[0] != '.' || strlen(entries[n]->d_name) > 2) {
            snprintf(inner, sizeof inner, "%s/%s", path, entries[n]->d_name);
            printf("  type %d", entries[n]->d_type);
            show(inner, deep);
        }
    return 0;
}

static void *append(void *path) { return (void *)(long)(put(open(path, O_WRONLY | O_APPEND), "+thread") ? errno : 0); }

static int perform(const char *what, char *a, char *b) {
#define IS(name) (!strcmp(what, name))
    char text[8192];
    int status;
    if IS("write") return put(creat(a, 0644), "written");
    if IS("append") return put(open(a, O_WRONLY | O_APPEND | O_CREAT, 0644), "+more");
    if IS("exclusive") return put(open(a, O_WRONLY | O_CREAT | O_EXCL, 0644), "new");
    if IS("stream") {
        FILE *stream = fopen(a, "r+");
        return stream ? fputs("S", stream), fclose(stream) : -1;
    }
    if IS("truncate") return truncate(a, 3);
    if IS("unlink") return unlink(a);
    if IS("rmdir") return rmdir(a);
    if IS("mkdir") return mkdir(a, 0755);
    if IS("rename") return rename(a, b);
    if IS("exchange") return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE);
    if IS("link") return link(a, b);
    if IS("symlink") return symlink(b, a);
    if IS("chmod") return chmod(a, 0750);
    if IS("chown") return chown(a, getuid(), getgid());
    if IS("touch") return utimensat(AT_FDCWD, a, NULL, 0);
    if IS("xattr") return access(a, F_OK) ? -1 : (setxattr(a, "user.mark", "x", 1, 0), 0);
    if IS("chdir") return chdir(a) ? -1 : puts(getcwd(text, sizeof text));
    if IS("show") return show(a, 0);
    if IS("tree") return show(a, 1);
    if IS("socket") {
        struct sockaddr_un address = {AF_UNIX};
        int server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
        snprintf(address.sun_path, sizeof address.sun_path, "%s", a);
        if (bind(server, (void *)&address, sizeof address) || listen(server, 1)) return -1;
        return connect(client, (void *)&address, sizeof address) ? -1 : unlink(a);
    }
    if IS("thread") {
        pthread_t thread;
        void *error;
        pthread_create(&thread, NULL, append, a), pthread_join(thread, &error);
        return (errno = (int)(long)error) ? -1 : 0;
    }
    if IS("child") {
        snprintf(text, sizeof text, "exec 2>/dev/null; echo child >> '%s'", a);
        if (!fork()) execle("/bin/sh", "sh", "-c", text, NULL, (char *[]){NULL});
        return wait(&status), errno = EIO, status ? -1 : 0;
    }
    int file = open(a, IS("mmap") ? O_RDWR : O_RDONLY);
    if (file < 0) return -1;
    if IS("fchmod") return fchmod(file, 0700);
    if IS("futimens") return futimens(file, NULL);
    if IS("fchdir") return fchdir(file);
    if IS("openat") return put(openat(file, b, O_WRONLY | O_CREAT | O_TRUNC, 0644), "at");
    if IS("unlinkat") return unlinkat(file, b, 0);
    if IS("renameat") return renameat(file, b, file, "new");
    if IS("reopen") return sprintf(text, "/dev/fd/%d", file), put(open(text, O_WRONLY | O_APPEND), "+again");
    if IS("mmap") {
        char *data = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, file, 0);
        return data == MAP_FAILED ? -1 : (*data = 'M', munmap(data, 1));
    }
    abort();
}

int main(void) {
    char what[20], a[2000], b[2000];
    while (scanf("%19s %1999s %1999s", what, a, b) == 3) {
        int failed = perform(what, a, b) < 0;
        printf("%s %s %s: %s\n", what, a, b, failed ? "failed" : "done");
        fflush(stdout);
        closefrom(3);
    }
}
