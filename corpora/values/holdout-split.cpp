// The error of a mean on a held-out part. The shuffle moves the engine on, which the later noise must not be blamed for.
// good: g++ -O2
// bad: clang++-22 -O2 -stdlib=libc++
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

int main() {
    std::vector<int> order(300);
    std::iota(order.begin(), order.end(), 0);
    std::mt19937 engine(5);
    std::shuffle(order.begin(), order.end(), engine); // library
    std::uniform_real_distribution<double> noise(-0.1, 0.1);
    std::vector<double> held;
    for (int i = 0; i < 60; i++) held.push_back(0.01 * order[i] + noise(engine));
    std::printf("%.6f\n", std::accumulate(held.begin(), held.end(), 0.0) / held.size());
}
