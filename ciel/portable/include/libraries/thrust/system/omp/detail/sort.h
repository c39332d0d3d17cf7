/* A stable sort has one result, so the host's serves. But not its radix sort: that puts -0 before 0, which to a GPU's
   are equal, and in CUDA 13.0 it puts a negative `int` after the others. */
#pragma once
#include <iterator>
#include <thrust/detail/config.h>
#include <thrust/functional.h>
#include <thrust/system/cpp/detail/sort.h>
#include <thrust/system/omp/detail/execution_policy.h>
#include <ciel_libraries/cub/keys.h>

CIEL_THRUST_BEGIN
template <class Key, class Less> struct order_on_device {
    static const bool ascends = ::std::is_same<Less, less<Key>>::value || ::std::is_same<Less, less<void>>::value;
    static const bool descends =
        ::std::is_same<Less, greater<Key>>::value || ::std::is_same<Less, greater<void>>::value;
    static const bool is_number = ::std::is_arithmetic<Key>::value && sizeof(Key) <= 8;
    typedef ::std::integral_constant<bool, is_number && (ascends || descends)> is_by_radix;

    static ::cub::ciel::radix_order of(Less, ::std::true_type) { return {0, int(8 * sizeof(Key)), descends}; }
    static Less of(Less given, ::std::false_type) { return given; }
};

template <class Keys, class Less> auto device_order(Less given)
{
    typedef order_on_device<typename ::std::iterator_traits<Keys>::value_type, Less> order;
    return order::of(given, typename order::is_by_radix());
}

template <class Policy, class Keys, class Less>
void stable_sort(execution_policy<Policy> &policy, Keys first, Keys last, Less given)
{
    system::detail::sequential::stable_sort(policy, first, last, device_order<Keys>(given));
}

template <class Policy, class Keys, class Values, class Less>
void stable_sort_by_key(execution_policy<Policy> &policy, Keys first, Keys last, Values values, Less given)
{
    system::detail::sequential::stable_sort_by_key(policy, first, last, values, device_order<Keys>(given));
}
CIEL_THRUST_END
