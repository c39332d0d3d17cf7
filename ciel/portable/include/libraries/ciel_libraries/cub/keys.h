/* The order of keys in a radix sort, for CUB and for Thrust. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <type_traits>

namespace cub {
/* A key's bits, changed so that they sort as unsigned numbers. */
template <class Key> struct NumericTraits {
    static_assert(sizeof(Key) <= 8, "Ciel's host runner sorts by radix only keys of up to 8 bytes");
    template <size_t Bytes, class Fitting, class Other>
    using if_of = typename ::std::conditional<sizeof(Key) == Bytes, Fitting, Other>::type;
    typedef typename ::std::conditional<::std::is_same<Key, long>::value || ::std::is_same<Key, unsigned long>::value,
                                        unsigned long, unsigned long long>::type WidestBits;
    typedef if_of<1, uint8_t, if_of<2, uint16_t, if_of<4, uint32_t, WidestBits>>> UnsignedBits;
    static constexpr UnsignedBits HIGH_BIT = UnsignedBits(1) << (8 * sizeof(Key) - 1);

    static UnsignedBits TwiddleIn(UnsignedBits bits) { return twiddled(bits, bits & HIGH_BIT); }
    static UnsignedBits TwiddleOut(UnsignedBits bits) { return twiddled(bits, !(bits & HIGH_BIT)); }

private:
    static UnsignedBits twiddled(UnsignedBits bits, bool is_negative)
    {
        if (!::std::is_integral<Key>::value && is_negative) return ~bits;
        return ::std::is_unsigned<Key>::value ? bits : bits ^ HIGH_BIT;
    }
};
template <class Key> struct Traits : NumericTraits<typename ::std::remove_cv<Key>::type> {};

namespace ciel {
/* The bits of a key between `begin` and `end`, as a number that sorts as the key does. The two zeros are equal. */
template <class Key> uint64_t radix_digits(Key key, int begin, int end)
{
    typename Traits<Key>::UnsignedBits raw;
    __builtin_memcpy(&raw, &key, sizeof key);
    bool is_negative_zero = !::std::is_integral<Key>::value && raw == Traits<Key>::HIGH_BIT;
    uint64_t bits = Traits<Key>::TwiddleIn(is_negative_zero ? 0 : raw);
    return end > begin ? bits >> begin & ~0ull >> (64 - (end - begin)) : 0;
}
struct radix_order {
    int begin, end;
    bool is_descending;
    template <class Key> bool operator()(const Key &a, const Key &b) const
    {
        return radix_digits(is_descending ? b : a, begin, end) < radix_digits(is_descending ? a : b, begin, end);
    }
};
}
}
