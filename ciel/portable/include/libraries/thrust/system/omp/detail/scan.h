#pragma once
#include <thrust/detail/config.h>
#include <thrust/iterator/iterator_traits.h>
#include <thrust/system/omp/detail/execution_policy.h>
#include <ciel_libraries/sums.h>

CIEL_THRUST_BEGIN
template <class Policy, class In, class Out, class Op>
Out inclusive_scan(execution_policy<Policy> &, In first, In last, Out out, Op op)
{
    ciel_host::scan_on_device<ciel_host::value_of<In>>(first, last - first, out, nullptr, true, op);
    return out + (last - first);
}

#define CIEL_SCAN_FROM(name, is_inclusive) \
    template <class Policy, class In, class Out, class T, class Op> \
    Out name(execution_policy<Policy> &, In first, In last, Out out, T start, Op op) \
    { \
        ciel_host::scan_on_device(first, last - first, out, &start, is_inclusive, op); \
        return out + (last - first); \
    }
CIEL_SCAN_FROM(inclusive_scan, true)
CIEL_SCAN_FROM(exclusive_scan, false)
CIEL_THRUST_END
