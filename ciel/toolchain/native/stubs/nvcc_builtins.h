/* What nvcc knows without a declaration, so that libclang can read a program that uses it. Never compiled. */
#pragma clang system_header

enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL,
       __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE,
       __NV_THREAD_SCOPE_SYSTEM };

#define CIEL_ATOMIC(result, name) \
    template <class T, class... Rest> __device__ result __nv_atomic_##name(T *, Rest...);
CIEL_ATOMIC(__remove_cvref(T), load_n)
CIEL_ATOMIC(__remove_cvref(T), exchange_n)
CIEL_ATOMIC(__remove_cvref(T), fetch_add)
CIEL_ATOMIC(__remove_cvref(T), fetch_sub)
CIEL_ATOMIC(__remove_cvref(T), fetch_and)
CIEL_ATOMIC(__remove_cvref(T), fetch_or)
CIEL_ATOMIC(__remove_cvref(T), fetch_xor)
CIEL_ATOMIC(__remove_cvref(T), fetch_min)
CIEL_ATOMIC(__remove_cvref(T), fetch_max)
CIEL_ATOMIC(void, load)
CIEL_ATOMIC(void, store)
CIEL_ATOMIC(void, store_n)
CIEL_ATOMIC(void, exchange)
CIEL_ATOMIC(void, add)
CIEL_ATOMIC(void, sub)
CIEL_ATOMIC(void, and)
CIEL_ATOMIC(void, or)
CIEL_ATOMIC(void, xor)
CIEL_ATOMIC(void, min)
CIEL_ATOMIC(void, max)
CIEL_ATOMIC(bool, compare_exchange)
CIEL_ATOMIC(bool, compare_exchange_n)
#undef CIEL_ATOMIC
__device__ void __nv_atomic_thread_fence(int order, int scope = __NV_THREAD_SCOPE_SYSTEM);
