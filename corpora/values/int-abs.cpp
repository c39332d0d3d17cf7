// An unqualified abs in a template.
// good: clang++-22 -O2 -stdlib=libc++
// bad: g++ -O2
#include <cmath>
#include <cstdio>
#include <cstdlib>
template <class T> T gap(T a, T b) { return abs(a - b); } // type-width
int main(int argc, char **)
{
    double worst = 0;
    for (int i = 0; i < 5; i++) worst += gap(0.3 * i, 1.0 * argc);
    std::printf("%g\n", worst);
}
