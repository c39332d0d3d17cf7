/* Compares the values of the bad side with those of the good side, which runs at the same time, and gives it the good
 * side's in their place. values.h has the entries, and lockstep.py the file that CIEL_LEADS or CIEL_FOLLOWS names.
 *
 * Only the points that the file marks as given do anything. If it says to equalise, a call's inputs are given too, so
 * that a result which still differs is the call's own doing. A call with an input that differs is tainted. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <dlfcn.h>

#include "values.h"

#include "stream.h"

#include "blocks.h"

enum { TAINTS = 16, LONGEST_TEXT = 4096, TEXT_BEFORE = 24 };

static __thread Word context;
static __thread int taints[TAINTS];

void ciel_enter(int point) { context += mix(0, point); }
void ciel_leave(int point) { context -= mix(0, point); }

static Word key_of(int point, int part) { return mix(context + point, part); }
static int is_on(int point) { return header && (unsigned)point < header->points && marks[point].is_given && is_followed(); }
static void taint(int point) { taints[point % TAINTS] = point + 1; }
static int is_tainted(int point) { return taints[point % TAINTS] == point + 1; }

/* Leaves the leader's bytes in `value`. Returns whether there were any. */
static int exchange(Word key, void *value, size_t size)
{
    const Record *theirs;
    if (side == LEADER) {
        send(key, size, value, 0);
        return 1;
    }
    theirs = receive(key);
    if (theirs && theirs->size == size)
        memcpy(value, theirs->data, size);
    return theirs && theirs->size == size;
}

static void check(int point, int part, Word value)
{
    Word theirs = value;
    if (!exchange(key_of(point, part), &theirs, sizeof theirs) || theirs != value)
        taint(point);
}

static Word hash_of(const void *bytes, size_t size)
{
    Word hash = 0;
    for (size_t n = 0; n < size; n++)
        hash = mix(hash, ((const unsigned char *)bytes)[n]);
    return hash;
}

/* A pair of values to show. One of a higher rank replaces an earlier one. */
typedef struct {
    unsigned rank, letter, part;
    size_t index, size;
    const void *good, *bad;
} Example;

/* `hash` is of the follower's own value. Their sum tells whether it computed the same in two runs. */
static void note_difference(int point, Example example, Word hash)
{
    Mark *mark = &marks[point];
    if (!mark->stamp)
        mark->stamp = ADD(header->stamps, 1);
    if (is_tainted(point))
        mark->tainted = 1;
    else
        mark->differing = 1;
    ADD(mark->hash, hash);
    if (example.rank && !is_tainted(point))
        example.rank += 2;
    if (example.rank > mark->rank) {
        mark->rank = example.rank, mark->letter = example.letter, mark->part = example.part, mark->index = example.index;
        memcpy(memset(mark->good, 0, sizeof mark->good), example.good, example.size);
        memcpy(memset(mark->bad, 0, sizeof mark->bad), example.bad, example.size);
    }
}

static size_t field_size(char letter) { return letter == 'c' ? 1 : letter == 'h' ? 2 : strchr("fi", letter) ? 4 : 8; }

static size_t aligned(size_t at, size_t size)
{
    struct Padded { char first; double second; };
    size_t alignment = size < offsetof(struct Padded, second) ? size : offsetof(struct Padded, second);
    return (at + alignment - 1) / alignment * alignment;
}

static size_t element_size(const char *layout)
{
    size_t at = 0, widest = 1;
    for (; *layout; layout++) {
        at = aligned(at, field_size(*layout)) + field_size(*layout);
        widest = field_size(*layout) > widest ? field_size(*layout) : widest;
    }
    return aligned(at, widest);
}

/* Goes through the fields in `bytes` bytes, and past the padding between them. */
#define EACH_FIELD(bytes, layout) \
    for (size_t step = element_size(layout), start = 0; start + step <= (bytes); start += step) \
        for (size_t field = 0, at = 0, size = 0; \
             layout[field] && (size = field_size(layout[field]), at = start + aligned(at ? at - start : 0, size), 1); \
             at += size, field++)

static void copy_fields(unsigned char *to, const unsigned char *from, size_t bytes, const char *layout)
{
    if (memcmp(to, from, bytes))
        EACH_FIELD(bytes, layout)
            if (memcmp(to + at, from + at, size))
                memcpy(to + at, from + at, size);
}

typedef struct {
    const unsigned char *own_before;
    unsigned char *own;
    const unsigned char *their_before, *theirs;
} Versions;

/* Gives the follower each field that either side wrote, and in which they differ. Work space differs too, so a field
 * that both wrote is the better example. Whether a zero counts as written depends on what was there, so none is hashed. */
static void take_fields(int point, int part, Versions of, size_t offset, size_t bytes, const char *layout)
{
    static const unsigned char zero[8];
    if (!memcmp(of.own, of.theirs, bytes))
        return;
    EACH_FIELD(bytes, layout) {
        int wrote = !of.own_before || memcmp(of.own_before + at, of.own + at, size);
        int they_wrote = !of.their_before || memcmp(of.their_before + at, of.theirs + at, size);
        if ((wrote || they_wrote) && memcmp(of.own + at, of.theirs + at, size)) {
            size_t index = (offset + at) / step;
            Example example = {1 + (wrote && they_wrote), layout[field], part, index, size, of.theirs + at, of.own + at};
            int counts = wrote && memcmp(of.own + at, zero, size);
            note_difference(point, example, counts ? mix(offset + at, hash_of(of.own + at, size)) : 0);
            memcpy(of.own + at, of.theirs + at, size);
        }
    }
}

#include "loans.h"

static void end_call(int point)
{
    if (header->equalises)
        ADD(marks[point].surplus, side == LEADER ? 1 : -1);
    if (is_tainted(point))
        taints[point % TAINTS] = 0;
}

int ciel_is_on(int point) { return is_on(point); }
int ciel_is_tainted(int point) { return is_tainted(point); }

void ciel_done(int point)
{
    if (is_on(point)) {
        settle_loans(point);
        end_call(point);
    }
}

/* An integer input is not given, since it may be a size or name something of this process. */
static void take(int point, int part, char letter, void *value, size_t size)
{
    unsigned char theirs[16];
    if (!is_on(point))
        return;
    if (!part && lent)
        settle_loans(point);
    if (exchange(mix(key_of(point, part), letter), memcpy(theirs, value, size), size) && memcmp(theirs, value, size)) {
        if (!part)
            note_difference(point, (Example){2, letter, 0, 0, size, theirs, value}, hash_of(value, size));
        if (!part || (header->equalises && letter != 'q'))
            memcpy(value, theirs, size);
        else
            taint(point);
    }
    if (!part)
        end_call(point);
}

float ciel_take_f(int point, int part, float value) { return take(point, part, 'f', &value, sizeof value), value; }
double ciel_take_d(int point, int part, double value) { return take(point, part, 'd', &value, sizeof value), value; }
long long ciel_take_i(int point, int part, long long value) { return take(point, part, 'q', &value, sizeof value), value; }

/* The sides may have different formats, so it travels as the sum of two doubles. */
long double ciel_take_l(int point, int part, long double value)
{
    double high = value, own[2] = {high, high - high == 0 ? (double)(value - high) + 0.0 : 0}, taken[2];
    take(point, part, 'l', memcpy(taken, own, sizeof own), sizeof taken);
    if (!memcmp(taken, own, sizeof own))
        return value;
    return taken[1] == 0 ? taken[0] : (long double)taken[0] + taken[1];
}

void ciel_values(int point, int part, void *first, unsigned long bytes, const char *layout)
{
    Word sent = bytes;
    if (!is_on(point))
        return;
    if (!part && lent)
        settle_loans(point);
    if (!exchange(key_of(point, part), &sent, sizeof sent))
        sent = 0;
    if (sent != bytes)
        taint(point);
    for (size_t at = 0, chunk = chunk_of(layout); at < sent; at += chunk) {
        unsigned char *own = (unsigned char *)first + at;
        const Record *theirs;
        if (side == LEADER)
            send(key_of(point, part), least(chunk, sent - at), own, 0);
        else if (!(theirs = receive(key_of(point, part))) || sent != bytes || theirs->size != least(chunk, sent - at))
            continue;
        else if (!part)
            take_fields(point, part, (Versions){0, own, 0, theirs->data}, at, theirs->size, layout);
        else if (header->equalises)
            copy_fields(own, theirs->data, theirs->size, layout);
        else if (memcmp(own, theirs->data, theirs->size))
            taint(point);
    }
    if (!part)
        end_call(point);
}

void ciel_memory(int point, const char *layout, const volatile void *first)
{
    if (is_on(point))
        ciel_values(point, 0, (void *)first, bytes_behind(first), layout);
}

void *ciel_text(int point, int part, const void *text)
{
    if (is_on(point))
        check(point, part, text ? hash_of(text, strnlen(text, LONGEST_TEXT)) : 0);
    return (void *)text;
}

/* The example starts at the word in which the two texts part. */
static void take_text(int point, char *text)
{
    const Record *theirs = 0;
    if (side == LEADER)
        send(key_of(point, 0), strlen(text) + 1, text, 0);
    else if ((theirs = receive(key_of(point, 0))) && strcmp(text, (const char *)theirs->data)) {
        char good[sizeof marks->good] = "", bad[sizeof good] = "";
        size_t at = 0;
        while (text[at] == (char)theirs->data[at])
            at++;
        for (int back = 0; at && back < TEXT_BEFORE && text[at - 1] > ' '; back++)
            at--;
        strncpy(good, (const char *)theirs->data + at, sizeof good), strncpy(bad, text + at, sizeof bad);
        note_difference(point, (Example){2, 't', 0, 0, sizeof good, good, bad}, hash_of(text, strlen(text)));
        strcpy(text, (const char *)theirs->data);
    }
    end_call(point);
}

/* Writes to `stream`, or else to `place`. */
static int print(int point, FILE *stream, char *place, size_t size, const char *format, va_list arguments)
{
    char text[LONGEST_TEXT];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(text, sizeof text, format, again);
    va_end(again);
    if (length < 0 || (size_t)length != strlen(text) || !is_on(point))
        return stream ? vfprintf(stream, format, arguments) : vsnprintf(place, size, format, arguments);
    take_text(point, text);
    return stream ? fprintf(stream, "%s", text) : snprintf(place, size, "%s", text);
}

#define PRINT(stream, place, size) \
    va_list arguments; \
    va_start(arguments, format); \
    int length = print(point, stream, place, size, format, arguments); \
    va_end(arguments); \
    return length;

int ciel_compared_printf(int point, const char *format, ...) { PRINT(stdout, 0, 0) }
int ciel_compared_fprintf(int point, void *stream, const char *format, ...) { PRINT(stream, 0, 0) }
int ciel_compared_sprintf(int point, char *text, const char *format, ...) { PRINT(0, text, INT32_MAX) }
int ciel_compared_snprintf(int point, char *text, size_t size, const char *format, ...) { PRINT(0, text, size) }
