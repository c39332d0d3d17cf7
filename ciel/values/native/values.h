/* Included ahead of a source whose values are compared with the other side's. It is C89 and C++98, and includes nothing.
 *
 * A `point` is the number of a tap. Its `part` 0 is the result, and the others are a call's inputs. A `layout` has a
 * letter for each field of an element: f and d for reals, and c, h, i and q for integers of 1, 2, 4 and 8 bytes. */
#ifndef CIEL_VALUES_H
#define CIEL_VALUES_H
#pragma GCC system_header

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the tap does anything in this run. */
int ciel_is_on(int point);
/* Each returns the good side's value, where that is to be given. A result also ends its call, as ciel_done does. */
float ciel_take_f(int point, int part, float value);
double ciel_take_d(int point, int part, double value);
long double ciel_take_l(int point, int part, long double value);
__extension__ long long ciel_take_i(int point, int part, long long value);
/* The same for numbers in memory, which are overwritten. */
void ciel_values(int point, int part, void *first, unsigned long bytes, const char *layout);
/* For a result that points to numbers. */
void ciel_memory(int point, const char *layout, const volatile void *first);
/* An input that is only compared. */
void *ciel_text(int point, int part, const void *text);

/* What a call may read or write. `count` is how many arguments of the call are lent in these three ways. */
void *ciel_lend(int point, int part, int count, const char *layout, int is_written, const volatile void *first);
void *ciel_lend_handle(int point, int part, int count, const volatile void *handle);
void ciel_lend_engine(int point, int part, int count, void *engine, unsigned long size, unsigned long (*draw)(void *));
void ciel_done(int point);
/* A call that returns a handle, such as a plan, keeps what it is given. Later calls reach that through the handle. */
void *ciel_keep(int index, const char *layout, int is_written, const volatile void *first);
void ciel_kept(const volatile void *handle);
/* Tells where a variable ends, for pointers into it. */
void ciel_known(const volatile void *first, unsigned long size);

/* Compilers evaluate the calls in one expression in any order, so what happens within each is matched apart. */
void ciel_enter(int point);
void ciel_leave(int point);

int ciel_compared_printf(int point, const char *format, ...);
int ciel_compared_fprintf(int point, void *stream, const char *format, ...);
int ciel_compared_sprintf(int point, char *text, const char *format, ...);
int ciel_compared_snprintf(int point, char *text, __SIZE_TYPE__ size, const char *format, ...);

#ifndef __cplusplus

#define CIEL_AFTER(after, call) __extension__({ __auto_type ciel_result = call; after; ciel_result; })
#define CIEL_OBJECT(point, part, layout, value) \
    __extension__({ __auto_type ciel_object = (0, value); \
                    ciel_values(point, part, &ciel_object, sizeof ciel_object, layout); ciel_object; })
#define CIEL_DONE(point, call) CIEL_AFTER(ciel_done(point), call)
#define CIEL_MEMORY(point, layout, call) CIEL_AFTER(ciel_memory(point, layout, ciel_result), call)
#define CIEL_KEEP ciel_keep
#define CIEL_KEPT(call) CIEL_AFTER(ciel_kept(ciel_result), call)
#define CIEL_LEAVE(point, call) CIEL_AFTER(ciel_leave(point), call)
#define CIEL_TEXT ciel_text
#define CIEL_LEND ciel_lend
#define CIEL_LEND_HANDLE ciel_lend_handle

#else
}

namespace ciel_tap {

/* A template may be instantiated with several types, so these go by overloading. */
inline float take(int point, int part, float value) { return ciel_take_f(point, part, value); }
inline double take(int point, int part, double value) { return ciel_take_d(point, part, value); }
inline long double take(int point, int part, long double value) { return ciel_take_l(point, part, value); }
template <class T> T take(int point, int part, T value) { return (T)ciel_take_i(point, part, (long long)value); }

template <class T> T object(int point, int part, const char *layout, T value)
{
    ciel_values(point, part, &value, sizeof value, layout);
    return value;
}

template <class T> T *memory(int point, const char *layout, T *first) { return ciel_memory(point, layout, first), first; }

template <class T> const T &elements(int point, int part, int, const char *layout, const T &all)
{
    ciel_values(point, part, (void *)all.data(), all.size() * sizeof *all.data(), layout);
    return all;
}

template <class T> T made(int point, const char *layout, T all)
{
    elements(point, 0, 0, layout, all);
    return all;
}

template <class T> T &lend_elements(int point, int part, int count, const char *layout, T &all)
{
    ciel_known(all.data(), all.size() * sizeof *all.data());
    ciel_lend(point, part, count, layout, 1, all.size() ? all.data() : 0);
    return all;
}

template <class T> T *text(int point, int part, T *value) { return (T *)ciel_text(point, part, value); }
template <class T> const T &string(int point, int part, const T &value)
{
    ciel_text(point, part, value.c_str());
    return value;
}

/* For a pointer, or an iterator that is nothing but one. */
template <class T> T lend(int point, int part, int count, const char *layout, int is_written, T first)
{
    void *address;
    __builtin_memcpy(&address, &first, sizeof address);
    ciel_lend(point, part, count, layout, is_written, address);
    return first;
}

template <class T> T &lend_variable(int point, int part, int count, const char *layout, T &variable)
{
    ciel_known(&variable, sizeof variable);
    ciel_lend(point, part, count, layout, 1, &variable);
    return variable;
}

template <class T> T *lend_handle(int point, int part, int count, T *handle)
{
    ciel_lend_handle(point, part, count, handle);
    return handle;
}

template <class T> unsigned long draw(void *engine) { return (unsigned long)(*(T *)engine)(); }
template <class T> T &lend_engine(int point, int part, int count, T &engine)
{
    ciel_lend_engine(point, part, count, &engine, sizeof engine, draw<T>);
    return engine;
}

template <class T> T *keep(int index, const char *layout, int is_written, T *first)
{
    return (T *)ciel_keep(index, layout, is_written, first);
}

template <class T> T *kept(T *handle) { return ciel_kept(handle), handle; }

#if __cplusplus >= 201103L
template <class T> T then(void (*after)(int), int point, T &&result)
{
    after(point);
    return static_cast<T &&>(result);
}
#else
template <class T> T then(void (*after)(int), int point, T result)
{
    after(point);
    return result;
}
#endif

}

#define CIEL_OBJECT ::ciel_tap::object
#define CIEL_DONE(point, call) ::ciel_tap::then(ciel_done, point, call)
#define CIEL_MEMORY ::ciel_tap::memory
#define CIEL_KEEP ::ciel_tap::keep
#define CIEL_KEPT ::ciel_tap::kept
#define CIEL_LEAVE(point, call) ::ciel_tap::then(ciel_leave, point, call)
#define CIEL_TEXT ::ciel_tap::text
#define CIEL_LEND ::ciel_tap::lend
#define CIEL_LEND_HANDLE ::ciel_tap::lend_handle

#endif
#endif
