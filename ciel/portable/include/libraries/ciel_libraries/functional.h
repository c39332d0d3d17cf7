/* The parts of libcu++ that CUB's callers count on: the toolkit's if there is one, or else the C++ library's. */
#pragma once
#include <functional>
#include <iterator>
#include <limits>
#include <type_traits>

#if __has_include(<cuda/std/functional>) && __cplusplus >= 201703L
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#else
namespace cuda { namespace std { using namespace ::std; } }
#endif

#if __has_include(<cuda/__functional/maximum.h>) && __cplusplus >= 201703L
#include <cuda/functional>
#else
namespace cuda {
#define CIEL_CHOICE(name, takes_second) \
    template <class T = void> struct name { \
        T operator()(const T &a, const T &b) const { return takes_second ? b : a; } \
    }; \
    template <> struct name<void> { \
        template <class A, class B> typename ::std::common_type<A, B>::type operator()(const A &a, const B &b) const \
        { \
            return takes_second ? b : a; \
        } \
    };
CIEL_CHOICE(maximum, a < b)
CIEL_CHOICE(minimum, !(a < b))
}
#endif
