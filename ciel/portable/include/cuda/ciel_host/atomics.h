/* Atomics, fences and cache hints. One thread runs at a time, so plain accesses will do.

   These are templates so that a program's own `atomicAdd(double *, double)`, written for old GPUs, takes precedence. */
namespace ciel_host {
template <class T> struct same { typedef T type; };
/* Signed atomics wrap round. */
template <class T> T sum(T *, T a, T b) { return a + b; }
inline int sum(int *, int a, int b) { return (int)((unsigned)a + (unsigned)b); }
#if CIEL_WARP_SIZE == 32
inline float sum(float *address, float, float value) { return ciel_atomic_sum(address, value); }
#endif
inline float2 sum(float2 *address, float2 a, float2 b)
{
    return {sum(&address->x, a.x, b.x), sum(&address->y, a.y, b.y)};
}
inline float4 sum(float4 *address, float4 a, float4 b)
{
    return {sum(&address->x, a.x, b.x), sum(&address->y, a.y, b.y), sum(&address->z, a.z, b.z),
            sum(&address->w, a.w, b.w)};
}
template <class T> T difference(T a, T b) { return a - b; }
inline int difference(int a, int b) { return (int)((unsigned)a - (unsigned)b); }
}

#define CIEL_ATOMIC_IN_SCOPE(name, op, updated, ...) \
    template <class T> CIEL_UNCHECKED T name(T *address, __VA_ARGS__) \
    { \
        ciel_poll(); \
        T old = *address; \
        *address = updated; \
        ciel_atomic_done((const void *)address, (const void *)&old, sizeof old, op, __builtin_return_address(0)); \
        return old; \
    }
#define CIEL_ATOMIC(name, ...) \
    CIEL_ATOMIC_IN_SCOPE(name, __VA_ARGS__) \
    CIEL_ATOMIC_IN_SCOPE(name##_block, __VA_ARGS__) \
    CIEL_ATOMIC_IN_SCOPE(name##_system, __VA_ARGS__)
#define CIEL_OPERAND typename ciel_host::same<T>::type

CIEL_ATOMIC(atomicAdd, CIEL_COUNTS, ciel_host::sum(address, old, value), CIEL_OPERAND value)
CIEL_ATOMIC(atomicSub, CIEL_COUNTS, ciel_host::difference(old, value), CIEL_OPERAND value)
CIEL_ATOMIC(atomicExch, CIEL_SWAPS, value, CIEL_OPERAND value)
CIEL_ATOMIC(atomicMin, CIEL_SETTLES, value < old ? value : old, CIEL_OPERAND value)
CIEL_ATOMIC(atomicMax, CIEL_SETTLES, value > old ? value : old, CIEL_OPERAND value)
CIEL_ATOMIC(atomicAnd, CIEL_SETTLES, old & value, CIEL_OPERAND value)
CIEL_ATOMIC(atomicOr, CIEL_SETTLES, old | value, CIEL_OPERAND value)
CIEL_ATOMIC(atomicXor, CIEL_COUNTS, old ^ value, CIEL_OPERAND value)
CIEL_ATOMIC(atomicInc, CIEL_COUNTS, old >= limit ? 0 : old + 1, CIEL_OPERAND limit)
CIEL_ATOMIC(atomicDec, CIEL_COUNTS, old == 0 || old > limit ? limit : old - 1, CIEL_OPERAND limit)
CIEL_ATOMIC(atomicCAS, CIEL_SWAPS, old == expected ? value : old, CIEL_OPERAND expected, CIEL_OPERAND value)

inline void __threadfence() { ciel_fence(); }
inline void __threadfence_block() { ciel_fence(); }
inline void __threadfence_system() { ciel_fence(); }
inline void __nanosleep(unsigned) { ciel_poll(); }

#define CIEL_LOAD(name) template <class T> T name(const T *address) { return *address; }
#define CIEL_STORE(name) template <class T> void name(T *address, CIEL_OPERAND value) { *address = value; }
CIEL_LOAD(__ldg) CIEL_LOAD(__ldca) CIEL_LOAD(__ldcg) CIEL_LOAD(__ldcs) CIEL_LOAD(__ldlu) CIEL_LOAD(__ldcv)
CIEL_STORE(__stwb) CIEL_STORE(__stcg) CIEL_STORE(__stcs) CIEL_STORE(__stwt)
