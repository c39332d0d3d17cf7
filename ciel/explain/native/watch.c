/* Captures on the host, into the file that CIEL_WATCH names. Of a long run it keeps the first evaluations, the first
 * exceptional ones, the first at which a test changes its answer or a result is zero, and a sample of the rest. */
typedef unsigned long long ciel_u;
#define CIEL_WATCH_RUNTIME
#include "watch.h"

/* Declared here because reading the system's headers would take as long as compiling the rest. */
char *getenv(const char *);
int open(const char *, int, ...), close(int), sprintf(char *, const char *, ...), *__errno_location(void);
long write(int, const void *, unsigned long);
enum { APPEND_ONLY = 02001 };

enum { GROUPS = 32, FIRST = 1024, EXCEPTIONAL = 256, TURNS = 256, SAMPLES = 512, STRIDE = 509 };

struct group { ciel_u low[16], high[16], previous; unsigned char tag[16]; };
static __thread struct group groups[GROUPS];
static unsigned long counts[GROUPS][3];

/* How the processor flushes and rounds just now. */
static int mode(void)
{
    volatile float smallest = __FLT_MIN__, half = smallest * 0.5f;
    volatile float little = 0x1p-40f, above = 1 + little, below = -1 - little, inside = 1 - little;
    int rounding = above > 1 ? CIEL_MODE_RISES : below < -1 ? CIEL_MODE_FALLS : inside < 1 ? CIEL_MODE_SHRINKS : 0;
    return rounding | (half == 0 ? CIEL_MODE_FLUSHES : 0);
}

static int is_among_first(unsigned long *count, unsigned long most)
{
    return *count < most && __atomic_fetch_add(count, 1, __ATOMIC_RELAXED) < most;
}

static int is_wanted(struct group *g, int last, unsigned long *count)
{
    int i, exceptional = 0, kind = g->tag[last] & 7;
    int turns = kind == CIEL_IS_I ? g->low[last] != g->previous : !(g->low[last] << (kind == CIEL_IS_F ? 33 : 1));
    unsigned long number = count[0] < (unsigned long)SAMPLES * STRIDE ? __atomic_fetch_add(count, 1, __ATOMIC_RELAXED) : -1;
    g->previous = g->low[last];
    if (number < FIRST || (number != -1ul && number % STRIDE == 0))
        return 1;
    for (i = 0; i <= last; i++)
        exceptional |= CIEL_IS_EXCEPTIONAL(g->tag[i], g->low[i]);
    return exceptional ? is_among_first(count + 1, EXCEPTIONAL) : turns && is_among_first(count + 2, TURNS);
}

/* The file is not kept open, since the program may close or count descriptors. */
static void write_line(int group, const struct group *g, int last)
{
    const char *path = getenv("CIEL_WATCH");
    char line[640], *end = line;
    ciel_u tags = 0;
    int i, saved = *__errno_location(), file = path ? open(path, APPEND_ONLY) : -1;
    if (file >= 0) {
        for (i = 0; i <= last; i++)
            tags |= (ciel_u)g->tag[i] << 4 * i;
        end += sprintf(end, "@ciel %x %x %llx", group, mode(), tags);
        for (i = 0; i <= last; i++)
            end += sprintf(end, " %llx%016llx", g->high[i], g->low[i]);
        *end++ = '\n';
        write(file, line, end - line);
        close(file);
    }
    *__errno_location() = saved;
}

__attribute__((visibility("hidden"))) int ciel_watch_note(int code, int tag, ciel_u low, ciel_u high)
{
    int group = code / 32, index = code / 2 % 16;
    struct group *g = &groups[group];
    g->low[index] = low;
    g->high[index] = (tag & 7) == CIEL_IS_L ? high & 0xffff : high;
    g->tag[index] = tag;
    if (code % 2 && is_wanted(g, index, counts[group]))
        write_line(group, g, index);
    return 0;
}
