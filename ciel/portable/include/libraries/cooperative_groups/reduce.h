/* Reductions within a warp, in the toolkit's order: a butterfly from the widest step down, or else a scan. */
#pragma once
#include "scan.h"
#ifdef CIEL_KERNELS

namespace cooperative_groups {
template <unsigned Size, class Parent, class T, class Op>
auto reduce(const thread_block_tile<Size, Parent> &tile, T value, Op op) -> decltype(op(value, value))
{
    for (unsigned step = Size / 2; step; step /= 2) value = op(value, tile.shfl_xor(value, step));
    return value;
}
template <class T, class Op> auto reduce(const coalesced_group &group, T value, Op op) -> decltype(op(value, value))
{
    if (group.size() == 32) return reduce(thread_block_tile<32>(group), value, op);
    return group.shfl(inclusive_scan(group, value, op), group.size() - 1);
}
}

#endif
