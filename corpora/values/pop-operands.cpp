// A stack machine whose two pops are arguments of one call.
// good: clang++-22 -O2
// bad: g++ -O2
#include <cmath>
#include <cstdio>
#include <vector>

struct Machine {
    std::vector<double> stack;
    double pop() { double top = stack.back(); stack.pop_back(); return top; }
};

int main()
{
    Machine m{{2.0, 0.5}};
    double angle = std::atan2(m.pop(), m.pop()); // evaluation-order
    std::printf("%.6f\n", angle);
}
