// Newton's method with an unqualified abs, which is the integer one unless the library says otherwise.
// good: clang++-22 -O2 -stdlib=libc++
// bad: g++ -O2
#include <cmath>
#include <cstdio>
#include <cstdlib>

int main(int argc, char **) {
    double target = 19.0 + argc, x = target, step;
    int rounds = 0;
    do {
        step = (x * x * x - target) / (3 * x * x);
        x -= step;
        rounds++;
    } while (abs(step) > 1e-10); // type-width
    std::printf("%.8f after %d rounds\n", x, rounds);
}
