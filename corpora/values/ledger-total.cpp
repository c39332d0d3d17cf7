// Sums a ledger with std::reduce, which libraries group differently.
// good: clang++-22 -O2 -std=c++17 -stdlib=libc++
// bad: g++ -O2 -std=c++17
#include <cstdio>
#include <numeric>
#include <vector>

int main() {
    std::vector<float> entries;
    for (int i = 1; i < 5000; i++) entries.push_back(i % 2 ? 1000.0f / i : -999.0f / i);
    float first = std::accumulate(entries.begin(), entries.begin() + 10, 0.0f);
    float total = std::reduce(entries.begin(), entries.end(), 0.0f); // library
    std::printf("%.6f %.6f\n", first, total);
}
