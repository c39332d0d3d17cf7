/* Goes between objects.h and the runtime of ciel/values. An input is passed on as a hash, which is only compared. All
 * that a call gives is gathered into one result, and put back if the other side's took its place. */
#include <errno.h>
#include <float.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* As values.h has them. */
int ciel_is_on(int point), ciel_is_tainted(int point);
long long ciel_take_i(int point, int part, long long value);
void ciel_values(int point, int part, void *first, unsigned long bytes, const char *layout);

enum { DEEPEST = 48, PENDING = 64 };
typedef enum { HASHING, GATHERING, SCATTERING } Purpose;

typedef struct Walk {
    Purpose purpose;
    int depth, elements;
    uint64_t hash;
    unsigned char *bytes;
    size_t size, room;
    char letter;  /* of the first real */
} Walk;

typedef void Visit(Walk *, const void *object);

typedef struct {
    int point, part;
    const void *object;
    Visit *visit;
} Changed;

static __thread Changed pending[PENDING];
static __thread int waiting;

int ciel_walk_into(Walk *walk, int is_constant, int is_element)
{
    if (walk->depth == DEEPEST || (is_constant && walk->purpose != HASHING))
        return 0;
    walk->depth++;
    walk->elements += is_element;
    return 1;
}

void ciel_walk_out(Walk *walk, int is_element)
{
    walk->depth--;
    walk->elements -= is_element;
}

static void hash(Walk *walk, const unsigned char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, size - at < 8 ? size - at : 8);
        walk->hash = (walk->hash ^ word) * 0x9e3779b97f4a7c15u;
        walk->hash ^= walk->hash >> 29;
    }
}

/* Results are kept in units of 8 bytes, so that reals of both sizes can be compared in place. */
static void transfer(Walk *walk, unsigned char *bytes, size_t size)
{
    size_t padded = (size + 7) / 8 * 8;
    if (walk->purpose == HASHING) {
        hash(walk, bytes, size);
    } else if (walk->purpose == SCATTERING) {
        if (memcmp(bytes, walk->bytes + walk->size, size))
            memcpy(bytes, walk->bytes + walk->size, size);
        walk->size += padded;
    } else {
        if (walk->size + padded > walk->room && !(walk->bytes = realloc(walk->bytes, walk->room = 2 * (walk->size + padded))))
            abort();
        memset(walk->bytes + walk->size + size, 0, padded - size);
        memcpy(walk->bytes + walk->size, bytes, size);
        walk->size += padded;
    }
}

/* An integer counts as an argument, or in a table such as one of pivots. As a member it may be a size or a stride. */
void ciel_walk_numbers(Walk *walk, const void *first, size_t count, size_t size, char letter)
{
    unsigned char *bytes = (unsigned char *)first;
    if (!count || (letter == 'i' && walk->depth && !walk->elements))
        return;
    if (!walk->letter && letter != 'i')
        walk->letter = letter;
    if (letter == 'l' && LDBL_MANT_DIG == 64) {
        for (size_t n = 0; n < count; n++)
            transfer(walk, bytes + n * size, 10);  /* the rest is padding */
    } else {
        transfer(walk, bytes, count * size);
    }
}

void ciel_object_input(int point, int part, const void *object, Visit *visit)
{
    Walk walk = {HASHING};
    int saved = errno;
    if (!ciel_is_on(point))
        return;
    visit(&walk, object);
    ciel_take_i(point, part, (long long)walk.hash);
    errno = saved;
}

/* A call that an exception ended leaves its entries, until it is made again or they are the oldest. */
void ciel_object_changed(int point, int part, const void *object, Visit *visit)
{
    int at = 0;
    if (!ciel_is_on(point))
        return;
    while (at < waiting && (pending[at].point != point || pending[at].part != part))
        at++;
    if (at == PENDING)
        memmove(pending, pending + 1, --at * sizeof *pending);
    else if (at == waiting)
        waiting++;
    pending[at] = (Changed){point, part, object, visit};
}

static int by_part(const void *one, const void *other) { return ((const Changed *)one)->part - ((const Changed *)other)->part; }

void ciel_object_result(int point, const void *object, Visit *visit)
{
    Changed outputs[PENDING + 1];
    Walk walk = {GATHERING};
    int count = 0, kept = 0, saved = errno;
    if (!ciel_is_on(point))
        return;
    if (object)
        outputs[count++] = (Changed){point, 0, object, visit};
    for (int n = 0; n < waiting; n++)
        *(pending[n].point == point ? &outputs[count++] : &pending[kept++]) = pending[n];
    waiting = kept;
    qsort(outputs, count, sizeof *outputs, by_part);  /* compilers evaluate arguments in different orders */
    for (int n = 0; n < count; n++)
        outputs[n].visit(&walk, outputs[n].object);
    if (ciel_is_tainted(point))
        count = 0;  /* the other side's result is for other inputs, and would only hide where those came from */
    ciel_values(point, 0, walk.bytes, walk.size, walk.letter == 'f' ? "f" : walk.letter == 'd' ? "d" : "q");
    walk.purpose = SCATTERING;
    walk.size = 0;
    for (int n = 0; n < count; n++)
        outputs[n].visit(&walk, outputs[n].object);
    free(walk.bytes);
    errno = saved;
}
