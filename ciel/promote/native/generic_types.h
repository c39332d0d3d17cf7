// How C++ types are sorted, and the exact operations on each sort. Like the other generic headers it includes no
// library header, and is C++98 with the variadic templates that gcc and clang allow there.
#ifndef CIEL_GENERIC_TYPES_H
#define CIEL_GENERIC_TYPES_H

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

#if __cplusplus >= 201103L
#define CIEL_CONSTEXPR CIEL_FUNCTION constexpr
#define CIEL_ANY(A) A &&
#define CIEL_CHANGING(A) A &&
#else
#define CIEL_CONSTEXPR CIEL_FUNCTION
#define CIEL_ANY(A) const A &
#define CIEL_CHANGING(A) A &
#endif
#define CIEL_PASS(x) static_cast<__decltype(x)>(x)
#if __cplusplus >= 201103L && (defined(__clang__) || __GNUC__ >= 9)
#define CIEL_AT_COMPILE_TIME __builtin_is_constant_evaluated()
#else
#define CIEL_AT_COMPILE_TIME false
#endif

namespace ciel_ {

template <class T> CIEL_ANY(T) any();
template <class T> CIEL_CHANGING(T) changing();
template <bool, class T = void> struct when {};
template <class T> struct when<true, T> { typedef T type; };
template <bool, class Holder> struct lazily {};
template <class Holder> struct lazily<true, Holder> : Holder {};
template <class T> struct bare { typedef T type; };
template <class T> struct bare<T &> : bare<T> {};
template <class T> struct bare<const T> : bare<T> {};
template <class T> struct bare<volatile T> : bare<T> {};
template <class T> struct bare<const volatile T> : bare<T> {};
#if __cplusplus >= 201103L
template <class T> struct bare<T &&> : bare<T> {};
#endif

enum sort { other, integer, real, half, half_pair, complex };
template <class T, class = void> struct sort_of { static const sort value = other; };
#define CIEL_SORT(T, is) template <> struct sort_of<T> { static const sort value = is; };
#define CIEL_INTEGER(T) CIEL_SORT(signed T, integer) CIEL_SORT(unsigned T, integer)
CIEL_INTEGER(char) CIEL_INTEGER(short) CIEL_INTEGER(int) CIEL_INTEGER(long) CIEL_INTEGER(long long)
CIEL_SORT(bool, integer) CIEL_SORT(char, integer)
CIEL_SORT(float, real) CIEL_SORT(double, real) CIEL_SORT(long double, real)
CIEL_SORT(__half, half) CIEL_SORT(__half2, half_pair)
CIEL_SORT(__nv_bfloat16, half) CIEL_SORT(__nv_bfloat162, half_pair)
#if defined(__FLT16_MAX__) && !defined(CIEL_GPU_COMPILER)
CIEL_SORT(_Float16, half)
#endif
// By its setters, which std's, Thrust's and libcu++'s have, since no header may be included to name them.
template <template <class> class C, class T>
struct sort_of<C<T>, typename when<sort_of<T>::value == real && sizeof(T) <= 8,
                                   __decltype(void(((C<T> *)0)->imag(any<T>())))>::type> {
    static const sort value = sizeof(C<T>) == 2 * sizeof(T) ? complex : other;
};
template <class A> struct kind : sort_of<typename bare<A>::type> {};

// The type in which an operation on A and B is computed; void when the operation is not ours.
template <class A, class B, sort = sort_of<A>::value, sort = sort_of<B>::value> struct common_of { typedef void type; };
#define CIEL_COMMON(a, b, T) template <class A, class B> struct common_of<A, B, a, b> { typedef T type; };
CIEL_COMMON(real, real, __decltype(A() + B())) CIEL_COMMON(integer, integer, __decltype(A() + B()))
CIEL_COMMON(real, integer, A) CIEL_COMMON(integer, real, B)
CIEL_COMMON(complex, complex, A) CIEL_COMMON(complex, real, A) CIEL_COMMON(real, complex, B)
CIEL_COMMON(half, half, A) CIEL_COMMON(half_pair, half_pair, A)
template <class A, class B> struct common : common_of<typename bare<A>::type, typename bare<B>::type> {};
template <class A, class B>
struct ours { static const bool value = kind<typename common<A, B>::type>::value != other; };

// The operators and functions as they were, for other types and for compile time.
template <int Operation> struct plain;
#define CIEL_BINARY(Result, function, Left, left, symbol) \
    template <class A, class B> struct Result { typedef __decltype(left<A>() symbol any<B>()) type; }; \
    template <class A, class B> static CIEL_CONSTEXPR typename Result<A, B>::type function(Left(A) a, CIEL_ANY(B) b) \
    { return CIEL_PASS(a) symbol CIEL_PASS(b); }
#define CIEL_UNARY(Result, function, before, after) \
    template <class A> struct Result { typedef __decltype(before changing<A>() after) type; }; \
    template <class A> static CIEL_CONSTEXPR typename Result<A>::type function(CIEL_CHANGING(A) a) \
    { return before CIEL_PASS(a) after; }
#define CIEL_ARITHMETIC(name, symbol, ...) \
    template <> struct plain<CIEL_##name> { \
        CIEL_BINARY(result, of, CIEL_ANY, any, symbol) \
        CIEL_BINARY(assigned, assign, CIEL_CHANGING, changing, symbol##=) \
        __VA_ARGS__ \
    };
#define CIEL_STEPS(symbol) CIEL_UNARY(prefixed, prefix, symbol, ) CIEL_UNARY(postfixed, postfix, , symbol)
CIEL_ARITHMETIC(add, +, CIEL_STEPS(++)) CIEL_ARITHMETIC(sub, -, CIEL_STEPS(--))
CIEL_ARITHMETIC(mul, *, ) CIEL_ARITHMETIC(div, /, )
#define CIEL_ORDER(name, symbol) \
    template <> struct plain<CIEL_##name> { CIEL_BINARY(result, of, CIEL_ANY, any, symbol) };
CIEL_ORDER(lt, <) CIEL_ORDER(le, <=) CIEL_ORDER(gt, >) CIEL_ORDER(ge, >=) CIEL_ORDER(eq, ==) CIEL_ORDER(ne, !=)

// exact<T> has `from`, a conversion to T, and the functions of ciel.h under names that do not hold the format.
template <class T, sort = sort_of<T>::value> struct exact;
#define CIEL_CODE (number * int(CIEL_OPERATIONS) + Operation)
#ifdef CIEL_GPU_COMPILER
#define CIEL_WITH(function, ...) ciel_##function<Operation>(CIEL_CODE, __VA_ARGS__)
#else
#define CIEL_WITH(function, ...) ciel_##function(CIEL_CODE, __VA_ARGS__)
#endif
#define CIEL_MEMBER template <int Operation> static CIEL_FUNCTION
#define CIEL_OPERATIONS_OF(f, T) \
    CIEL_MEMBER T op(int number, T a) { return CIEL_WITH(op1_##f, a); } \
    CIEL_MEMBER T op(int number, T a, T b) { return CIEL_WITH(op2_##f, a, b); } \
    CIEL_MEMBER T op(int number, T a, T b, T c) { return CIEL_WITH(op3_##f, a, b, c); }
// A template, so that device code meets a long double only if the program has one.
#define CIEL_FROM(from, to) \
    template <class A> static CIEL_FUNCTION ciel_##to converted(int number, A x, ciel_##from *) \
    { return ciel_##from##_to_##to(CIEL_SITE(number, convert), x); }
#define CIEL_REAL(f, conversions) \
    template <> struct exact<ciel_##f, real> { \
        typedef ciel_##f T; \
        CIEL_OPERATIONS_OF(f, T) \
        CIEL_MEMBER ciel_i test(int number, T a) { return CIEL_WITH(test1_##f, a); } \
        CIEL_MEMBER ciel_i test(int number, T a, T b) { return CIEL_WITH(test2_##f, a, b); } \
        template <class A> static CIEL_FUNCTION T converted(int, A x, const void *) { return T(x); } \
        conversions \
        template <class A> static CIEL_FUNCTION T from(A x, int number = 0) { return converted(number, x, &x); } \
    };
CIEL_REAL(f, CIEL_FROM(d, f) CIEL_FROM(l, f))
CIEL_REAL(d, CIEL_FROM(f, d) CIEL_FROM(l, d))
CIEL_REAL(l, CIEL_FROM(f, l) CIEL_FROM(d, l))

template <class T> struct exact<T, integer> {
    template <class A> static CIEL_FUNCTION T from(A x) { return T(x); }
    CIEL_MEMBER T op(int, T a) { return a < 0 ? -a : a; }
    CIEL_MEMBER T op(int, T a, T b) { return plain<Operation>::of(a, b); }
    CIEL_MEMBER ciel_i test(int, T a, T b) { return plain<Operation>::of(a, b); }
};

// Float has more than twice the digits of a half, so rounding its result again is still correct, except for fma.
template <class T> struct exact<T, half> {
    typedef exact<float> base;
    template <class A> static CIEL_FUNCTION T from(A x) { return T(x); }
    template <int Operation, class... A> static CIEL_FUNCTION T op(int number, A... a)
    { return narrowed(number, base::op<Operation>(number, float(a)...)); }
#ifdef CIEL_ROUNDS_RANDOMLY
    // Beside a multiple of itself, x is rounded at a half's last place. It is moved by as much as that sum is.
    static CIEL_FUNCTION T narrowed(int number, float x)
    {
        float large = base::op<CIEL_mul>(0, float(T(x)), float(T(257.0f)) == 257.0f ? 8192.0f : 65536.0f);
        float moved = base::op<CIEL_add>(number, large, x), plain = base::op<CIEL_add>(0, large, x);
        if (base::test<CIEL_eq>(0, moved, plain) || base::test<CIEL_eq>(0, float(T(x)), x))
            return T(x);
        return T(base::op<CIEL_add>(0, x, base::op<CIEL_sub>(0, moved, plain)));
    }
#else
    static CIEL_FUNCTION T narrowed(int, float x) { return T(x); }
#endif
    CIEL_MEMBER T op(int number, T a, T b, T c)
    { return T(exact<double>::op<Operation>(number, widened(a), widened(b), widened(c))); }
    static CIEL_FUNCTION double widened(T x) { return exact<double>::from(float(x)); }
    template <int Operation, class... A> static CIEL_FUNCTION ciel_i test(int number, A... a)
    { return base::test<Operation>(number, float(a)...); }
};

template <class T> struct part_of { typedef __half type; };
template <> struct part_of<__nv_bfloat162> { typedef __nv_bfloat16 type; };
template <class T> struct exact<T, half_pair> {
    typedef typename part_of<T>::type H;
    static CIEL_FUNCTION H part(T pair, int index)
    {
        H both[2];
        __builtin_memcpy(both, &pair, sizeof pair);
        return both[index];
    }
    static CIEL_FUNCTION T from(T x) { return x; }
    template <int Operation, class... A> static CIEL_FUNCTION T op(int number, A... a)
    {
        return T(exact<H>::template op<Operation>(number, part(a, 0)...),
                 exact<H>::template op<Operation>(number, part(a, 1)...));
    }
    CIEL_MEMBER ciel_i test(int, T a, T b) { return plain<Operation>::of(a, b); }
};

#define CIEL_PARTS(f) \
    template <> struct parts<ciel_##f> { \
        CIEL_MEMBER void arithmetic(int number, int real, ciel_##f *z) { ciel_arithmetic_##f(CIEL_CODE, real, z); } \
        CIEL_MEMBER void root(int number, ciel_##f *z) { ciel_root_##f(CIEL_CODE, z); } \
        CIEL_MEMBER void power(int number, ciel_##f *z) { ciel_power_##f(CIEL_CODE, z); } \
        CIEL_MEMBER ciel_##f measure(int number, ciel_##f *z) { return ciel_measure_##f(CIEL_CODE, z[0], z[1]); } \
    };
template <class T> struct parts;
CIEL_PARTS(f)
CIEL_PARTS(d)

template <int Operation> struct measures {
    static const bool value = Operation == CIEL_fabs || Operation == CIEL_carg || Operation == CIEL_cnorm;
};
template <int Operation> struct has_complex {
    static const bool value = measures<Operation>::value || Operation == CIEL_exp || Operation == CIEL_log ||
                              Operation == CIEL_sqrt || Operation == CIEL_pow;
};

template <template <class> class C, class R> struct exact<C<R>, complex> {
    typedef C<R> T;
    template <class A> static CIEL_FUNCTION typename when<kind<A>::value == complex, T>::type from(A x)
    { return T(exact<R>::from(x.real()), exact<R>::from(x.imag())); }
    template <class A> static CIEL_FUNCTION typename when<kind<A>::value != complex, R>::type from(A x)
    { return exact<R>::from(x); }
    template <int Operation, class A, class B> static CIEL_FUNCTION T op(int number, A first, B second)
    {
        T a(first), b(second);
        R z[] = {a.real(), a.imag(), b.real(), b.imag()};
        int side = kind<A>::value == real ? CIEL_LEFT_REAL : kind<B>::value == real ? CIEL_RIGHT_REAL : 0;
        if (Operation == CIEL_sqrt)
            parts<R>::template root<Operation>(number, z);
        else if (has_complex<Operation>::value)
            parts<R>::template power<Operation>(number, z);
        else
            parts<R>::template arithmetic<Operation>(number, side, z);
        return T(z[0], z[1]);
    }
    CIEL_MEMBER typename when<!measures<Operation>::value, T>::type op(int number, T a)
    { return op<Operation>(number, a, a); }
    CIEL_MEMBER typename when<measures<Operation>::value, R>::type op(int number, T a)
    {
        R z[] = {a.real(), a.imag()};
        return parts<R>::template measure<Operation>(number, z);
    }
    CIEL_MEMBER ciel_i test(int, T a, T b) { return plain<Operation>::of(a, b); }
};

}  // namespace ciel_

#endif
