/* Evaluates each operation on many seeded operands, ordinary and not, and prints a checksum of its results.
 * With the argument `careful`, every evaluation takes the careful path. With a second one, subnormals are flushed. */
#include <stdio.h>
#include <string.h>

enum { EVALUATIONS = 6000 };
static int careful;
static unsigned long long state = 1;

static unsigned long long next(void)
{
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return state ^ state >> 29;
}

/* Often zero, short, near the last one or at an end of the range. Made of bits, since the process may flush. */
#define OPERAND(f, Word, digits, bias) \
    static ciel_##f operand_##f(void) \
    { \
        static Word last; \
        int kind = next() % 16; \
        Word fraction = next() >> (65 - digits), exponent = bias - 30 + next() % 40; \
        union { Word word; ciel_##f value; } made; \
        if (kind < 3) \
            fraction &= (Word)7 << (digits - 4); \
        if (kind == 3 || kind == 4) \
            exponent = next() % (2 * bias + 2); \
        if (kind == 5) \
            exponent = next() % 2 ? next() % 3 : 2 * bias + 1 - next() % 3; \
        made.word = kind == 6 ? 0 : kind == 7 ? last ^ next() % 4 : exponent << (digits - 1) | fraction; \
        if (kind == 8 && next() % 8 == 0) \
            made.word = (Word)(2 * bias + 1) << (digits - 1); \
        last = made.word ^= (Word)(next() % 2) << (8 * sizeof(Word) - 1); \
        return made.value; \
    } \
    static unsigned long long word_##f(ciel_##f value) \
    { \
        union { ciel_##f value; Word word; } given = {value}; \
        return (Word)(given.word << 1) > (Word)(2 * bias + 1) << digits ? 1 : given.word; /* one NaN */ \
    }
OPERAND(f, unsigned, 24, 127)
OPERAND(d, unsigned long long, 53, 1023)

/* The vectors stay in registers across the evaluation, which must leave all of each as it was. */
typedef float lanes __attribute__((vector_size(32)));
#define CHECK(f, name, number, quickly, carefully) \
    { \
        int site = CIEL_SITE(number, name); \
        unsigned long long sum = 0; \
        lanes x = {1, 2, 3, 4, 5, 6, 7, 8}, y = x + x, z = y + x; \
        for (int n = 0; n < EVALUATIONS; n++) { \
            ciel_##f a = operand_##f(), b = operand_##f(); \
            x += 1, y += x, z -= x; \
            sum = sum * 31 + word_##f(careful ? carefully : quickly); \
            x -= 1, y -= x, z += x; \
        } \
        x += y - z * 4; \
        printf("%s %s %llx %g %g\n", #f, #name, sum, x[0], x[7]); \
    }
#define ONE(f, name, number) CHECK(f, name, number, ciel_op1_##f(site, a), ciel_op3_##f(site, a, 0, 0))
#define TWO(f, name, number) CHECK(f, name, number, ciel_op2_##f(site, a, b), ciel_op3_##f(site, a, b, 0))
#define TEST(f, name, number) \
    CHECK(f, name, number, (ciel_##f)ciel_test2_##f(site, a, b), \
          (ciel_##f)ciel_test2_l(site, ciel_##f##_to_l(CIEL_convert, a), ciel_##f##_to_l(CIEL_convert, b)))
#define ALL(f, first) \
    TWO(f, add, first) TWO(f, sub, first + 1) TWO(f, mul, first + 2) TWO(f, div, first + 3) \
    TWO(f, fmin, first + 4) ONE(f, neg, first + 5) ONE(f, fabs, first + 6) ONE(f, sqrt, first + 7) \
    TEST(f, lt, first + 8) TEST(f, ge, first + 9)

int main(int count, char **arguments)
{
    careful = !strcmp(arguments[1], "careful");
    if (count > 2) {
#ifdef __x86_64__
        __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
        __asm__ volatile("msr fpcr, %0" : : "r"(1ul << 24));
#endif
    }
    ALL(f, 1)
    ALL(d, 11)
    CHECK(d, convert, 21, ciel_f_to_d(site, ciel_d_to_f(site, a)),
          ciel_l_to_d(CIEL_convert, ciel_f_to_l(site, ciel_l_to_f(site, ciel_d_to_l(CIEL_convert, a)))))
    return 0;
}
