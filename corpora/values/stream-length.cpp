// Parses with a stream, under two C++ libraries. libc++ fails on a number that a letter follows.
// good: g++ -O2
// bad: clang++-22 -O2 -stdlib=libc++
#include <cstdio>
#include <sstream>

int main()
{
    std::istringstream in("4.9X");
    double length = 0;
    in >> length; // library
    std::printf("%.3f\n", 2 * length);
}
