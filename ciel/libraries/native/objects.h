// Reaches the numbers in a library's objects, so that what goes into a call and what comes out can be compared with the
// other side's. It is C++11, includes no library header, and needs -fno-access-control.
//
// An object's numbers are found by the first of these that fits it: a number itself; Eigen's dense storage; `data()` or
// a subscript, with `size()`; the members that CIEL_FIELDS(X) names. An expression such as `a * x` is only such members.
#ifndef CIEL_OBJECTS_H
#define CIEL_OBJECTS_H
#pragma GCC system_header

// Optimising the walks would only make a slow build slower.
#ifdef __clang__
#define CIEL_WALK __attribute__((noinline, optnone))
#else
#define CIEL_WALK __attribute__((noinline, optimize("O0")))
#endif

namespace ciel_objects {

typedef decltype(sizeof 0) Size;
template <class T> T &&any();
template <bool, class T = void> struct when {};
template <class T> struct when<true, T> { typedef T type; };
template <class T> struct bare { typedef T type; };
template <class T> struct bare<const T> : bare<T> {};
template <class T> struct bare<volatile T> : bare<T> {};
template <class T> struct bare<T &> : bare<T> {};
template <class A, class B> struct same { static const bool value = false; };
template <class A> struct same<A, A> { static const bool value = true; };
template <class T> struct is_record { static const bool value = __is_class(T) || __is_union(T); };
template <int N> struct rank : rank<N - 1> {};
template <> struct rank<0> {};

template <class T> struct number { static const char letter = 0; };
#define CIEL_NUMBER_TYPE(T, its) template <> struct number<T> { static const char letter = its; };
CIEL_NUMBER_TYPE(float, 'f') CIEL_NUMBER_TYPE(double, 'd') CIEL_NUMBER_TYPE(long double, 'l')
CIEL_NUMBER_TYPE(int, 'i') CIEL_NUMBER_TYPE(unsigned, 'i') CIEL_NUMBER_TYPE(long, 'i') CIEL_NUMBER_TYPE(unsigned long, 'i')
CIEL_NUMBER_TYPE(long long, 'i') CIEL_NUMBER_TYPE(unsigned long long, 'i')

// objects.c does the rest.
struct Walk;
typedef void Visit(Walk *, const void *object);
// A call that may throw ends a basic block, and gcc fuses nothing across that.
extern "C" {
void ciel_walk_numbers(Walk *, const void *first, Size count, Size size, char letter) noexcept;
int ciel_walk_into(Walk *, int is_constant, int is_element) noexcept;
void ciel_walk_out(Walk *, int is_element) noexcept;
void ciel_object_input(int point, int part, const void *object, Visit *) noexcept;
void ciel_object_changed(int point, int part, const void *object, Visit *) noexcept;
void ciel_object_result(int point, const void *object, Visit *) noexcept;
}

template <class T> void visit(Walk *, const void *object);

template <class T> CIEL_WALK void run(Walk *walk, const T *first, Size count, Size stride)
{
    typedef typename bare<T>::type Element;
    if (!first || !ciel_walk_into(walk, 0, 1))
        return;
    if (number<Element>::letter && stride == 1)
        ciel_walk_numbers(walk, (const void *)first, count, sizeof(T), number<Element>::letter);
    else
        for (Size n = 0; n < count; n++)
            visit<Element>(walk, (const void *)(first + n * stride));
    ciel_walk_out(walk, 1);
}

// What a call's result only refers to as a constant is no part of that result.
template <class T> struct is_constant { static const bool value = false; };
template <class T> struct is_constant<const T> { static const bool value = true; };
template <class T> CIEL_WALK void member(Walk *walk, T &value)
{
    if (!ciel_walk_into(walk, is_constant<T>::value, 0))
        return;
    visit<typename bare<T>::type>(walk, (const void *)__builtin_addressof(value));
    ciel_walk_out(walk, 0);
}

// A method and a bit field have no address.
#define CIEL_FIELD(name) \
    template <class T> CIEL_WALK auto field_##name(Walk *walk, T &object, int) -> decltype(void(&(object.name))) \
    { member(walk, object.name); } \
    __attribute__((always_inline)) inline void field_##name(Walk *, Anything, long) {}
struct Anything { template <class T> __attribute__((always_inline)) Anything(T &) {} };
CIEL_FIELDS(CIEL_FIELD)
#define CIEL_VISIT_FIELD(name) field_##name(walk, object, 0);

template <class T> CIEL_WALK void by_fields(Walk *walk, T &object) { CIEL_FIELDS(CIEL_VISIT_FIELD) }

enum { DIRECT_ACCESS = 0x40 };  // Eigen's DirectAccessBit. Its expressions declare `data()` whether they have any or not.
enum { LOWER = 1, UPPER = 2, FIXED_DIAGONAL = 12 };  // Eigen's UpLoType
#define CIEL_FITS(order, ...) \
    template <class T> CIEL_WALK auto reach(Walk *walk, T &object, rank<order>) -> decltype(void((__VA_ARGS__)))
#define CIEL_IF(...) (typename when<(__VA_ARGS__)>::type *)0

CIEL_FITS(10, CIEL_IF(number<T>::letter != 0)) { ciel_walk_numbers(walk, &object, 1, sizeof object, number<T>::letter); }
template <class T, Size N> CIEL_WALK void reach(Walk *walk, T (&object)[N], rank<10>) { run(walk, object, N, 1); }
// Of a triangular or self-adjoint view, the other half may never have been set.
CIEL_FITS(9, int(T::Mode), CIEL_IF((bare<decltype(object.nestedExpression())>::type::Flags & DIRECT_ACCESS) != 0))
{
    auto &whole = object.nestedExpression();
    for (Size column = 0; column < Size(whole.cols()); column++)
        for (Size row = 0; row < Size(whole.rows()); row++)
            if (row == column ? !(int(T::Mode) & FIXED_DIAGONAL) : int(T::Mode) & (row > column ? LOWER : UPPER))
                run(walk, whole.data() + row * whole.rowStride() + column * whole.colStride(), 1, 1);
}
CIEL_FITS(8, CIEL_IF((T::Flags & DIRECT_ACCESS) != 0), object.outerSize(), object.innerStride())
{
    for (Size outer = 0; outer < Size(object.outerSize()); outer++)
        run(walk, object.data() + (outer ? outer * object.outerStride() : 0), object.innerSize(), object.innerStride());
}
CIEL_FITS(7, int(T::Flags)) { by_fields(walk, object); }
CIEL_FITS(6, (typename T::key_type *)0) { }  // a subscript would add to a map
CIEL_FITS(5, run(walk, object.valuePtr(), object.size(), 1)) { run(walk, object.valuePtr(), object.size(), 1); }
CIEL_FITS(4, run(walk, object.data(), object.size(), 1)) { run(walk, object.data(), object.size(), 1); }
CIEL_FITS(3, Size(object.size()), run(walk, &object[Size()], 1, 1))
{
    for (Size n = 0; n < Size(object.size()); n++)
        run(walk, &object[n], 1, 1);
}
CIEL_FITS(2, CIEL_IF(is_record<T>::value)) { by_fields(walk, object); }
CIEL_FITS(1, object[0], object * object)  // a SIMD vector
{
    typedef typename bare<decltype(object[0] + object[0])>::type Lane;
    run(walk, (const Lane *)&object, sizeof object / sizeof(Lane), 1);
}
template <class T> CIEL_WALK void reach(Walk *, T &, rank<0>) {}
CIEL_WALK inline void reach(Walk *walk, __complex__ float &object, rank<10>) { run(walk, (float *)&object, 2, 1); }
CIEL_WALK inline void reach(Walk *walk, __complex__ double &object, rank<10>) { run(walk, (double *)&object, 2, 1); }

template <class T> CIEL_WALK void visit(Walk *walk, const void *object) { reach(walk, *(T *)object, rank<10>()); }

#define CIEL_OF(T, object) (const void *)__builtin_addressof(object), visit<typename bare<T>::type>
#define CIEL_IS_NUMBER(T) (number<typename bare<T>::type>::letter != 0)

// A number is taken by value, since it may be a bit field, or a static constant that has no definition.
template <class T> typename when<CIEL_IS_NUMBER(T), T>::type input(int point, int part, T value) noexcept
{
    T copy = value;
    ciel_object_input(point, part, CIEL_OF(T, copy));
    return value;
}
template <class T> typename when<!CIEL_IS_NUMBER(T), T &&>::type input(int point, int part, T &&object) noexcept
{
    ciel_object_input(point, part, CIEL_OF(T, object));
    return static_cast<T &&>(object);
}

template <class T> T &&changed(int point, int part, T &&object) noexcept
{
    ciel_object_changed(point, part, CIEL_OF(T, object));
    return static_cast<T &&>(object);
}
template <class T> T &&updated(int point, int part, T &&object) noexcept
{
    ciel_object_input(point, part, CIEL_OF(T, object));
    return changed(point, part, static_cast<T &&>(object));
}

// Each of the rest ends a call. A reference that it returns is to something that it was given.
inline void finished(int point) { ciel_object_result(point, 0, 0); }
template <class T> void declared(int point, T &object) { ciel_object_result(point, CIEL_OF(T, object)); }
template <class T> T &result(int point, T &object) { return finished(point), object; }
template <class T> typename when<!same<T, typename bare<T>::type &>::value && !same<T, const typename bare<T>::type &>::value,
                                 typename bare<T>::type>::type result(int point, T &&object)
{
    typename bare<T>::type kept(static_cast<T &&>(object));
    declared(point, kept);
    return kept;
}

// An expression that the library would evaluate out of sight, by its own `eval()` or as the type that it converts to.
template <class To, class T>
__attribute__((always_inline)) inline auto evaluate(int point, T &&expression, rank<2>)
    -> typename bare<decltype(expression.eval())>::type
{
    typename bare<decltype(expression.eval())>::type kept(input(point, 1, expression).eval());
    declared(point, kept);
    return kept;
}
template <class To, class T>
__attribute__((always_inline)) inline typename when<!same<To, void>::value, To>::type evaluate(int point, T &&expression, rank<1>)
{
    To kept = input(point, 1, static_cast<T &&>(expression));
    declared(point, kept);
    return kept;
}
template <class To, class T> T &&evaluate(int, T &&expression, rank<0>) { return static_cast<T &&>(expression); }

}  // namespace ciel_objects

#undef CIEL_OF
#undef CIEL_IF
#endif
