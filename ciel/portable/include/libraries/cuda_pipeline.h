/* A thread's asynchronous copies into shared memory are made at once. */
#pragma once
#include <stddef.h>

inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0)
{
    for (size_t at = 0; at < bytes; at++) ((char *)to)[at] = at < bytes - zeros ? ((const char *)from)[at] : 0;
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}
