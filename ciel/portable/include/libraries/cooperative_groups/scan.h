/* Scans within a warp, which combine values at distances of 1, 2, 4 and so on, as the toolkit's do. */
#pragma once
#include "../cooperative_groups.h"
#ifdef CIEL_KERNELS

namespace cooperative_groups {
#define CIEL_FUNCTOR(name, value) template <class T> struct name { T operator()(T a, T b) const { return value; } };
CIEL_FUNCTOR(plus, a + b) CIEL_FUNCTOR(less, b < a ? b : a) CIEL_FUNCTOR(greater, a < b ? b : a)
CIEL_FUNCTOR(bit_and, a & b) CIEL_FUNCTOR(bit_or, a | b) CIEL_FUNCTOR(bit_xor, a ^ b)

template <class T, class Op = plus<T>> T inclusive_scan(const lane_group &group, T value, Op op = Op())
{
    for (unsigned step = 1; step < group.size(); step *= 2) {
        T earlier = group.shfl_up(value, step);
        if (step <= group.thread_rank()) value = op(value, earlier);
    }
    return value;
}
template <class T, class Op = plus<T>> T exclusive_scan(const lane_group &group, T value, Op op = Op())
{
    T earlier = group.shfl_up(inclusive_scan(group, value, op), 1);
    return group.thread_rank() ? earlier : T();
}
}

#endif
