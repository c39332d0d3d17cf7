/* Preloaded into every process of a build. Before a compiler's main() starts, its command goes to Ciel, which does the
   work in its place. Acting in the new process, not at exec(), catches every way of starting one.

   CIEL_CAPTURE names a folder that holds Ciel's socket, and the file "busy" while compilations run in the background.
   Other processes report only then, so that Ciel can hold them until the objects exist. CIEL_TOOLS is ":gcc:g++:...". */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static char folder[sizeof((struct sockaddr_un *)0)->sun_path - sizeof "/socket"];
static pid_t make_process;

static void fail(const char *tool) {
    dprintf(2, "ciel: %s was started outside the build, where Ciel cannot configure it; "
               "build everything in --build, and let --run only run the program\n", tool);
    _exit(125);
}

/* "x86_64-linux-gnu-gcc-12" is "gcc", and "flang-new" is "flang". */
static int is_tool(const char *name, const char *tools) {
    char word[NAME_MAX + 3];
    size_t end = strlen(name), start;
    for (start = end; start && strchr("0123456789.", name[start - 1]);) start--;
    if (start && start < end && name[start - 1] == '-') end = start - 1;
    if (end > 4 && !strncmp(name + end - 4, "-new", 4)) end -= 4;
    for (start = end; start && name[start - 1] != '-';) start--;
    snprintf(word, sizeof word, ":%.*s:", (int)(end - start), name + start);
    return strstr(tools, word) != NULL;
}

static int is_busy(void) {
    char path[sizeof folder + sizeof "/busy"];
    snprintf(path, sizeof path, "%s/busy", folder);
    return access(path, F_OK) == 0;
}

/* Sends words that end in NUL. Returns the reply, whose first byte says what to do, or NULL. */
static char *ask(const char *kind, const char *path, int argc, char **argv, size_t *size) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char cwd[PATH_MAX], block[4096], *reply = NULL;
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", folder);
    if (connect(server, (struct sockaddr *)&address, sizeof address)) {
        close(server);
        return NULL;
    }
    FILE *out = fdopen(dup(server), "w"), *in = open_memstream(&reply, size);
    if (!out || !in) fail(path);
    fprintf(out, "%s%c%d%c%s%c", kind, 0, (int)getppid(), 0, getcwd(cwd, sizeof cwd) ? cwd : "/", 0);
    fprintf(out, "%s%c%d%c", path, 0, argc, 0);
    for (int n = 0; n < argc; n++) fprintf(out, "%s%c", argv[n], 0);
    for (char **variable = environ; *variable; variable++)
        if (strstr(*variable, "PATH=")) fprintf(out, "%s%c", *variable, 0);
    fclose(out);
    shutdown(server, SHUT_WR);
    for (ssize_t got; (got = read(server, block, sizeof block)) > 0 || (got < 0 && errno == EINTR);)
        if (got > 0) fwrite(block, 1, (size_t)got, in);
    fclose(in);
    close(server);
    return *size ? reply : NULL;
}

static void become(char *words, size_t size) {
    char **argv = calloc(size + 1, sizeof *argv), **next = argv;
    for (char *word = words; argv && word < words + size; word += strlen(word) + 1) *next++ = word;
    if (argv) execvp(argv[0], argv);
    perror(words);
    _exit(127);
}

__attribute__((constructor)) static void enter(int argc, char **argv) {
    const char *place = getenv("CIEL_CAPTURE"), *tools = getenv("CIEL_TOOLS");
    const char *path = (const char *)getauxval(AT_EXECFN);
    if (!place || !tools || !path || argc < 1) return;
    int saved = errno, script = 0;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    snprintf(folder, sizeof folder, "%s", place);
    if (!strcmp(name, "make") || !strcmp(name, "gmake")) make_process = getpid();

    /* A script's interpreter gets its path as the first or second argument. Scripts are left to reach the compiler
       that they wrap, except hipcc, which would bury the project's flags under its own. */
    for (int n = 1; n < argc && n <= 2; n++)
        if (!strcmp(argv[n], path)) script = n;
    int tool = is_tool(name, tools) && (!script || !strcmp(name, "hipcc"));
    if (tool || is_busy()) {
        size_t size = 0;
        int skipped = tool ? script : 0;
        char *reply = ask(tool ? "tool" : "other", path, argc - skipped, argv + skipped, &size);
        if (tool && !reply) fail(name);
        if (reply && reply[0] == 'x') { /* exit: a status, then text for standard error */
            fwrite(reply + 2, 1, size - 2, stderr);
            _exit(reply[1]);
        }
        if (reply && reply[0] != 'w') unsetenv("CIEL_CAPTURE"); /* all but "go on, watched" */
        if (reply && reply[0] == 'b') become(reply + 1, size - 1);
        free(reply);
    }
    errno = saved;
}

/* Whoever started make expects its objects to exist once it has ended. */
__attribute__((destructor)) static void leave(void) {
    size_t size = 0;
    if (make_process == getpid() && is_busy()) free(ask("other", "", 0, NULL, &size));
}
