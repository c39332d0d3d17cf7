/* A group's copies are made at once, each thread taking its share. */
#pragma once
#include "../cooperative_groups.h"
#ifdef CIEL_KERNELS

namespace cooperative_groups {
template <class Group, class T> void memcpy_async(const Group &group, T *to, const T *from, size_t bytes)
{
    for (size_t at = group.thread_rank(); at < bytes; at += group.size()) ((char *)to)[at] = ((const char *)from)[at];
}
template <class Group, class T> void memcpy_async(const Group &group, T *to, size_t room, const T *from, size_t count)
{
    memcpy_async(group, to, from, (room < count ? room : count) * sizeof(T));
}
template <class Group> void wait(const Group &group) { group.sync(); }
template <unsigned Stage, class Group> void wait_prior(const Group &group) { group.sync(); }
}

#endif
