// An atomicAdd whose total does not depend on the order of the threads. It needs nothing from the host.
//
// Each address has a slot with bins for the whole range of its type, to which threads add with integer atomics. The
// first thread to arrive while no other is there checks whether the program has overwritten the total, and the last to
// leave writes the rounded sum back. Only those two steps keep other threads waiting. When the table is full, or a term
// is not finite, the term is added as the source says.
#ifndef CIEL_KERNELS_H
#define CIEL_KERNELS_H

#if defined(__NVCC__) || defined(__CUDA__) || defined(__HIP__)
#define CIEL_ON_DEVICE __attribute__((device))
#else
#define CIEL_ON_DEVICE
#endif
#define CIEL_BINS_FUNCTION static inline CIEL_ON_DEVICE
#include "bins.h"

namespace ciel_sum {
namespace {
typedef unsigned long long word;

#ifdef __NVCC__
template <class T> CIEL_ON_DEVICE T fetch_add(T *place, T value) { return atomicAdd(place, value); }
template <class T> CIEL_ON_DEVICE T swap_if(T *place, T expected, T value) { return atomicCAS(place, expected, value); }
CIEL_ON_DEVICE inline void fence() { __threadfence(); }
#else
template <class T> CIEL_ON_DEVICE T fetch_add(T *place, T value) { return __atomic_fetch_add(place, value, __ATOMIC_RELAXED); }
template <class T> CIEL_ON_DEVICE T swap_if(T *place, T expected, T value)
{ return __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED), expected; }
CIEL_ON_DEVICE inline void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
#endif
template <class T> CIEL_ON_DEVICE volatile T &fresh(T &place) { return place; }

// Lanes that run in step must stay in one loop until all are through: one that had left it would wait for the others,
// while they wait for it. The vote keeps the compiler from moving their work behind the loop.
CIEL_ON_DEVICE inline bool any_lane(bool waits)
{
#if defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)
    return __builtin_amdgcn_uicmp(waits, 0, 33 /* not equal */) != 0;
#else
    return waits;
#endif
}

// Every block sees its shared memory at the same addresses.
CIEL_ON_DEVICE inline word key_of(const void *address)
{
#if defined(__CUDA_ARCH__)
    unsigned is_shared, x, y, z, columns, rows;
    asm("{ .reg .pred p; isspacep.shared p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(is_shared) : "l"(address));
    asm("mov.u32 %0, %%ctaid.x; mov.u32 %1, %%ctaid.y; mov.u32 %2, %%ctaid.z; mov.u32 %3, %%nctaid.x; mov.u32 %4, %%nctaid.y;"
        : "=r"(x), "=r"(y), "=r"(z), "=r"(columns), "=r"(rows));
    if (is_shared) return 1ull << 63 | ((word(z) * rows + y) * columns + x) << 20 | (word(address) & 0xfffff);
#elif defined(__HIP_DEVICE_COMPILE__)
    word x = __builtin_amdgcn_workgroup_id_x(), y = __builtin_amdgcn_workgroup_id_y(), z = __builtin_amdgcn_workgroup_id_z();
    if (__builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void *)address))
        return 1ull << 63 | ((z << 13 ^ y) << 22 ^ x) << 16 | (word(address) & 0xffff);
#endif
    return word(address);
}

template <class T> struct format;
template <> struct format<float> {
    typedef unsigned bits;
    enum { FIRST = CIEL_FLOAT_POSITION / CIEL_BIN_BITS, BINS = 12, SLOTS = 1 << 20 };
};
template <> struct format<double> {
    typedef word bits;
    enum { FIRST = 0, BINS = 76, SLOTS = 1 << 18 };
};

// `state` counts the threads that are there, and has the bit OPEN while they may add.
enum { OPEN = 1 << 30, PROBES = 64 };
template <class T> struct slot {
    word key, bins[format<T>::BINS];
    typename format<T>::bits written;
    unsigned state;
};

#ifdef CIEL_SUMS_OF_FLOATS
CIEL_ON_DEVICE slot<float> float_slots[format<float>::SLOTS];
CIEL_ON_DEVICE inline slot<float> *slots_of(float *) { return float_slots; }
#endif
#ifdef CIEL_SUMS_OF_DOUBLES
CIEL_ON_DEVICE slot<double> double_slots[format<double>::SLOTS];
CIEL_ON_DEVICE inline slot<double> *slots_of(double *) { return double_slots; }
#endif

template <class T> struct adder {
    typedef format<T> F;
    typedef typename F::bits bits;
    union both { T value; bits raw; };

    static CIEL_ON_DEVICE bits raw(T value) { both one; one.value = value; return one.raw; }
    static CIEL_ON_DEVICE T value(bits raw) { both one; one.raw = raw; return one.value; }

    static CIEL_ON_DEVICE slot<T> *find(T *address)
    {
        word key = key_of(address), hash = key * 0x9e3779b97f4a7c15ull;
        for (unsigned probe = 0; probe < PROBES; probe++) {
            slot<T> *one = slots_of(address) + ((hash >> 40) + probe * (hash >> 20 | 1)) % F::SLOTS;
            word held = fresh(one->key);
            if (!held) held = swap_if(&one->key, word(0), key);
            if (!held || held == key) return one;
        }
        return 0;
    }

    static CIEL_ON_DEVICE void add_plainly(bits *total, T term)
    {
        for (bits old = fresh(*total), seen; (seen = swap_if(total, old, raw(value(old) + term))) != old;) old = seen;
    }

    static CIEL_ON_DEVICE void deposit(slot<T> *one, bits number)
    {
        ciel_term term = ciel_term_of(number, sizeof(T));
        for (int index = 0; index < 3; index++)
            if (long long digit = ciel_digit(term, index))
                fetch_add(&one->bins[term.position / CIEL_BIN_BITS + index - F::FIRST], word(digit));
    }

    static CIEL_ON_DEVICE void open(slot<T> *one) { fence(), fetch_add(&one->state, unsigned(OPEN)); }

    static CIEL_ON_DEVICE void start_anew_if_overwritten(slot<T> *one, bits *total)
    {
        bits now = fresh(*total);
        if (now == fresh(one->written)) return;
        CIEL_ROLLED for (int k = 0; k < F::BINS; k++) fresh(one->bins[k]) = 0;
        fence();
        if (ciel_is_finite(now, sizeof(T))) deposit(one, now);
        fresh(one->written) = now;
    }

    static CIEL_ON_DEVICE void write_back(slot<T> *one, bits *total)
    {
        long long bins[F::BINS];
        unsigned digits[F::BINS + CIEL_CARRY_DIGITS];
        int inexact;
        bits known = fresh(one->written);
        while (ciel_is_finite(known, sizeof(T))) {
            CIEL_ROLLED for (int k = 0; k < F::BINS; k++) bins[k] = (long long)fresh(one->bins[k]);
            int sign = ciel_carry_out(bins, F::BINS, digits);
            bits rounded = bits(ciel_nearest(digits, F::BINS + CIEL_CARRY_DIGITS, F::FIRST, sign, sizeof(T), &inexact));
            bits seen = swap_if(total, known, rounded);
            if (seen == known) {
                known = rounded;
                break;
            }
            // An atomic that was not rewritten has added to the total meanwhile.
            if (ciel_is_finite(seen, sizeof(T))) deposit(one, seen), deposit(one, known ^ bits(1) << (8 * sizeof(T) - 1));
            fence();
            known = seen;
        }
        fresh(one->written) = known;
    }

    static CIEL_ON_DEVICE void leave(slot<T> *one, bits *total)
    {
        for (;;) {
            fence();
            if (fetch_add(&one->state, ~0u) != (OPEN | 1)) return;
            if (swap_if(&one->state, unsigned(OPEN), 1u) != OPEN) return;  // a later thread will write it back
            fence();
            write_back(one, total);
            fence();
            if (swap_if(&one->state, 1u, 0u) == 1) return;
            open(one);  // for those that have come meanwhile
        }
    }

    static CIEL_ON_DEVICE __attribute__((noinline)) void add(T *address, T term)
    {
        bits *total = (bits *)address;
        slot<T> *one = ciel_is_finite(raw(term), sizeof(T)) ? find(address) : 0;
        if (!one) return add_plainly(total, term);
        bool is_first = fetch_add(&one->state, 1u) == 0, waits = true;
        while (any_lane(waits)) {
            if (is_first) fence(), start_anew_if_overwritten(one, total), open(one), is_first = false;
            if (waits && fresh(one->state) & OPEN) fence(), deposit(one, raw(term)), leave(one, total), waits = false;
        }
    }
};

template <class T> struct same { typedef T type; };
#ifdef CIEL_SUMS_OF_FLOATS
CIEL_ON_DEVICE inline void atomic_add(int, float *address, float term) { adder<float>::add(address, term); }
#endif
#ifdef CIEL_SUMS_OF_DOUBLES
CIEL_ON_DEVICE inline void atomic_add(int, double *address, double term) { adder<double>::add(address, term); }
#endif
// For a template that is also used with integers.
template <class T> CIEL_ON_DEVICE void atomic_add(int, T *address, typename same<T>::type term) { fetch_add(address, term); }
}
}

#endif
