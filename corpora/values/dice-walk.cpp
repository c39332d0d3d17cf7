// A walk whose steps come from a distribution that is a member.
// good: g++ -O2
// bad: clang++-22 -O2 -stdlib=libc++
#include <cstdio>
#include <random>

struct Walker {
    std::mt19937 engine{7};
    std::uniform_int_distribution<int> step{-3, 3};
    double at = 0;
    void move() { at += 0.1 * step(engine); } // library
};

int main()
{
    Walker walker;
    for (int i = 0; i < 200; i++)
        walker.move();
    std::printf("%.3f\n", walker.at);
}
