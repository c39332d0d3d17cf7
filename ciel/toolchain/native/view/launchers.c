/* Launchers have a daemon start the program, where this tracer cannot follow. So `srun -n 4 ./app` is executed as
   `srun -n 4 -- view task ... ./app`: each task is a tracer with the same layers, which then starts the program. A node
   that cannot see the scratch folder cannot start that tracer, and so runs nothing. */
#include "view.h"

/* Each list starts and ends with a space. */
static const char REFUSED[] = " sbatch qsub qrsh bsub blaunch jsrun lrun aprun flux ssh rsh docker ";
/* With these, Slurm's daemon writes a file or starts a command that is not the task. */
static const char *const ESCAPING[] = {"output", "error", "multi-prog", "task-prolog", "task-epilog",
                                       "bcast",  "bb",    "bbf",        "container",   NULL};
static const char ESCAPING_VARIABLES[] = " SLURM_STDOUTMODE SLURM_STDERRMODE SLURM_STDINMODE SLURM_TASK_PROLOG "
                                         "SLURM_TASK_EPILOG SLURM_BCAST SLURM_BURST_BUFFER SRUN_CONTAINER SRUN_OUTPUT "
                                         "SRUN_ERROR SRUN_INPUT ";
/* Those whose value may be the next word. To lack one is safe: its value is then taken for the task's command, and
   the task fails. To have one too many is not. */
static const char SHORT_WITH_VALUE[] = "AbBcCdDeFGiJLmMnNopqrStTwWx", SHORT_WITH_ATTACHED_VALUE[] = "IkK";
static const char LONG_WITH_VALUE[] =
    " account begin chdir clusters comment constraint core-spec cores-per-socket cpu-bind cpu-freq cpus-per-gpu "
    "cpus-per-task dependency distribution epilog exclude export extra-node-info gpu-bind gpu-freq gpus gpus-per-node "
    "gpus-per-socket gpus-per-task gres gres-flags het-group hint input job-name jobid licenses mem mem-bind "
    "mem-per-cpu mem-per-gpu mpi network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node "
    "ntasks-per-socket partition prolog qos relative reservation sockets-per-node threads threads-per-core time "
    "time-min tmp wait ";
enum { MOST_WORDS = 1 << 16 };

static bool is_among(const char *list, const char *word, size_t length) {
    text spaced;
    return length < NAME_MAX && strstr(list, join(spaced, " %.*s ", (int)length, word));
}

static const char *leaf_of(const char *path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }

/* An array of pointers in the thread's memory, such as argv. */
struct words {
    unsigned long *at;
    size_t count;
};

static void append(struct words *words, unsigned long address) {
    if (words->count == MOST_WORDS) stop("it gives srun too many arguments or variables");
    if (!words->at) words->at = calloc(MOST_WORDS + 1, sizeof *words->at);
    words->at[words->count++] = address;
}

static void append_text(struct call *call, struct words *words, const char *word) {
    append(words, push(call, word, strlen(word) + 1));
}

static struct words read_words(struct call *call, unsigned long array) {
    struct words words = {0};
    for (unsigned long address; array && peek(call, array + 8 * words.count, &address, 8) == 8 && address;)
        append(&words, address);
    return words;
}

static unsigned long push_words(struct call *call, struct words words) {
    unsigned long none = 0, address = push(call, words.at ? words.at : &none, 8 * (words.count + 1));
    free(words.at);
    return address;
}

/* A very long word is cut short. */
static char *read_word(struct call *call, unsigned long address, text word) {
    word[peek(call, address, word, LONGEST - 1)] = 0;
    return word;
}

/* One command of srun's, and the options before it. */
struct step {
    text folder;
    bool has_log_level;
};

static _Noreturn void refuse_option(const char *option) {
    stop("it gives srun %s, with which Slurm would read, write or run something where Ciel cannot keep it from your "
         "files. Leave that out; a shell's < and > are safe", option);
}

static void take_value(struct step *step, const char *option, char letter, const char *value) {
    text spare;
    bool is_a_stream = !strcmp(value, "none") || !strcmp(value, "all") || !value[strspn(value, "0123456789")];
    if (letter == 'o' || letter == 'e' || (letter == 'i' && !is_a_stream)) refuse_option(option);
    if (letter == 'D') strcpy(step->folder, join(spare, "%s/%s", value[0] == '/' ? "" : step->folder, value));
}

/* These two return how many words the option takes up. `next` is the word after it. */
static int take_long(struct step *step, const char *option, const char *next) {
    const char *name = option + 2;
    size_t length = strcspn(name, "=");
    for (const char *const *escaping = ESCAPING; *escaping; escaping++) /* Slurm takes any start of a name for it */
        if (!strncmp(name, *escaping, length) || !strncmp(name, "container", strlen("container"))) refuse_option(option);
    step->has_log_level |= !strncmp(name, "verbose", length) || !strncmp(name, "quiet", length);
    bool takes_next = !name[length] && is_among(LONG_WITH_VALUE, name, length);
    char letter = !strncmp(name, "input", length) ? 'i' : !strncmp(name, "chdir", length) ? 'D' : 0;
    take_value(step, option, letter, name[length] ? name + length + 1 : next);
    return 1 + takes_next;
}

static int take_short(struct step *step, const char *option, const char *next) {
    for (const char *letter = option + 1; *letter && !strchr(SHORT_WITH_ATTACHED_VALUE, *letter); letter++) {
        step->has_log_level |= *letter == 'v' || *letter == 'Q';
        if (!strchr(SHORT_WITH_VALUE, *letter)) continue;
        take_value(step, option, *letter, letter[1] ? letter + 1 : next);
        return letter[1] ? 1 : 2;
    }
    return 1;
}

/* Takes LD_PRELOAD from srun's environment, since it is meant for the program and not for srun or the task's tracer.
   Returns it with Ciel's own variables, which must reach the program whatever --export says. */
static struct words take_variables(struct call *call, bool *has_log_level) {
    text entry;
    int position = call->kind->path + 2;
    struct words given = read_words(call, call->args[position]), kept = {0}, taken = {0};
    for (size_t n = 0; n < given.count; n++) {
        size_t length = strcspn(read_word(call, given.at[n], entry), "=");
        if (is_among(ESCAPING_VARIABLES, entry, length)) refuse_option(entry);
        *has_log_level |= is_among(" SLURM_DEBUG ", entry, length);
        bool is_preload = is_among(" LD_PRELOAD ", entry, length);
        if (is_preload || !strncmp(entry, "CIEL_", strlen("CIEL_"))) append(&taken, given.at[n]);
        if (!is_preload) append(&kept, given.at[n]);
    }
    free(given.at);
    call->args[position] = push_words(call, kept);
    return taken;
}

static void append_tracer(struct call *call, struct words *words, struct step *step, struct words variables) {
    /* Slurm's remarks on waiting would differ from run to run, and the folder may exist only in the view. */
    if (!step->has_log_level) append_text(call, words, "--quiet");
    step->has_log_level = true; /* a second would hide errors too */
    const char *start[] = {"--chdir=/", "--", view.program, "task", view.log_path, view.scratch, view.spares, step->folder};
    for (size_t n = 0; n < sizeof start / sizeof *start; n++) append_text(call, words, start[n]);
    for (int layer = TOP; layer < view.real; layer++) append_text(call, words, view.layers[layer]);
    append_text(call, words, "--");
    for (size_t n = 0; n < variables.count; n++) append(words, variables.at[n]);
    append_text(call, words, "--");
    note('n', "srun");
    view.has_launched = true;
}

static void put_tracer_into_srun(struct call *call) {
    text word, next, here;
    int position = call->kind->path + 1;
    struct words given = read_words(call, call->args[position]), changed = {0};
    struct step step = {0};
    struct words variables = take_variables(call, &step.has_log_level);
    if (!read_link(join(word, "/proc/%d/cwd", call->thread), here)) stop("it starts srun from no folder");
    join(step.folder, "%s/", name_of(here));
    bool in_options = true;
    for (size_t n = 0; n < given.count;) {
        read_word(call, given.at[n], word);
        bool has_next = n + 1 < given.count;
        int taken = 1;
        if (!n || !strcmp(word, ":")) { /* which separates the commands of a heterogeneous step */
            in_options = true;
        } else if (in_options && word[0] == '-' && word[1] && strcmp(word, "--")) {
            const char *value = has_next ? read_word(call, given.at[n + 1], next) : "";
            taken = (word[1] == '-' ? take_long : take_short)(&step, word, value);
        } else if (in_options) {
            in_options = false;
            bool is_marked = !strcmp(word, "--");
            /* A site's srun may be a script that starts the real one. */
            if (!is_marked || (has_next && strcmp(read_word(call, given.at[n + 1], next), view.program))) {
                append_tracer(call, &changed, &step, variables);
                if (is_marked) n++;
            }
        }
        for (; taken && n < given.count; taken--) append(&changed, given.at[n++]);
    }
    free(given.at), free(variables.at);
    call->args[position] = push_words(call, changed);
}

void prepare_launcher(struct call *call, const char *path, const struct place *place) {
    const char *leaf = leaf_of(path);
    bool is_srun = !strcmp(leaf, "srun") || !strcmp(leaf_of(place->name), "srun");
    bool is_pals = !strncmp(leaf, "mpi", strlen("mpi")) && strstr(place->name, "/pals/"); /* HPE's mpiexec */
    bool is_other = !view.for_build && (is_among(REFUSED, leaf, strlen(leaf)) || is_pals); /* git may start ssh */
    if (is_other || (is_srun && call->abi == I386))
        stop("it starts %s, which would run the program where Ciel cannot keep it from your files. Use srun, or start "
             "Ciel on the node or in the container, with a launcher that starts local processes, such as mpirun", path);
    if (is_srun) put_tracer_into_srun(call);
}

/* Slurm makes a folder for each step, named JOB.STEP, in which its daemon and the tasks' MPI library share memory. */
const char *folder_of_step(void) {
    text ending;
    const char *job = getenv("SLURM_JOB_ID"), *step = getenv("SLURM_STEP_ID");
    const char *named[] = {getenv("PMIX_SERVER_TMPDIR"), getenv("PALS_SPOOL_DIR")};
    for (size_t n = 0; job && step && n < sizeof named / sizeof *named; n++) {
        char *folder = named[n] ? realpath(named[n], NULL) : NULL;
        const char *leaf = folder ? leaf_of(folder) : "";
        if (!strncmp(leaf, "pmix.", strlen("pmix."))) leaf += strlen("pmix.");
        if (!strcmp(leaf, join(ending, "%s.%s", job, step))) return folder;
    }
    return NULL;
}
