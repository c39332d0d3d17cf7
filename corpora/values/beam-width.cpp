// An unqualified sqrt of a float is computed in double by one library, and in float by the other.
// good: g++ -O2
// bad: clang++-22 -O2 -stdlib=libc++
#include <cmath>
#include <cstdio>

int main(int argc, char **) {
    double total = 0;
    for (int i = 0; i < 100; i++) {
        float area = 2.0f + i * argc;
        total += sqrt(area) - 1.4142; // type-width
    }
    std::printf("%.10f\n", total);
}
