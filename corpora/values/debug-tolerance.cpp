// A release build iterates to another tolerance.
// good: g++ -O2
// bad: g++ -O2 -DNDEBUG
#include <cmath>
#include <cstdio>

#ifndef NDEBUG
constexpr double tolerance = 1e-9;
#else
constexpr double tolerance = 1e-4; // preprocessor
#endif

int main(int argc, char **)
{
    double x = argc, last = 0;
    while (std::fabs(x - last) > tolerance) {
        last = x;
        x = std::cos(x);
    }
    std::printf("%.9f\n", x);
}
