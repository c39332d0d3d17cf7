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
template <class T> T difference(T a, T b) { return a - b; }
inline int difference(int a, int b) { return (int)((unsigned)a - (unsigned)b); }
}

#define CIEL_ATOMIC_IN_SCOPE(name, updated, ...) \
    template <class T> CIEL_UNCHECKED T name(T *address, __VA_ARGS__) \
    { \
        ciel_poll(); \
        T old = *address; \
        *address = updated; \
        ciel_atomic_done((const void *)address, (const void *)&old, sizeof old, __builtin_return_address(0)); \
        return old; \
    }
#define CIEL_ATOMIC(name, ...) \
    CIEL_ATOMIC_IN_SCOPE(name, __VA_ARGS__) \
    CIEL_ATOMIC_IN_SCOPE(name##_block, __VA_ARGS__) \
    CIEL_ATOMIC_IN_SCOPE(name##_system, __VA_ARGS__)
#define CIEL_OPERAND typename ciel_host::same<T>::type

CIEL_ATOMIC(atomicAdd, ciel_host::sum(address, old, value), CIEL_OPERAND value)
CIEL_ATOMIC(atomicSub, ciel_host::difference(old, value), CIEL_OPERAND value)
CIEL_ATOMIC(atomicExch, value, CIEL_OPERAND value)
CIEL_ATOMIC(atomicMin, value < old ? value : old, CIEL_OPERAND value)
CIEL_ATOMIC(atomicMax, value > old ? value : old, CIEL_OPERAND value)
CIEL_ATOMIC(atomicAnd, old & value, CIEL_OPERAND value)
CIEL_ATOMIC(atomicOr, old | value, CIEL_OPERAND value)
CIEL_ATOMIC(atomicXor, old ^ value, CIEL_OPERAND value)
CIEL_ATOMIC(atomicInc, old >= limit ? 0 : old + 1, CIEL_OPERAND limit)
CIEL_ATOMIC(atomicDec, old == 0 || old > limit ? limit : old - 1, CIEL_OPERAND limit)
CIEL_ATOMIC(atomicCAS, old == expected ? value : old, CIEL_OPERAND expected, CIEL_OPERAND value)

inline void __threadfence() { ciel_poll(); }
inline void __threadfence_block() { ciel_poll(); }
inline void __threadfence_system() { ciel_poll(); }
inline void __nanosleep(unsigned) { ciel_poll(); }

#define CIEL_LOAD(name) template <class T> T name(const T *address) { return *address; }
#define CIEL_STORE(name) template <class T> void name(T *address, CIEL_OPERAND value) { *address = value; }
CIEL_LOAD(__ldg) CIEL_LOAD(__ldca) CIEL_LOAD(__ldcg) CIEL_LOAD(__ldcs) CIEL_LOAD(__ldlu) CIEL_LOAD(__ldcv)
CIEL_STORE(__stwb) CIEL_STORE(__stcg) CIEL_STORE(__stcs) CIEL_STORE(__stwt)
