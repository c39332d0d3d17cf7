/* Reads lines of `format site operation a b c`. Prints each result twice, since a site's first evaluation takes the
 * careful path and later ones the quick one. */
#include <stdio.h>

#define EVALUATE(f, T) \
    static long double evaluate_##f(int site, int operation, T a, T b, T c, long double wide) \
    { \
        if (operation == CIEL_convert) \
            return sizeof(T) == 4 ? ciel_d_to_f(site, wide) : ciel_l_to_d(site, wide); \
        if (operation == CIEL_fma) \
            return ciel_op3_##f(site, a, b, c); \
        if (operation <= CIEL_div || (operation >= CIEL_pow && operation <= CIEL_hypot)) \
            return ciel_op2_##f(site, a, b); \
        return ciel_op1_##f(site, a); \
    }
EVALUATE(f, float)
EVALUATE(d, double)
EVALUATE(l, long double)

#define NAMED(name) {#name, CIEL_##name},
static const struct { const char *name; int operation; } operations[] = {
    NAMED(add) NAMED(sub) NAMED(mul) NAMED(div) NAMED(fma) NAMED(sqrt) NAMED(convert)
    CIEL_ROUNDED_1(NAMED) CIEL_ROUNDED_2(NAMED) CIEL_CUDA_ONLY(NAMED)
};

int main(void)
{
    char format, name[16];
    int number;
    long double a, b, c;
    while (scanf(" %c %d %15s %La %La %La", &format, &number, name, &a, &b, &c) == 6) {
        int n = 0;
        while (__builtin_strcmp(operations[n].name, name))
            n++;
        for (int again = 0; again < 2; again++) {
            volatile int operation = operations[n].operation, site = number * CIEL_OPERATIONS + operation;
            printf("%La ", format == 'f'   ? evaluate_f(site, operation, a, b, c, a)
                           : format == 'd' ? evaluate_d(site, operation, a, b, c, a)
                                           : evaluate_l(site, operation, a, b, c, a));
        }
        printf("\n");
    }
}
