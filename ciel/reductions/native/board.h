/* The file that all threads and processes of a run share: what each site is to do, what was seen there, and the latest
 * sums that it made. reductions/steering.py writes and reads it. With no file, every site adds as the source says. */

enum { OBSERVED = 1, EXACT = 2, LOOKS = 4, SHOWS = 8, WAITS = 16 };     /* a site's role */
enum { HANDED_OVER = 1, RACED = 2, MERGED = 4, WAITED = 8, MET = 16 };  /* what was seen */
enum { LANES = 64, EDGES = 8192, RING = 4096 };

struct header { uint32_t sites, salt, wait_ms, jitter, threads, unused; };
struct site {
    uint32_t role, seen;
    uint64_t shown;
    uint64_t meeting[2]; /* the terms of the first two threads that added to one accumulator in turn */
};
/* Each thread has its own, unless there are more threads than lanes. */
struct tally { uint64_t terms, sums, of_terms, of_order; };
/* A sum of one site was a term, or the first value, at another. */
struct edge { uint64_t sites, count; };
struct shown { double value; uint64_t serial; struct sum sum; };

static struct header *header;
static struct site *sites;
static struct edge *edges;
static struct tally *tallies;
static struct shown *rings;
static __thread uint32_t own_thread;

static int open_board(void)
{
    const char *path = getenv("CIEL_SUMS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    struct header first;
    if (file < 0) return 0;
    if (read(file, &first, sizeof first) == sizeof first) {
        size_t each = sizeof *sites + LANES * sizeof *tallies + RING * sizeof *rings;
        size_t size = sizeof first + EDGES * sizeof *edges + first.sites * each;
        void *mapped = MAP_FAILED;
        if (lseek(file, 0, SEEK_END) >= (off_t)size) mapped = mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (mapped != MAP_FAILED) {
            header = mapped;
            sites = (struct site *)(header + 1);
            edges = (struct edge *)(sites + first.sites);
            tallies = (struct tally *)(edges + EDGES);
            rings = (struct shown *)(tallies + LANES * first.sites);
        }
    }
    close(file);
    return header != NULL;
}

static uint64_t mixed(uint64_t x)
{
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15ull;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ull;
    return x ^ x >> 32;
}

/* With a jitter, each of the first threads is held up for a moment, so that runs differ in which one comes first. */
static uint32_t thread(void)
{
    if (own_thread) return own_thread;
    own_thread = __atomic_add_fetch(&header->threads, 1, __ATOMIC_RELAXED);
    if (header->jitter && own_thread <= LANES) usleep(mixed((uint64_t)header->jitter << 32 | own_thread) % 3000);
    return own_thread;
}

/* Returns whether it had been seen before. */
static int note(int site, uint32_t what)
{
    if (__atomic_load_n(&sites[site].seen, __ATOMIC_RELAXED) & what) return 1;
    return (__atomic_fetch_or(&sites[site].seen, what, __ATOMIC_RELAXED) & what) != 0;
}

/* Both checksums are sums themselves, so only `of_order` tells in which order the terms came. */
static void count(int site, int starts, double term, double result)
{
    struct tally *tally = &tallies[thread() % LANES * header->sites + site];
    tally->terms++;
    tally->sums += starts;
    if (term == 0) return;
    tally->of_terms += mixed(bits_of(term));
    tally->of_order += mixed(bits_of(result));
}

static void link_sites(int from, int to, uint64_t most)
{
    uint64_t key = (uint64_t)from << 32 | to;
    for (uint64_t slot = mixed(key), tries = 0; from != to && tries < EDGES; slot++, tries++) {
        struct edge *edge = &edges[slot % EDGES];
        uint64_t held = edge->sites;
        if (!held && __atomic_compare_exchange_n(&edge->sites, &held, key, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            held = key;
        if (held != key) continue;
        if (edge->count < most) __atomic_add_fetch(&edge->count, 1, __ATOMIC_RELAXED);
        return;
    }
}

/* Keeps a sum where it can be found by its value alone. `serial` is what an earlier call for the same sum and site
 * returned, or 0. */
static uint64_t show(int site, uint64_t serial, double value, const struct sum *sum)
{
    struct shown *ring = rings + (size_t)site * RING;
    if (!serial || ring[serial % RING].serial != serial)
        serial = __atomic_add_fetch(&sites[site].shown, 1, __ATOMIC_RELAXED);
    ring[serial % RING] = (struct shown){value, serial, *sum};
    return serial;
}

/* The newest of a site's last `depth` sums that has this value, perhaps after a conversion to float. */
static const struct shown *shown_with(int site, double value, uint64_t depth)
{
    const struct shown *ring = rings + (size_t)site * RING;
    for (uint64_t serial = sites[site].shown; serial && depth; serial--, depth--) {
        const struct shown *one = &ring[serial % RING];
        if (one->value == value || (float)one->value == value) return one;
    }
    return NULL;
}
