// Weights loads by their place in a hash table, which each library orders in its own way.
// good: g++ -O2
// bad: clang++-22 -O2 -stdlib=libc++
#include <cstdio>
#include <numeric>
#include <unordered_map>
#include <vector>

int main() {
    std::unordered_map<int, double> loads;
    for (int i = 0; i < 50; i++) loads[i * 37] = 1.0 / (i + 0.7);
    std::vector<double> weighted;
    for (auto &item : loads) weighted.push_back(item.second * (1 + weighted.size())); // library
    std::printf("%.6f\n", std::accumulate(weighted.begin(), weighted.end(), 0.0));
}
