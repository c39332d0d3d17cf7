/* nvcc's built-in atomics. There is one memory here, so the scope does not matter. */
enum {
    __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL,
    __NV_ATOMIC_SEQ_CST
};
enum {
    __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE,
    __NV_THREAD_SCOPE_SYSTEM
};
namespace ciel_host {
template <class T> struct plain { typedef T type; };
template <class T> struct plain<volatile T> : plain<T> {};
template <class T> struct plain<const T> : plain<T> {};
template <class T> struct plain<const volatile T> : plain<T> {};
}
#define CIEL_VALUE typename ciel_host::plain<T>::type
#define CIEL_PLAIN(address) const_cast<CIEL_VALUE *>(address)

inline void __nv_atomic_thread_fence(int order, int = 0) { if (order != __NV_ATOMIC_RELAXED) ciel_fence(); }
#define CIEL_NV_UPDATE(fetching, plain, atomic) \
    template <class T> CIEL_VALUE __nv_atomic_##fetching(T *address, CIEL_VALUE value, int order, int = 0) \
    { \
        return __nv_atomic_thread_fence(order), atomic(CIEL_PLAIN(address), value); \
    } \
    template <class T> void __nv_atomic_##plain(T *address, CIEL_VALUE value, int order, int = 0) \
    { \
        __nv_atomic_##fetching(address, value, order); \
    }
CIEL_NV_UPDATE(fetch_add, add, atomicAdd) CIEL_NV_UPDATE(fetch_sub, sub, atomicSub)
CIEL_NV_UPDATE(fetch_min, min, atomicMin) CIEL_NV_UPDATE(fetch_max, max, atomicMax)
CIEL_NV_UPDATE(fetch_and, and, atomicAnd) CIEL_NV_UPDATE(fetch_or, or, atomicOr)
CIEL_NV_UPDATE(fetch_xor, xor, atomicXor) CIEL_NV_UPDATE(exchange_n, store_n, atomicExch)

template <class T> CIEL_UNCHECKED CIEL_VALUE __nv_atomic_load_n(T *address, int, int = 0)
{
    ciel_poll();
    CIEL_VALUE value = *CIEL_PLAIN(address);
    ciel_atomic_done(CIEL_PLAIN(address), &value, sizeof value, CIEL_LOADS, __builtin_return_address(0));
    return value;
}
template <class T>
CIEL_UNCHECKED bool __nv_atomic_compare_exchange_n(T *address, CIEL_VALUE *expected, CIEL_VALUE value, bool,
                                                   int order, int, int = 0)
{
    __nv_atomic_thread_fence(order);
    ciel_poll();
    CIEL_VALUE old = *CIEL_PLAIN(address);
    bool is_expected = !__builtin_memcmp(&old, expected, sizeof old);
    if (is_expected) *CIEL_PLAIN(address) = value;
    *expected = old;
    ciel_atomic_done(CIEL_PLAIN(address), &old, sizeof old, CIEL_SWAPS, __builtin_return_address(0));
    return is_expected;
}
template <class T> void __nv_atomic_load(T *address, CIEL_VALUE *result, int order, int = 0)
{
    *result = __nv_atomic_load_n(address, order);
}
template <class T> void __nv_atomic_store(T *address, const CIEL_VALUE *value, int order, int = 0)
{
    __nv_atomic_store_n(address, *value, order);
}
template <class T> void __nv_atomic_exchange(T *address, const CIEL_VALUE *value, CIEL_VALUE *old, int order, int = 0)
{
    *old = __nv_atomic_exchange_n(address, *value, order);
}
template <class T>
bool __nv_atomic_compare_exchange(T *address, CIEL_VALUE *expected, const CIEL_VALUE *value, bool is_weak, int order,
                                  int order_if_not, int = 0)
{
    return __nv_atomic_compare_exchange_n(address, expected, *value, is_weak, order, order_if_not);
}
