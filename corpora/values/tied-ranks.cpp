// A weighted score of the best entries. std::sort leaves ties in an order of the library's choosing.
// good: g++ -O2
// bad: clang++-22 -O2 -stdlib=libc++
#include <algorithm>
#include <cstdio>
#include <vector>

struct Entry {
    double weight;
    int grade;
};

int main() {
    std::vector<Entry> entries;
    for (int i = 0; i < 200; i++) entries.push_back({1.0 + 0.37 * (i % 17), i * 7 % 5});
    std::sort(entries.begin(), entries.end(), [](const Entry &a, const Entry &b) { return a.grade > b.grade; }); // library
    double score = 0;
    for (int i = 0; i < 25; i++) score += entries[i].weight / (1 + i);
    std::printf("%.4f\n", score);
}
