/* For the parser only. gcc's arm_neon.h builds on types that gcc predefines and clang does not. */
#ifndef CIEL_ARM_NEON_H
#define CIEL_ARM_NEON_H

#define CIEL_TUPLE(name, count) typedef struct name##x##count##_t { __ciel_##name val[count]; } name##x##count##_t;
#define CIEL_VECTOR_OF(Name, name, lane, bytes) \
    typedef lane __ciel_##name __attribute__((vector_size(bytes))); \
    typedef __ciel_##name __##Name##_t; \
    CIEL_TUPLE(name, 2) CIEL_TUPLE(name, 3) CIEL_TUPLE(name, 4)
#define CIEL_VECTORS(Stem, stem, lane, few, many) \
    CIEL_VECTOR_OF(Stem##x##few, stem##x##few, lane, 8) CIEL_VECTOR_OF(Stem##x##many, stem##x##many, lane, 16)

CIEL_VECTORS(Int8, int8, signed char, 8, 16) CIEL_VECTORS(Uint8, uint8, unsigned char, 8, 16)
CIEL_VECTORS(Int16, int16, short, 4, 8) CIEL_VECTORS(Uint16, uint16, unsigned short, 4, 8)
CIEL_VECTORS(Int32, int32, int, 2, 4) CIEL_VECTORS(Uint32, uint32, unsigned, 2, 4)
CIEL_VECTORS(Int64, int64, long, 1, 2) CIEL_VECTORS(Uint64, uint64, unsigned long, 1, 2)
CIEL_VECTORS(Float16, float16, __fp16, 4, 8)
CIEL_VECTORS(Float32, float32, float, 2, 4)
CIEL_VECTORS(Float64, float64, double, 1, 2)

#include_next <arm_neon.h>
#endif
