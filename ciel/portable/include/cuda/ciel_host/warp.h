/* Shuffles, votes, matches and reductions within a warp. */
#if CIEL_WARP_SIZE == 64
typedef ciel_lanes ciel_mask;
#else
typedef unsigned ciel_mask;
#endif

namespace ciel_host {
/* CUDA takes a distance modulo 32. In HIP, one that the warp does not reach shows code written for wider warps. */
inline unsigned distance(int operand, int width)
{
    bool fits = width > 0 && width <= CIEL_WARP_SIZE && !(width & (width - 1));
#if defined(__HIPCC__) && CIEL_WARP_SIZE == 32
    fits = fits && operand < 32;
#endif
    if (!fits) ciel_refuse_shuffle(width, operand);
    return CIEL_WARP_SIZE == 32 ? operand & 31 : operand;
}
template <class T> long long bits(const T &value)
{
    static_assert(sizeof(T) <= sizeof(long long), "a warp exchanges at most 8 bytes a lane");
    long long all = 0;
    __builtin_memcpy(&all, &value, sizeof(T));
    return all;
}
template <class T> T shuffle(ciel_mask mask, T value, unsigned source)
{
    long long parts[(sizeof(T) + 7) / 8] = {};
    __builtin_memcpy(parts, (const void *)&value, sizeof(T));
    for (long long &part : parts) part = ciel_warp(mask, CIEL_SHUFFLE, part, source);
    __builtin_memcpy((void *)&value, parts, sizeof(T));
    return value;
}
/* The toolkit has overloads, not templates, so small integers come back as int. */
template <class T> struct shuffled { typedef T type; };
template <> struct shuffled<bool> { typedef int type; };
template <> struct shuffled<char> { typedef int type; };
template <> struct shuffled<signed char> { typedef int type; };
template <> struct shuffled<unsigned char> { typedef int type; };
template <> struct shuffled<short> { typedef int type; };
template <> struct shuffled<unsigned short> { typedef int type; };
}

#define CIEL_SHUFFLE_FROM(name, Operand, moved, source) \
    template <class T> \
    typename ciel_host::shuffled<T>::type name(ciel_mask mask, T value, Operand operand, int width = CIEL_WARP_SIZE) \
    { \
        ciel_lanes lane = ciel_lane(), step = ciel_host::distance(moved, width); \
        ciel_lanes first = lane & -width, last = first + width - 1; \
        return (void)last, ciel_host::shuffle(mask, value, source); \
    }
CIEL_SHUFFLE_FROM(__shfl_sync, int, operand & (width - 1), first + step)
CIEL_SHUFFLE_FROM(__shfl_up_sync, unsigned, operand, lane >= first + step ? lane - step : lane)
CIEL_SHUFFLE_FROM(__shfl_down_sync, unsigned, operand, lane + step <= last ? lane + step : lane)
CIEL_SHUFFLE_FROM(__shfl_xor_sync, int, operand, (lane ^ step) <= last ? lane ^ step : lane)

inline void __syncwarp(ciel_mask mask = ~ciel_mask(0)) { ciel_warp(mask, CIEL_SYNC, 0, 0); }
inline ciel_mask __activemask(int line = __builtin_LINE()) { return ciel_active_lanes(line); }
inline ciel_mask __ballot_sync(ciel_mask mask, int predicate) { return ciel_warp(mask, CIEL_BALLOT, predicate, 0); }
inline int __any_sync(ciel_mask mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(ciel_mask mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }
inline int __uni_sync(ciel_mask mask, int vote) { return __all_sync(mask, vote) | !__any_sync(mask, vote); }

template <class T> ciel_mask __match_any_sync(ciel_mask mask, T value)
{
    return ciel_warp(mask, CIEL_MATCH, ciel_host::bits(value), 0);
}
template <class T> ciel_mask __match_all_sync(ciel_mask mask, T value, int *all)
{
    ciel_mask present = __ballot_sync(mask, 1);
    *all = __match_any_sync(mask, value) == present;
    return *all ? mask : 0;
}

#define CIEL_REDUCE(name, op, T) \
    inline T __reduce_##name##_sync(ciel_mask mask, T value) { return (T)ciel_warp(mask, op, value, 0); }
CIEL_REDUCE(add, CIEL_SUM, int)
CIEL_REDUCE(min, CIEL_MIN, int)
CIEL_REDUCE(max, CIEL_MAX, int)
CIEL_REDUCE(add, CIEL_SUM, unsigned)
CIEL_REDUCE(min, CIEL_MIN, unsigned)
CIEL_REDUCE(max, CIEL_MAX, unsigned)
CIEL_REDUCE(and, CIEL_AND, unsigned)
CIEL_REDUCE(or, CIEL_OR, unsigned)
CIEL_REDUCE(xor, CIEL_XOR, unsigned)

/* The forms from before CUDA 9, which HIP still uses. They act on the lanes that reach the call together. */
#define CIEL_MASKLESS(name, Operand) \
    template <class T> \
    typename ciel_host::shuffled<T>::type name(T value, Operand operand, int width = CIEL_WARP_SIZE, \
                                               int line = __builtin_LINE()) \
    { \
        return name##_sync(__activemask(line), value, operand, width); \
    }
CIEL_MASKLESS(__shfl, int)
CIEL_MASKLESS(__shfl_up, unsigned)
CIEL_MASKLESS(__shfl_down, unsigned)
CIEL_MASKLESS(__shfl_xor, int)

#ifdef __HIPCC__
typedef unsigned long long ciel_ballot;
#else
typedef unsigned ciel_ballot;
#endif
inline ciel_ballot __ballot(int vote, int line = __builtin_LINE()) { return __ballot_sync(__activemask(line), vote); }
inline int __any(int vote, int line = __builtin_LINE()) { return __any_sync(__activemask(line), vote); }
inline int __all(int vote, int line = __builtin_LINE()) { return __all_sync(__activemask(line), vote); }
