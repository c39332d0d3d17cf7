// What rewritten C++ calls where only the compiler knows the types: templates, complex and half types, constexpr
// functions. An operation on types that are not floating point is left as it was. Numbers are taken by value, since
// binding a reference to a static constant would need its definition.
#ifndef CIEL_GENERIC_H
#define CIEL_GENERIC_H

// Math functions of a program's own types, as argument-dependent lookup finds them. Outside ciel_, which has names of
// its own that would hide them.
enum { CIEL_abs = CIEL_OPERATIONS };  // fabs, for a call that keeps an integer one
namespace ciel_lookup {
template <int Operation> struct named;
#define CIEL_NAMED_AS(operation, name) \
    void name(named<0> *, named<0> *, named<0> *, named<0> *); \
    template <> struct named<CIEL_##operation> { \
        template <class... A> struct result { typedef __decltype(name(::ciel_::any<A>()...)) type; }; \
        template <class... A> static CIEL_CONSTEXPR typename result<A...>::type of(CIEL_ANY(A)... a) \
        { return name(CIEL_PASS(a)...); } \
    };
#define CIEL_NAMED(name) CIEL_NAMED_AS(name, name)
CIEL_EXACT_1(CIEL_NAMED) CIEL_EXACT_2(CIEL_NAMED) CIEL_ROUNDED_1(CIEL_NAMED) CIEL_ROUNDED_2(CIEL_NAMED)
CIEL_NAMED(rsqrt) CIEL_NAMED(fma) CIEL_NAMED(fmin) CIEL_NAMED(fmax)
CIEL_NAMED_AS(abs, abs)
}  // namespace ciel_lookup

namespace ciel_ {

#define CIEL_PAIR template <int Operation, class A, class B>
#define CIEL_IF_OURS(A, B, ...) typename when<ours<A, B>::value, __VA_ARGS__>::type
#define CIEL_IF_THEIRS(A, B, ...) \
    typename lazily<!ours<A, B>::value, typename plain<Operation>::template __VA_ARGS__>::type

// A SIMD vector is what has a subscript, and is no class, pointer or array. Its other operand may be one number.
template <class T, bool = __is_class(T) || __is_union(T), class = void> struct lane_of { typedef void type; };
template <class T>
struct lane_of<T, false, __decltype(void(any<T>()[0]), void(any<T>() * any<T>()))> : bare<__decltype(any<T>()[0])> {};
template <class A> struct is_vector { static const bool value = kind<typename lane_of<A>::type>::value == real; };
template <class A, class B, bool = is_vector<A>::value> struct vector_of : lane_of<B> {
    static const bool value = is_vector<B>::value && kind<A>::value != other;
    typedef B whole;
};
template <class A, class B> struct vector_of<A, B, true> : lane_of<A> {
    static const bool value = is_vector<B>::value || kind<B>::value != other;
    typedef A whole;
};
template <class A, class B> struct lanes : vector_of<typename bare<A>::type, typename bare<B>::type> {};
template <class L, class A> CIEL_FUNCTION typename when<is_vector<A>::value, L>::type lane(A a, unsigned i) { return a[i]; }
template <class L, class A> CIEL_FUNCTION typename when<!is_vector<A>::value, L>::type lane(A a, unsigned) { return L(a); }
#define CIEL_IF_LANES(A, B, ...) typename when<lanes<A, B>::value, __VA_ARGS__>::type
#define CIEL_IF_NEITHER(A, B, ...) \
    typename lazily<!ours<A, B>::value && !lanes<A, B>::value, typename plain<Operation>::template __VA_ARGS__>::type

CIEL_PAIR CIEL_FUNCTION CIEL_IF_LANES(A, B, typename lanes<A, B>::whole) arithmetic(int number, A a, B b)
{
    typedef typename lanes<A, B>::type L;
    typename lanes<A, B>::whole result;
    for (unsigned i = 0; i < sizeof result / sizeof(L); i++)
        result[i] = exact<L>::template op<Operation>(number, lane<L>(a, i), lane<L>(b, i));
    return result;
}
CIEL_PAIR CIEL_FUNCTION CIEL_IF_LANES(A, B, A &) assign(int number, A &a, B b)
{ return a = arithmetic<Operation>(number, a, b); }

CIEL_PAIR CIEL_CONSTEXPR CIEL_IF_OURS(A, B, typename common<A, B>::type) arithmetic(int number, A a, B b)
{
    typedef exact<typename common<A, B>::type> E;
    return CIEL_AT_COMPILE_TIME ? typename common<A, B>::type(plain<Operation>::of(a, b))
                                : E::template op<Operation>(number, E::from(a), E::from(b));
}
CIEL_PAIR CIEL_CONSTEXPR CIEL_IF_NEITHER(A, B, result<A, B>) arithmetic(int, CIEL_ANY(A) a, CIEL_ANY(B) b)
{ return plain<Operation>::of(CIEL_PASS(a), CIEL_PASS(b)); }

CIEL_PAIR CIEL_CONSTEXPR CIEL_IF_OURS(A, B, bool) compare(int number, A a, B b)
{
    typedef exact<typename common<A, B>::type> E;
    return CIEL_AT_COMPILE_TIME ? bool(plain<Operation>::of(a, b))
                                : bool(E::template test<Operation>(number, E::from(a), E::from(b)));
}
CIEL_PAIR CIEL_CONSTEXPR CIEL_IF_THEIRS(A, B, result<A, B>) compare(int, CIEL_ANY(A) a, CIEL_ANY(B) b)
{ return plain<Operation>::of(CIEL_PASS(a), CIEL_PASS(b)); }

// Storing a result in a narrower variable is a rounding of the assignment's own.
template <class T, sort = sort_of<T>::value> struct stored {
    template <class A> static CIEL_FUNCTION T of(int, A a) { return exact<T>::from(a); }
};
#ifdef CIEL_ROUNDS_RANDOMLY
template <class T> struct stored<T, real> {
    template <class A> static CIEL_FUNCTION T of(int number, A a) { return exact<T>::from(a, number); }
};
#endif

CIEL_PAIR CIEL_CONSTEXPR CIEL_IF_OURS(A, B, A &) assign(int number, A &a, B b)
{
    typedef typename bare<A>::type T;
    return a = CIEL_AT_COMPILE_TIME ? T(plain<Operation>::of(a, b))
                                    : stored<T>::of(number, arithmetic<Operation>(number, a, b)),
           a;
}
CIEL_PAIR CIEL_CONSTEXPR CIEL_IF_NEITHER(A, B, assigned<A, B>) assign(int, CIEL_CHANGING(A) a, CIEL_ANY(B) b)
{ return plain<Operation>::assign(CIEL_PASS(a), CIEL_PASS(b)); }

#define CIEL_SINGLE template <int Operation, class A>
CIEL_SINGLE CIEL_CONSTEXPR CIEL_IF_OURS(A, int, A &) prefix(int number, A &a)
{ return assign<Operation>(number, a, 1); }
CIEL_SINGLE CIEL_CONSTEXPR CIEL_IF_THEIRS(A, int, prefixed<A>) prefix(int, CIEL_CHANGING(A) a)
{ return plain<Operation>::prefix(CIEL_PASS(a)); }
template <int Operation, class A, class T> CIEL_CONSTEXPR T stepped(int number, A &a, T old)
{ return assign<Operation>(number, a, 1), old; }
CIEL_SINGLE CIEL_CONSTEXPR CIEL_IF_OURS(A, int, typename bare<A>::type) postfix(int number, A &a)
{ return stepped<Operation>(number, a, a); }
CIEL_SINGLE CIEL_CONSTEXPR CIEL_IF_THEIRS(A, int, postfixed<A>) postfix(int, CIEL_CHANGING(A) a)
{ return plain<Operation>::postfix(CIEL_PASS(a)); }

// target<add>(number, a) += b stays an operator, so that the compiler evaluates its two sides in the same order.
CIEL_SINGLE struct updated {
    int number;
    A &a;
    CIEL_CONSTEXPR updated(int number, A &a) : number(number), a(a) {}
#define CIEL_UPDATE(symbol) \
    template <class B> CIEL_CONSTEXPR A &operator symbol(const B &b) const { return assign<Operation>(number, a, b); }
    CIEL_UPDATE(+=) CIEL_UPDATE(-=) CIEL_UPDATE(*=) CIEL_UPDATE(/=)
};
CIEL_SINGLE CIEL_CONSTEXPR typename when<kind<A>::value != other, updated<Operation, A> >::type target(int number, A &a)
{ return updated<Operation, A>(number, a); }
CIEL_SINGLE CIEL_CONSTEXPR typename when<kind<A>::value == other, CIEL_CHANGING(A)>::type
target(int, CIEL_CHANGING(A) a)
{ return CIEL_PASS(a); }

template <class A> struct negates { static const bool value = kind<A>::value == real || kind<A>::value == half; };
template <class A> struct negated { typedef __decltype(-any<A>()) type; };
template <class A> CIEL_CONSTEXPR typename when<negates<A>::value, A>::type negate(int number, A a)
{ return CIEL_AT_COMPILE_TIME ? A(-a) : exact<A>::template op<CIEL_neg>(number, a); }
template <class A> CIEL_CONSTEXPR typename lazily<!negates<A>::value, negated<A> >::type negate(int, CIEL_ANY(A) a)
{ return -CIEL_PASS(a); }

// start_f<add>(number, a)(b) reads a before b is evaluated, as an operator does and a call's arguments need not.
template <class A, bool = kind<A>::value == real || kind<A>::value == integer>
struct held { typedef CIEL_ANY(A) type; };
template <class A> struct held<A, true> : bare<A> {};
#define CIEL_STARTED(function) \
    CIEL_SINGLE struct started_##function { \
        typedef typename held<A>::type Held; \
        int number; \
        Held a; \
        CIEL_CONSTEXPR started_##function(int number, Held a) : number(number), a(static_cast<Held>(a)) {} \
        template <class B> CIEL_CONSTEXPR __decltype(function<Operation>(0, any<Held>(), any<B>())) \
        operator()(CIEL_ANY(B) b) const { return function<Operation>(number, static_cast<Held>(a), CIEL_PASS(b)); } \
    }; \
    CIEL_SINGLE CIEL_CONSTEXPR started_##function<Operation, A> start_##function(int number, CIEL_ANY(A) a) \
    { return started_##function<Operation, A>(number, CIEL_PASS(a)); }
CIEL_STARTED(arithmetic)
CIEL_STARTED(compare)

// The operation of a library algorithm.
#define CIEL_FUNCTOR(function) \
    template <int Operation> struct with_##function { \
        int number; \
        CIEL_CONSTEXPR explicit with_##function(int number) : number(number) {} \
        template <class A, class B> CIEL_CONSTEXPR __decltype(function<Operation>(0, any<A>(), any<B>())) \
        operator()(CIEL_ANY(A) a, CIEL_ANY(B) b) const \
        { return function<Operation>(number, CIEL_PASS(a), CIEL_PASS(b)); } \
    };
CIEL_FUNCTOR(arithmetic)
CIEL_FUNCTOR(compare)

// The type of a math function's arguments. As in <cmath> an integer counts as double, but for abs and an exponent. A
// half intrinsic converts the others to its own type.
template <class A, bool = kind<A>::value == integer> struct inexact : bare<A> {};
template <class A> struct inexact<A, true> { typedef double type; };
template <class A, class B, sort = sort_of<A>::value, sort = sort_of<B>::value> struct joined : common<A, B> {};
template <class A, class B> struct joined<A, B, half, real> : bare<A> {};
template <class A, class B> struct joined<A, B, real, half> : bare<B> {};
template <int Operation, class... A> struct argument_of;
CIEL_SINGLE struct argument_of<Operation, A> : inexact<A> {};
template <class A> struct argument_of<CIEL_abs, A> : common<A, A> {};
template <int Operation, class A, class B, class... Rest> struct argument_of<Operation, A, B, Rest...>
    : joined<typename inexact<A>::type, typename argument_of<Operation, B, Rest...>::type> {};
template <class A, class B> struct argument_of<CIEL_ldexp, A, B> : inexact<A> {};

template <int Operation, class... A> struct called {
    static const int operation = Operation == CIEL_abs ? int(CIEL_fabs) : Operation;
    typedef typename argument_of<Operation, A...>::type T;
    static const bool is_ours = kind<T>::value == complex ? has_complex<operation>::value : kind<T>::value != other;
    struct result { typedef __decltype(exact<T>::template op<operation>(0, exact<T>::from(any<A>())...)) type; };
};

// gcc alone evaluates math functions in constant expressions.
template <int Operation, class T, sort = sort_of<T>::value> struct folded {
    static const bool exists = false;
    template <class R, class... A> static CIEL_CONSTEXPR R of(A...) { return R(); }
};
#if !defined(__clang__) && !defined(CIEL_GPU_COMPILER)
#define CIEL_FOLDED(name) \
    template <class T> struct folded<CIEL_##name, T, real> { \
        static const bool exists = true; \
        template <class R, class... A> static CIEL_CONSTEXPR R of(A... a) \
        { return sizeof(R) > 8 ? R(__builtin_##name##l(a...)) : R(__builtin_##name(a...)); } \
    };
CIEL_EXACT_1(CIEL_FOLDED) CIEL_EXACT_2(CIEL_FOLDED) CIEL_ROUNDED_1(CIEL_FOLDED) CIEL_ROUNDED_2(CIEL_FOLDED)
CIEL_FOLDED(fmin) CIEL_FOLDED(fmax) CIEL_FOLDED(fma)
#endif

#define CIEL_SEVERAL template <int Operation, class... A>
CIEL_SEVERAL CIEL_CONSTEXPR
typename lazily<called<Operation, A...>::is_ours, typename called<Operation, A...>::result>::type
call(int number, A... a)
{
    typedef called<Operation, A...> C;
    typedef exact<typename C::T> E;
    typedef folded<C::operation, typename C::T> F;
    return F::exists && CIEL_AT_COMPILE_TIME ? F::template of<typename C::result::type>(a...)
                                             : E::template op<C::operation>(number, E::from(a)...);
}
CIEL_SEVERAL struct looked_up : ciel_lookup::named<Operation>::template result<A...> {};
CIEL_SEVERAL CIEL_CONSTEXPR typename lazily<!called<Operation, A...>::is_ours, looked_up<Operation, A...> >::type
call(int, CIEL_ANY(A)... a) { return ciel_lookup::named<Operation>::of(CIEL_PASS(a)...); }

CIEL_SEVERAL CIEL_FUNCTION ciel_i test(int number, A... a)
{
    typedef exact<typename argument_of<Operation, A...>::type> E;
    return E::template test<Operation>(number, E::from(a)...);
}

CIEL_FUNCTION void sine_cosine(int number, float x, float *sin, float *cos) { ciel_sincos_f(number, x, sin, cos); }
CIEL_FUNCTION void sine_cosine(int number, double x, double *sin, double *cos) { ciel_sincos_d(number, x, sin, cos); }

// A conversion that one instantiation of a template makes, of a From to a To. In the others, where the value is not a
// From or the Actual target is not a To, the value passes through.
template <class To, sort = sort_of<To>::value> struct converter {
    template <class A> static CIEL_FUNCTION To of(int number, A a)
    { return kind<A>::value == real ? exact<To>::from(a, number) : from_integer(number, a); }
    template <class A> static CIEL_FUNCTION To from_integer(int number, A a)
    {
        int site = CIEL_SITE(number, convert);
        if (sizeof(To) == sizeof(float))
            return A(-1) < A(1) ? ciel_i_to_f(site, ciel_i(a)) : ciel_u_to_f(site, ciel_u(a));
        return A(-1) < A(1) ? ciel_i_to_d(site, ciel_i(a)) : ciel_u_to_d(site, ciel_u(a));
    }
};
template <class To> struct converter<To, integer> {
    static const int operation = sizeof(To) == 1 ? CIEL_to_bool : To(-1) < 0 ? CIEL_to_i : CIEL_to_u;
    template <class A> static CIEL_FUNCTION To of(int number, A a)
    { return To(exact<A>::template test<operation>(number, a)); }
};
template <class A> struct is_bool { static const bool value = false; };
template <> struct is_bool<bool> { static const bool value = true; };
template <class A> struct is_unsigned { static const bool value = false; };
template <> struct is_unsigned<ciel_u> { static const bool value = true; };
template <class Like, class A> struct is_a {
    static const bool value = kind<Like>::value == integer && kind<A>::value == integer && !is_bool<Like>::value &&
                              !is_bool<A>::value && (!is_unsigned<Like>::value || sizeof(A) == sizeof(Like));
};
template <class A> struct is_a<A, A> { static const bool value = true; };
template <class From, class To, class Actual, class A> struct converts {
    static const bool value = is_a<From, typename bare<A>::type>::value && is_a<To, typename bare<Actual>::type>::value;
};
#define CIEL_CONVERT(holds) \
    template <class From, class To, class Actual, class A> \
    CIEL_CONSTEXPR typename when<converts<From, To, Actual, A>::value == holds,
CIEL_CONVERT(true) To>::type convert(int number, A a)
{ return CIEL_AT_COMPILE_TIME ? To(a) : converter<To>::of(number, a); }
CIEL_CONVERT(false) A>::type convert(int, CIEL_ANY(A) a) { return CIEL_PASS(a); }

// std::plus<T> and its kin convert their operands to T, unless it is void.
template <class With, class T> struct taking {
    With with;
    CIEL_CONSTEXPR explicit taking(With with) : with(with) {}
    CIEL_CONSTEXPR T operator()(const T &a, const T &b) const { return with(a, b); }
};
template <class With> struct taking<With, void> : With { CIEL_CONSTEXPR explicit taking(With with) : With(with) {} };

}  // namespace ciel_

template <class With, template <class> class Functor, class T>
CIEL_CONSTEXPR ciel_::taking<With, T> ciel_in_place_of(With with, Functor<T>) { return ciel_::taking<With, T>(with); }

#endif
