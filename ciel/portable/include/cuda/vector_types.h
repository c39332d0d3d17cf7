#ifndef __VECTOR_TYPES_H__
#define __VECTOR_TYPES_H__
#define __VECTOR_FUNCTIONS_H__
#include "ciel_host/qualifiers.h"

#define CIEL_VECTOR(name, alignment, members, parameters, ...) \
    typedef struct __align__(alignment) name { members; } name; \
    static __inline__ name make_##name parameters { name made = {__VA_ARGS__}; return made; }
#define CIEL_VECTOR1(name, T) CIEL_VECTOR(name, sizeof(T), T x, (T x), x)
#define CIEL_VECTOR2(name, T) CIEL_VECTOR(name, 2 * sizeof(T), T x; T y, (T x, T y), x, y)
#define CIEL_VECTOR3(name, T) CIEL_VECTOR(name, sizeof(T), T x; T y; T z, (T x, T y, T z), x, y, z)
#define CIEL_VECTOR4(name, T, alignment) \
    CIEL_VECTOR(name, alignment, T x; T y; T z; T w, (T x, T y, T z, T w), x, y, z, w)
#define CIEL_VECTORS(stem, T) \
    CIEL_VECTOR1(stem##1, T) CIEL_VECTOR2(stem##2, T) CIEL_VECTOR3(stem##3, T) \
    CIEL_VECTOR4(stem##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

CIEL_VECTORS(char, signed char)
CIEL_VECTORS(uchar, unsigned char)
CIEL_VECTORS(short, short)
CIEL_VECTORS(ushort, unsigned short)
CIEL_VECTORS(int, int)
CIEL_VECTORS(uint, unsigned)
CIEL_VECTORS(long, long)
CIEL_VECTORS(ulong, unsigned long)
CIEL_VECTORS(longlong, long long)
CIEL_VECTORS(ulonglong, unsigned long long)
CIEL_VECTORS(float, float)
CIEL_VECTORS(double, double)
#define CIEL_ALIGNED_VECTORS(stem, T) CIEL_VECTOR4(stem##4_16a, T, 16) CIEL_VECTOR4(stem##4_32a, T, 32)
CIEL_ALIGNED_VECTORS(long, long)
CIEL_ALIGNED_VECTORS(ulong, unsigned long)
CIEL_ALIGNED_VECTORS(longlong, long long)
CIEL_ALIGNED_VECTORS(ulonglong, unsigned long long)
CIEL_ALIGNED_VECTORS(double, double)

typedef struct dim3 {
    unsigned x, y, z;
#ifdef __cplusplus
    constexpr dim3(unsigned vx = 1, unsigned vy = 1, unsigned vz = 1) : x(vx), y(vy), z(vz) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;

#endif
