/* The generic scans by key rest on scan.h. The host's, which this back end would inherit, do not. */
#pragma once
#include <thrust/detail/config.h>
#include <thrust/system/detail/generic/scan_by_key.h>
#include <thrust/system/omp/detail/execution_policy.h>

CIEL_THRUST_BEGIN
template <class Policy, class Keys, class In, class Out, class Same, class Op>
Out inclusive_scan_by_key(execution_policy<Policy> &policy, Keys first, Keys last, In in, Out out, Same same, Op op)
{
    return system::detail::generic::inclusive_scan_by_key(policy, first, last, in, out, same, op);
}

template <class Policy, class Keys, class In, class Out, class T, class Same, class Op>
Out exclusive_scan_by_key(execution_policy<Policy> &policy, Keys first, Keys last, In in, Out out, T start, Same same,
                          Op op)
{
    return system::detail::generic::exclusive_scan_by_key(policy, first, last, in, out, start, same, op);
}
CIEL_THRUST_END
