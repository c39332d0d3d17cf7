/* The functions of sums.c. A width is 4 for a float and 8 for a double. */
#ifndef CIEL_SUM_ENTRIES_H
#define CIEL_SUM_ENTRIES_H

enum { CIEL_SUM_SUBTRACTS = 1, CIEL_SUM_ATOMIC = 2 };
enum { CIEL_RANKS_FOR_ALL = 1, CIEL_RANKS_AS_WRITTEN = 2, CIEL_RANKS_BUFFER = 2048 };

#ifdef __cplusplus
extern "C" {
#endif
/* `*target += term`. `address` is where the term was read, or null. Returns the new value. */
double ciel_sum_add(int site, int how, void *target, int width, double term, const void *address, int term_width);
/* The combiner of an OpenMP reduction. */
void ciel_sum_merge(void *total, const void *partial, int width);
/* `a + b`, `a - b`, `a * b` or `a / b`, where an operand may be a partial sum. */
double ciel_sum_carry(int site, int operation, int width, double a, double b);
void ciel_ranks_begin(int site, const void *values, int length, int width);
int ciel_ranks_next(void *out, void *in, int *length);
void ciel_ranks_end(void *totals, int *length);
#ifdef __cplusplus
}
#endif

#endif
