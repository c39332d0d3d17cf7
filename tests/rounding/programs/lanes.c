/* Fails unless loops that gcc vectorises get what scalar arithmetic gives. */
enum { COUNT = 64 };

#define DIFFERS(f) \
    ciel_##f a_##f[COUNT], b_##f[COUNT], roots_##f[COUNT], quotients_##f[COUNT]; \
    static __attribute__((noinline)) void compute_##f(void) \
    { \
        for (int n = 0; n < COUNT; n++) { \
            roots_##f[n] = ciel_op1_##f(CIEL_SITE(1, sqrt), a_##f[n]); \
            quotients_##f[n] = ciel_op2_##f(CIEL_SITE(2, div), a_##f[n], b_##f[n]); \
        } \
    } \
    static int differs_##f(void) \
    { \
        for (int n = 0; n < COUNT; n++) \
            a_##f[n] = n * n, b_##f[n] = n + 7; \
        compute_##f(); \
        for (int n = 0; n < COUNT; n++) \
            if (roots_##f[n] != n || quotients_##f[n] != a_##f[n] / b_##f[n]) \
                return 1; \
        return 0; \
    }
DIFFERS(f)
DIFFERS(d)

int main(void) { return differs_f() || differs_d(); }
