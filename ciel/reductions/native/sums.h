/* Included ahead of a source whose sums are rewritten. It includes no system header, and is C89 and C++98. */
#ifndef CIEL_SUMS_H
#define CIEL_SUMS_H
#pragma GCC system_header

#include "entries.h"

#ifdef __cplusplus
namespace ciel_sum {
template <class T> struct width_of { enum { value = 0 }; };
template <> struct width_of<float> { enum { value = 4 }; };
template <> struct width_of<double> { enum { value = 8 }; };
template <class T> struct width_of<volatile T> : width_of<T> {};
template <int Value> struct tag {};

/* A template may also be used with integers or classes, which are added as before. */
template <class S, class X> S &add_as(tag<0>, tag<0>, int, S &sum, const X &term) { return sum += term, sum; }
template <class S, class X> S &add_as(tag<0>, tag<CIEL_SUM_SUBTRACTS>, int, S &sum, const X &term) { return sum -= term, sum; }
template <int How, class S, class X> S &add_as(tag<1>, tag<How>, int site, S &sum, const X &term)
{
    const void *address = width_of<X>::value ? (const void *)&(const volatile char &)term : 0;
    return ciel_sum_add(site, How, (void *)&sum, sizeof sum, double(term), address, sizeof term), sum;
}
template <int How, class S, class X> S &add(int site, S &sum, const X &term)
{ return add_as(tag<width_of<S>::value != 0>(), tag<How>(), site, sum, term); }

#ifndef CIEL_SUMS_ON_GPU
/* With no GPU on either side, the sums of kernels are like any others. */
template <class S, class X> void atomic_add(int site, S *sum, const X &term)
{ add_as(tag<width_of<S>::value != 0>(), tag<width_of<S>::value ? CIEL_SUM_ATOMIC : 0>(), site, *sum, S(term)); }
#endif

template <class I, class T> T accumulate(int site, I first, I last, T sum)
{
    for (; first != last; ++first) add<0>(site, sum, *first);
    return sum;
}
template <class I, class J, class T> T inner_product(int site, I first, I last, J other, T sum)
{
    for (; first != last; ++first, ++other) add<0>(site, sum, *first * *other);
    return sum;
}
}
#else
#define CIEL_SUM_OF(site, how, sum, term) ((__typeof__(sum))ciel_sum_add(site, how, (void *)&sum, sizeof sum, term, 0, 0))
#define CIEL_SUM_OF_STORED(site, how, sum, term) __extension__({ \
    __typeof__(term) *ciel_term = &term; \
    (__typeof__(sum))ciel_sum_add(site, how, (void *)&sum, sizeof sum, *ciel_term, (const void *)ciel_term, sizeof term); })
#endif

#ifdef CIEL_SUMS_MERGE
#pragma omp declare reduction(ciel_sum : float, double : ciel_sum_merge(&omp_out, &omp_in, sizeof omp_in)) initializer(omp_priv = 0)
#pragma omp declare reduction(ciel_sum : int, unsigned, long, unsigned long, long long, unsigned long long, long double : \
                              omp_out += omp_in) initializer(omp_priv = 0)
#endif

/* `routine` is the call as written, and `blocking` the same reduction with no request. Both name the arguments as they
 * are declared here. The program's own call is left with nothing to reduce, so it gives its status and its request. */
#define CIEL_SUM_OF_RANKS(site, routine, blocking, values, totals, length, type, operation, group) __extension__({ \
    void *ciel_values = (void *)(values), *ciel_totals = (void *)(totals); \
    int ciel_length = (length), ciel_step, ciel_part; \
    MPI_Datatype ciel_type = (type); \
    MPI_Op ciel_operation = (operation); \
    MPI_Comm ciel_group = (group); \
    double ciel_out[CIEL_RANKS_BUFFER], ciel_in[CIEL_RANKS_BUFFER]; \
    ciel_ranks_begin(site, ciel_values == MPI_IN_PLACE ? ciel_totals : ciel_values, ciel_length, \
                     ciel_operation != MPI_SUM ? 0 : ciel_type == MPI_DOUBLE ? 8 : ciel_type == MPI_FLOAT ? 4 : 0); \
    while ((ciel_step = ciel_ranks_next(ciel_out, ciel_in, &ciel_part))) { \
        if (ciel_step == CIEL_RANKS_AS_WRITTEN) blocking; \
        else MPI_Allreduce(ciel_out, ciel_in, ciel_part, ciel_type, ciel_operation, ciel_group); \
    } \
    ciel_ranks_end(ciel_totals, &ciel_length); \
    routine; })

#ifdef CIEL_SUMS_ON_GPU
#include "kernels.h"
#endif

#endif
