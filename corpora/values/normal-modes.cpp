// The lowest mode of a chain, from the Gram matrix of its stiffness.
// good: REFERENCE g++ -O2 -llapack -lblas
// bad: g++ -O2 -llapack -lblas
#include <chrono>
#include <cmath>
#include <cstdio>
#include <vector>

extern "C" {
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
            const int *, const double *, const int *, const double *, double *, const int *);
void dsyev_(const char *, const char *, const int *, double *, const int *, double *, double *, const int *, int *);
}

struct Matrix {
    int n;
    std::vector<double> v;
    explicit Matrix(int n) : n(n), v(n * n) {}
    double &operator()(int i, int j) { return v[i + n * j]; }
};

static Matrix gram(const Matrix &a) {
    Matrix c(a.n);
    const double one = 1, zero = 0;
    dgemm_("T", "N", &a.n, &a.n, &a.n, &one, a.v.data(), &a.n, a.v.data(), &a.n, &zero, &c.v[0], &c.n); // library
    return c;
}

int main() {
    auto start = std::chrono::steady_clock::now();
    Matrix k(40);
    for (int i = 0; i < k.n; i++)
        for (int j = 0; j < k.n; j++) k(i, j) = 1.0 / (1.3 + std::abs(i - j)) + (i == j);
    Matrix g = gram(k);
    std::vector<double> w(k.n), work(64 * k.n);
    int size = work.size(), info;
    dsyev_("V", "U", &g.n, g.v.data(), &g.n, w.data(), work.data(), &size, &info); // library
    std::printf("lowest %.17g, highest %.17g, shape %.17g\n", w.front(), w.back(), g(3, 0));
    std::printf("took %.6f s\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
