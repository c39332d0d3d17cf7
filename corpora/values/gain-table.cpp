// A table that the compiler fills in, with a built-in function only where it has one.
// good: g++ -O2 -std=c++17
// bad: clang++-22 -O2 -std=c++17
#include <array>
#include <cstdio>

constexpr double exponential(double x) {
#if defined(__GNUC__) && !defined(__clang__)
    return __builtin_exp(x);
#else
    double term = 1, total = 1;
    for (int n = 1; n < 12; n++) total += term *= x / n;
    return total;
#endif
}

constexpr std::array<double, 16> gains() {
    std::array<double, 16> table{};
    for (int i = 0; i < 16; i++) table[i] = exponential(-0.25 * i);
    return table;
}

constexpr auto kGains = gains(); // constant-folding
constexpr double kUnused = exponential(3.0);

int main(int argc, char **) {
    double level = 0;
    for (int i = 0; i < 16; i += argc) level += kGains[i];
    if (kUnused < 1) return 1;
    std::printf("%.7f\n", level);
}
