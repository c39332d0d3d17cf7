/* What the edits of this package refer to. It includes nothing, so that it can come first in any unit. */
#ifdef __cplusplus
extern "C" {
#endif
void ciel_fill(void *, __SIZE_TYPE__, int);
void ciel_fill_untouched(void *, __SIZE_TYPE__, int);
void ciel_allocating(int);
#ifdef __cplusplus
}
#define CIEL_HOLD auto &&
#define CIEL_HOLD_VALUE auto
#define CIEL_PASS(x) static_cast<decltype(x) &&>(x)
#define CIEL_IS_PLAIN(x) __is_pod(__typeof__(x))
#else
#define CIEL_HOLD __auto_type
#define CIEL_HOLD_VALUE __auto_type
#define CIEL_PASS(x) x
#define CIEL_IS_PLAIN(x) 1
#endif

#ifdef CIEL_RIGHT_TO_LEFT
#define CIEL_THEN(first, second) second first
#else
#define CIEL_THEN(first, second) first second
#endif

#ifdef CIEL_INITIALISE
/* The optimiser sees through this, as it would through the user's own initialiser. */
#define CIEL_FILL(x, slot) __builtin_memset((void *)&(x), 0, sizeof(x))
#define CIEL_FILL_UNTOUCHED CIEL_FILL
#else
#define CIEL_FILL(x, slot) ciel_fill((void *)&(x), sizeof(x), slot)
#define CIEL_FILL_UNTOUCHED(x, slot) ciel_fill_untouched((void *)&(x), sizeof(x), slot)
#endif

#define CIEL_SATURATED(x, least, most) __extension__({ \
        long double ciel_value = x; \
        ciel_value != ciel_value ? 0 : ciel_value < least ? least : ciel_value > most ? most : ciel_value; \
    })

#define CIEL_ANY(name, type) typedef type __attribute__((__may_alias__)) ciel_any_##name;
CIEL_ANY(short, short)
CIEL_ANY(unsigned_short, unsigned short)
CIEL_ANY(int, int)
CIEL_ANY(unsigned_int, unsigned int)
CIEL_ANY(long, long)
CIEL_ANY(unsigned_long, unsigned long)
__extension__ CIEL_ANY(long_long, long long)
__extension__ CIEL_ANY(unsigned_long_long, unsigned long long)
CIEL_ANY(float, float)
CIEL_ANY(double, double)
CIEL_ANY(long_double, long double)
