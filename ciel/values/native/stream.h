/* Carries the good side's values to the bad side while both run, through a file that both map.
 *
 * Each thread of each process has a ring of a fixed size. The good side, the leader, appends records and waits when
 * the ring is full. The follower takes the records of one key in order, and those of different keys in any order. */

enum { LEADER, FOLLOWER };
enum { STREAMS = 128, RING = 4 << 20, CHUNK = 16 << 10, CURSORS = 4096, RANKS = 1000 };
enum { ROOM = 6 * CHUNK };  /* for the largest record, and the padding before it */
enum { NAP_NANOSECONDS = 100000, STALLED_NAPS = 30000 };

typedef uint64_t Word __attribute__((aligned(8)));

/* lockstep.py reads and writes these two. */
typedef struct {
    uint32_t points, equalises, ended[2], parted, stamps, waiting[2];
    uint32_t processes[2][RANKS];
} Header;

typedef struct {
    Word hash, index;
    uint32_t is_given, differing, tainted, stamp, part, letter, rank;
    uint32_t surplus;  /* the calls that the leader made, less the follower's */
    unsigned char good[40], bad[40];
} Mark;

typedef struct {
    Word key;
    uint32_t size, is_used;
    unsigned char data[];
} Record;

/* Where the follower's search for a key goes on. A key is lost if the leader did not send it in time. */
typedef struct {
    Word key, at, is_lost;
} Cursor;

typedef struct {
    Word name, owner[2], closed[2], apart[3];
    Word head, apart_too[7];
    Word tail, newest, apart_again[6];
    Cursor cursors[CURSORS];
    unsigned char ring[RING];
} Stream;

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_ACQ_REL)

static Header *header;
static Mark *marks;
static Stream *streams;
static int side;
static Word process;
static __thread Word lineage;  /* the same for a thread and its twin on the other side; 0 if it has none */
static __thread Stream *own;

static Word mix(Word seed, Word value)
{
    Word word = (seed ^ (seed >> 31)) * 0x9e3779b97f4a7c15u + value;
    word = (word ^ (word >> 29)) * 0xbf58476d1ce4e5b9u;
    return (word ^ (word >> 32)) | 1;
}

static void close_streams(void)
{
    for (int n = 0; header && n < STREAMS; n++)
        if (streams[n].owner[side] == process)
            STORE(streams[n].closed[side], 1);
}

static void forget_streams(void) { header = 0; }

static Word rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (unsigned n = 0; n < sizeof names / sizeof *names; n++)
        if (getenv(names[n]))
            return strtoul(getenv(names[n]), 0, 10);
    return 0;
}

/* Before the program's own constructors, which may have taps. */
__attribute__((constructor(101))) static void open_streams(void)
{
    const char *leads = getenv("CIEL_LEADS"), *path = leads ? leads : getenv("CIEL_FOLLOWS");
    int saved = errno, file = path ? open(path, O_RDWR) : -1;
    size_t size = file < 0 ? 0 : lseek(file, 0, SEEK_END);
    char *mapped = size ? mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    if (file >= 0)
        close(file);
    errno = saved;
    if (mapped == MAP_FAILED)
        return;
    header = (Header *)mapped;
    marks = (Mark *)(header + 1);
    streams = (Stream *)(marks + header->points);
    side = leads ? LEADER : FOLLOWER;
    process = mix(rank(), ADD(header->processes[side][rank() % RANKS], 1));
    lineage = 1;
    pthread_atfork(0, 0, forget_streams);
    atexit(close_streams);
}

static Stream *claim_stream(void)
{
    Word name = mix(process, lineage);
    for (int n = 0; n < STREAMS; n++) {
        Word found = 0, owner = 0;
        if (!__atomic_compare_exchange_n(&streams[n].name, &found, name, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) &&
            found != name)
            continue;
        if (__atomic_compare_exchange_n(&streams[n].owner[side], &owner, process, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return &streams[n];
        break;
    }
    lineage = 0;
    return 0;
}

static int is_followed(void)
{
    if (!header || !lineage || header->parted)
        return 0;
    if (!own)
        own = claim_stream();
    return own != 0;
}

static int is_alone(void) { return LOAD(header->ended[!side]) || LOAD(own->closed[!side]) || LOAD(header->parted); }

typedef struct {
    Word naps, progress;
} Wait;

/* If threads of both sides wait for seconds while nothing moves, they wait for each other, and all of them give up. */
static void nap(Wait *wait)
{
    struct timespec length = {0, NAP_NANOSECONDS};
    int saved = errno;
    ADD(header->waiting[side], 1);
    syscall(SYS_nanosleep, &length, 0);
    errno = saved;
    if (LOAD(header->waiting[!side]) && ++wait->naps % STALLED_NAPS == 0) {
        Word progress = 1;
        for (int n = 0; n < STREAMS; n++)
            progress += LOAD(streams[n].head) + LOAD(streams[n].tail);
        if (progress == wait->progress)
            STORE(header->parted, 1);
        wait->progress = progress;
    }
    ADD(header->waiting[side], -1);
}

static Record *record_at(Word at) { return (Record *)(own->ring + at % RING); }
static Word length_of(Word size) { return sizeof(Record) + (size + 15) / 16 * 16; }
static int is_full(Word head) { return head - LOAD(own->tail) > RING - ROOM; }

/* Sends up to two pieces of `size` bytes each. */
static void send(Word key, size_t size, const void *first, const void *second)
{
    Word head = own->head, whole = second ? 2 * size : size, left = RING - head % RING;
    Wait wait = {0};
    while (is_full(head)) {
        if (is_alone())
            return;
        nap(&wait);
    }
    if (left < length_of(whole)) {
        *record_at(head) = (Record){0, left - sizeof(Record), 1};
        head += left;
    }
    *record_at(head) = (Record){key, whole, 0};
    memcpy(record_at(head)->data, first, size);
    if (second)
        memcpy(record_at(head)->data + size, second, size);
    STORE(own->head, head + length_of(whole));
}

static int is_lost(Word key)
{
    Cursor *cursor = &own->cursors[key / 2 % CURSORS];
    return cursor->key == key && cursor->is_lost;
}

/* Moves the tail to `at`, and on past what nobody will ask for. Returns whether it moved. */
static int release(Word at, Word head)
{
    while (at < head && (record_at(at)->is_used || is_lost(record_at(at)->key)))
        at += length_of(record_at(at)->size);
    if (at <= own->tail)
        return 0;
    STORE(own->tail, at);
    return 1;
}

/* The leader's next record of this key, which is valid until the next call; null if there is none. */
static const Record *receive(Word key)
{
    Cursor *cursor = &own->cursors[key / 2 % CURSORS];
    Wait wait = {0};
    if (cursor->key != key)
        *cursor = (Cursor){key};
    while (!cursor->is_lost) {
        int was_alone = is_alone();
        Word head = LOAD(own->head), at;
        release(own->tail, head);
        for (at = cursor->at > own->tail ? cursor->at : own->tail; at < head; at += length_of(record_at(at)->size)) {
            Record *record = record_at(at);
            if (record->key == key && !record->is_used) {
                record->is_used = 1;
                cursor->at = at + length_of(record->size);
                own->newest = cursor->at > own->newest ? cursor->at : own->newest;
                return record;
            }
        }
        cursor->at = at;
        if (was_alone || (is_full(head) && !release(own->newest, head)))
            cursor->is_lost = 1;
        else
            nap(&wait);
    }
    return 0;
}

#ifdef __GLIBC__
/* A thread is named by its parent, and by how many threads that has started in the same function. So the threads that
 * only one side's library starts shift no name. */
typedef struct {
    void *(*routine)(void *);
    void *argument;
    Word lineage;
} Start;

static void *run_thread(void *given)
{
    Start start = *(Start *)given;
    void *result;
    free(given);
    lineage = start.lineage;
    result = start.routine(start.argument);
    if (header && own)
        STORE(own->closed[side], 1);
    return result;
}

extern void *dlsym(void *, const char *) __attribute__((weak));

__attribute__((weak)) int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    static __thread Start started[16];
    __typeof__(&pthread_create) next = dlsym ? dlsym(RTLD_NEXT, "pthread_create") : 0;
    Start *start = malloc(sizeof *start), *counted = started;
    if (!next || !start)
        return EAGAIN;
    while (counted < started + 15 && counted->routine && counted->routine != routine)
        counted++;
    counted->routine = routine;
    *start = (Start){routine, argument, lineage ? mix(lineage, ++counted->lineage) : 0};
    return next(thread, attributes, run_thread, start);
}
#endif
