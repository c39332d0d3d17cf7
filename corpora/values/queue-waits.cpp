// Threads draw arrivals from the library's default engine, which is another generator in each library.
// good: g++ -O2 -pthread
// bad: clang++-22 -O2 -pthread -stdlib=libc++
#include <cstdio>
#include <random>
#include <thread>

static void simulate(unsigned seed, double *mean) {
    std::default_random_engine engine(seed); // library
    std::exponential_distribution<double> gap(0.8);
    std::uniform_int_distribution<int> items(1, 6);
    double wait = 0, total = 0;
    for (int i = 0; i < 5000; i++) {
        wait += 0.3 * items(engine); // library
        wait -= gap(engine);
        total += wait = wait < 0 ? 0 : wait;
    }
    *mean = total / 5000;
}

int main() {
    double means[2];
    std::thread first(simulate, 1, &means[0]), second(simulate, 2, &means[1]);
    first.join(), second.join();
    std::printf("%.5f %.5f\n", means[0], means[1]);
}
