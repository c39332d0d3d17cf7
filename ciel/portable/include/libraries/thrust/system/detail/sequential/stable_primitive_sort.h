/* In a kernel, Thrust sorts numbers by merging. It uses its radix sort, whose order is another, only in host code. */
#pragma once
#include <thrust/functional.h>
#include <thrust/system/detail/sequential/stable_merge_sort.h>
#include <ciel_host/threads.h>

#define stable_primitive_sort sort_in_host_code
#define stable_primitive_sort_by_key sort_by_key_in_host_code
#include_next <thrust/system/detail/sequential/stable_primitive_sort.h>
#undef stable_primitive_sort
#undef stable_primitive_sort_by_key

THRUST_NAMESPACE_BEGIN
namespace system { namespace detail { namespace sequential {
template <class Policy, class Keys> void stable_primitive_sort(execution_policy<Policy> &policy, Keys first, Keys last)
{
    typedef thrust::less<typename ::std::iterator_traits<Keys>::value_type> Less;
    if (ciel_is_in_kernel()) sequential::stable_merge_sort(policy, first, last, Less());
    else sequential::sort_in_host_code(policy, first, last);
}

template <class Policy, class Keys, class Values>
void stable_primitive_sort_by_key(execution_policy<Policy> &policy, Keys first, Keys last, Values values)
{
    typedef thrust::less<typename ::std::iterator_traits<Keys>::value_type> Less;
    if (ciel_is_in_kernel()) sequential::stable_merge_sort_by_key(policy, first, last, values, Less());
    else sequential::sort_by_key_in_host_code(policy, first, last, values);
}
}}}
THRUST_NAMESPACE_END
