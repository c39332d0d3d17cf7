/* The runtime of a Fortran program in which reals of kind 4 have become kind 10, and those of kind 8 kind 16.
   CIEL_WIDE_ROUNDING is `up` or `down` for a run that rounds every operation so. A run without it takes its input as
   the narrow kinds would hold it. The linker sends libgfortran's transfers here. */
#include <fenv.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static int mode = FE_TONEAREST;

__attribute__((constructor)) static void start(void)
{
    const char *rounding = getenv("CIEL_WIDE_ROUNDING");
    if (rounding) fesetround(mode = strcmp(rounding, "up") ? FE_DOWNWARD : FE_UPWARD);
}

static void store(void *place, int kind)
{
    if (mode != FE_TONEAREST) return;
    if (kind == 10) *(long double *)place = (float)*(long double *)place;
    if (kind == 16) *(__float128 *)place = (double)*(__float128 *)place;
}

/* Digits are read and printed to nearest. */
#define TO_NEAREST(statement) do { fesetround(FE_TONEAREST); statement; fesetround(mode); } while (0)
#define SIZE 16

#define SCALAR(name, parts_read) \
    void __real__gfortran_transfer_##name(void *, char *, int); \
    void __wrap__gfortran_transfer_##name(void *statement, char *value, int kind) \
    { \
        TO_NEAREST(__real__gfortran_transfer_##name(statement, value, kind)); \
        for (int part = 0; part < parts_read; part++) store(value + SIZE * part, kind); \
    }

SCALAR(real, 1)
SCALAR(real128, 1)
SCALAR(complex, 2)
SCALAR(complex128, 2)
SCALAR(real_write, 0)
SCALAR(real128_write, 0)
SCALAR(complex_write, 0)
SCALAR(complex128_write, 0)

/* As gfortran has described an array since version 8. */
struct array {
    char *base;
    size_t offset, element_size;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct { ptrdiff_t stride, lower, upper; } dimensions[];
};
enum { REAL = 3, COMPLEX = 4 };

static void store_all(const struct array *array, char *first, int rank, int kind)
{
    if (!rank) {
        for (size_t at = 0; at < array->element_size; at += SIZE) store(first + at, kind);
        return;
    }
    ptrdiff_t step = array->dimensions[rank - 1].stride * (ptrdiff_t)array->element_size;
    for (ptrdiff_t n = array->dimensions[rank - 1].lower; n <= array->dimensions[rank - 1].upper; n++, first += step)
        store_all(array, first, rank - 1, kind);
}

void __real__gfortran_transfer_array(void *, struct array *, int, size_t);
void __wrap__gfortran_transfer_array(void *statement, struct array *array, int kind, size_t length)
{
    TO_NEAREST(__real__gfortran_transfer_array(statement, array, kind, length));
    if (array->type == REAL || array->type == COMPLEX) store_all(array, array->base, array->rank, kind);
}

void __real__gfortran_transfer_array_write(void *, struct array *, int, size_t);
void __wrap__gfortran_transfer_array_write(void *statement, struct array *array, int kind, size_t length)
{
    TO_NEAREST(__real__gfortran_transfer_array_write(statement, array, kind, length));
}
