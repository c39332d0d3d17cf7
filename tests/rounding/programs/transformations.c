/* Error-free transformations, written in several ways. Each line prints a result that keeps nearly all its digits. */
#include <math.h>
#include <stdio.h>

#define TERMS 3000
#define MAGIC 6755399441055744.0
#define TWO_SUM(s, e, a, b) do { double sum_ = (a) + (b), part_ = sum_ - (a); \
    e = ((a) - (sum_ - part_)) + ((b) - part_); s = sum_; } while (0)

struct total { double sum, lost; };

static double term(int i) { return i % 3 == 1 ? 1.0 / i : i % 3 ? -1e13 : 1e13; }

static float kahan(void)
{
    volatile float sum = 1e4f, lost = 0;
    for (int i = 1; i <= 100 * TERMS; i++) {
        volatile float y = 1.0f / i - lost;
        volatile float next = sum + y;
        lost = (next - sum) - y;
        sum = next;
    }
    return sum;
}

static float kahan_in_place(void)
{
    float sum = 1e4f, lost = 0, old, y;
    for (int i = 1; i <= 100 * TERMS; i++) {
        old = sum;
        y = 1.0f / i + lost;
        sum += y;
        lost = (old - sum) + y;
    }
    return sum;
}

static void neumaier(struct total *total, double x)
{
    double t = total->sum + x;
    if (fabs(total->sum) >= fabs(x))
        total->lost += (total->sum - t) + x;
    else
        total->lost += (x - t) + total->sum;
    total->sum = t;
}

static void split(double a, double *high, double *low)
{
    double c = 134217729.0 * a, t = c - a;
    *high = c - t;
    *low = a - *high;
}

static double product_error(double a, double b, double p)
{
    double ah, al, bh, bl;
    split(a, &ah, &al), split(b, &bh, &bl);
    return ((ah * bh - p) + ah * bl + al * bh) + al * bl;
}

int main(void)
{
    struct total total = {0, 0};
    double sum = 0, errors = 0, error, rounded = 0, a = 1.000000123, b = 0.999999877, p = a * b;
    for (int i = 0; i < TERMS; i++) {
        neumaier(&total, term(i));
        TWO_SUM(sum, error, sum, term(i));
        errors += error;
        rounded += (i * 0.3137 + MAGIC) - MAGIC;
    }
    printf("kahan %.8e\nin place %.8e\n", kahan(), kahan_in_place());
    printf("neumaier %.16e\ntwo-sum %.16e\nrounded %.16e\n", total.sum + total.lost, sum + errors, rounded);
    printf("dekker %.16e\nfma %.16e\n", (p - 1) + product_error(a, b, p), (p - 1) + fma(a, b, -p));
}
