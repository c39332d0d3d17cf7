// A call option by Monte Carlo. Only the normal distribution differs between the two libraries.
// good: g++ -O2
// bad: clang++-22 -O2 -stdlib=libc++
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <random>

template <class Engine> double payoff(Engine &engine, double spot) {
    std::normal_distribution<double> shock(0.0, 0.02);
    std::uniform_real_distribution<double> chance(0.0, 1.0);
    for (int day = 0; day < 15; day++) {
        spot *= std::exp(shock(engine)); // library
        if (chance(engine) < 0.01) spot *= 0.9;
    }
    return std::max(spot - 100.0, 0.0);
}

int main() {
    std::mt19937_64 engine(2024);
    double total = 0;
    for (int path = 0; path < 2000; path++) total += payoff(engine, 101.0);
    std::cout << "price " << std::setprecision(8) << total / 2000 << "\n";
}
