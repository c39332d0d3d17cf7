// Inputs whose sum depends on the order of adding, and a digest of every bit of the results.
#pragma once
#include <math.h>
#include <stdio.h>
#include <string.h>

template <class T> T *pinned(size_t count)
{
    T *made;
    cudaMallocHost(&made, count * sizeof(T));
    memset((void *)made, 0, count * sizeof(T));
    return made;
}

template <class T> T *rough(size_t count)
{
    T *made = pinned<T>(count);
    unsigned long long state = 1;
    for (size_t at = 0; at < count; at++) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        made[at] = (T)ldexp((double)(long long)state, -53 - (int)(state >> 20 & 7));
    }
    return made;
}

// Also clears the results for the next use.
template <class T> void digest(const char *name, T *results, size_t count)
{
    cudaError_t launch = cudaGetLastError(), run = cudaDeviceSynchronize();
    unsigned hash = 2166136261;
    for (size_t at = 0; at < count * sizeof(T); at++) hash = (hash ^ ((unsigned char *)results)[at]) * 16777619;
    memset((void *)results, 0, count * sizeof(T));
    printf("%s %08x%s\n", name, hash, launch || run ? " FAILED" : "");
}
