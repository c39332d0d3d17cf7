#pragma once
#include <thrust/detail/config.h>
#include <thrust/iterator/iterator_traits.h>
#include <thrust/system/omp/detail/execution_policy.h>
#include <ciel_libraries/sums.h>

CIEL_THRUST_BEGIN
/* Called from a kernel, Thrust runs in the calling thread. */
template <class Policy, class Iterator, class Transform, class T, class Op>
T transform_reduce(execution_policy<Policy> &, Iterator first, Iterator last, Transform transform, T total, Op op)
{
    typedef ciel_host::value_of<Iterator> Item;
    typedef ciel_host::result_of<Op, T, decltype(transform(::std::declval<Item>()))> Sum;
    if (first != last && !ciel_is_in_kernel())
        return op(total, ciel_host::reduce_on_device<Sum>(first, last - first, op, transform));
    for (; first != last; ++first) total = op(total, transform(static_cast<Item>(*first)));
    return total;
}

template <class Policy, class Iterator, class T, class Op>
T reduce(execution_policy<Policy> &policy, Iterator first, Iterator last, T total, Op op)
{
    return omp::detail::transform_reduce(policy, first, last, ciel_host::unchanged(), total, op);
}
CIEL_THRUST_END
