"""Timings, dates and seeds, with real programs and clocks."""

import json
import subprocess
import sys

import pytest

import ciel

HEAD = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>
static float total(int n) {
    float sum = 0, lost = 0;
    for (int i = 0; i < n; i++) {
        float y = 0.1f - lost, t = sum + y;
        lost = (t - sum) - y;
        sum = t;
    }
    return sum;
}
static double now(void) { struct timeval t; gettimeofday(&t, 0); return t.tv_sec + 1e-6 * t.tv_usec; }
"""
COMPENSATION = {12, 13}
FAST = "gcc -O3 -ffast-math"


def program(write, body):
    return write("main.c", f"{HEAD}int main(void) {{\n{body}\n}}\n")


def compare(write, body, bad="gcc -O1", **settings):
    return ciel.compare("gcc -O0", bad, folder=program(write, body), **settings)


def masked_lines(result):
    return {item.line for item in result.varying if item.kind != "noise"}


@pytest.mark.parametrize(
    "body",
    [
        'for (int n = 10; n <= 1000000; n *= 10) printf("spike time = %.2f ms\\n", total(n) / 1000);',
        'puts("x,inlet,wall,outlet"); printf("1,300.00,%.2f,290.00\\n", 300 + total(1000000) / 1000);',
        'fprintf(fopen("out.txt", "w"), "ignition time = %.2f ms\\n", total(1000000) / 1000);',
        'srand(getpid()); printf("escape time = %.4f\\n", (total(1000000) - 99700) * (1 + rand() % 1000 * 1e-6));',
        'double t = now(); srand(time(0)); printf("took %.3f, %f\\n", total(1000000) + rand() % 999, now() - t);',
    ],
    ids=["spike", "wall", "file", "seeded-by-pid", "seeded-by-clock"],
)
def test_a_result_with_a_timings_label_is_isolated(write, body):
    result = ciel.isolate("gcc -O0", FAST, folder=program(write, body), explain=False)
    assert result.verdict == "isolated"
    assert {culprit.line for culprit in result.culprits} <= COMPENSATION


def test_every_clock_of_c_is_found_with_one_further_run(write):
    result = compare(
        write,
        r"""struct timespec a, b; struct rusage use; struct tms ticks;
        double start = now(); clock_t cpu = clock(); long tick = times(&ticks);
        clock_gettime(CLOCK_MONOTONIC, &a);
        printf("%.2f\n", total(300000));
        clock_gettime(CLOCK_MONOTONIC, &b);
        double seconds = b.tv_sec - a.tv_sec + 1e-9 * (b.tv_nsec - a.tv_nsec);
        printf("Dauer %.2f\n", now() - start);
        printf("Average Performance : %.1f +- %.1f\n", 1e3 / seconds, 30 / seconds);
        printf("cpu %f\n", (double)(clock() - cpu) / CLOCKS_PER_SEC);
        printf("ticks %ld\n", times(&ticks) - tick);
        getrusage(RUSAGE_SELF, &use);
        printf("peak %ld kB\n", use.ru_maxrss);
        time_t date = time(0);
        printf("on %s", ctime(&date));
        printf("built " __DATE__ " " __TIME__ "\n");
        printf("process %d has %p\n", getpid(), (void *)&a);""",
    )
    assert (result.verdict, result.warnings) == ("consistent", ())
    assert masked_lines(result) == set(range(2, 10))
    assert result.stats.runs == 6


def test_a_program_that_reads_no_clock_runs_twice(write):
    assert compare(write, 'printf("elapsed %f\\n", total(9));').stats.runs == 4


def test_a_column_of_costs(write):
    body = r"""puts("#  Step     Energy    (us/atom)");
    for (int step = 0; step < 3; step++) {
        struct timespec n; clock_gettime(CLOCK_MONOTONIC, &n);
        printf("%6d %14.9f %9.4f\n", step, total(step), 5 + n.tv_nsec % 10000 / 1000.0);
    }"""
    assert compare(write, body).verdict == "consistent"


@pytest.mark.parametrize("seed", ["time(0)", "time(0) / 86400", "fmod(now(), 1) * 1e6", "clock()"])
def test_a_result_seeded_from_the_clock_repeats_and_is_compared(write, seed):
    body = f'now(); srand({seed}); printf("time %.9f\\n", 1 + rand() % 99991 * 1e-5 + total(1000000) * 1e-9);'
    same = compare(write, body)
    assert (same.verdict, same.varying) == ("consistent", ())
    assert "same scripted clock" in same.warnings[0]
    assert compare(write, body, FAST).verdict == "different"


def test_coarse_timers_and_bare_dates_need_no_warning(write):
    body = r"""time_t date = time(0); double start = now(); char text[99];
    printf("%f\n", total(99));
    printf("in %ld s, or %.1f s; %e s each\n", (long)(time(0) - date), now() - start, (now() - start) / 1e9);
    strftime(text, sizeof text, "run %Y%m%d at %H%M%S", localtime(&date));
    printf("%s\nepoch %ld\n", text, (long)date);"""
    result = compare(write, body)
    assert (result.verdict, result.warnings) == ("consistent", ())
    assert masked_lines(result) - {2} == {3, 4}


def test_a_result_that_a_time_limit_cuts_short_is_not_masked(write):
    body = r"""double start = now(); float sum = 1;
    for (int n = 10; n <= 1000000 && now() - start < 2; n *= 10) sum = total(n);
    printf("sum %.2f\n", sum);"""
    assert compare(write, body, FAST).verdict == "different"


def test_a_program_that_works_for_a_set_time(write):
    body = r"""double start = now(); long rounds = 0; float sum = 0;
    while (now() - start < 0.1) sum = total(1000), rounds++;
    printf("%.5f in %ld rounds\n", sum, rounds);"""
    assert compare(write, body, FAST).verdict == "different"


def test_waits_end_on_time(write):
    source = r"""
    #include <condition_variable>
    #include <cstdio>
    #include <future>
    #include <semaphore.h>
    #include <thread>
    using namespace std::chrono;
    int main() {
        auto start = steady_clock::now();
        std::mutex mutex; std::unique_lock<std::mutex> lock(mutex); std::condition_variable never;
        std::promise<int> promise; sem_t empty; sem_init(&empty, 0, 0);
        int expired = never.wait_for(lock, 20ms) == std::cv_status::timeout;
        expired += never.wait_until(lock, system_clock::now() + 20ms) == std::cv_status::timeout;
        expired += promise.get_future().wait_for(20ms) == std::future_status::timeout;
        std::this_thread::sleep_until(steady_clock::now() + 20ms);
        timespec at; clock_gettime(CLOCK_REALTIME, &at); expired += sem_timedwait(&empty, &at) != 0;
        clock_gettime(CLOCK_MONOTONIC, &at); expired += !clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, 0);
        double seconds = duration<double>(steady_clock::now() - start).count();
        std::printf("%d expired in %.6f\n", expired, seconds);
        return expired != 5 || seconds < 0.08;
    }"""
    folder = write("main.cpp", source)
    result = ciel.compare("g++ -O0 -pthread", "g++ -O0 -g -pthread", folder=folder)
    assert (result.verdict, result.good.status, masked_lines(result)) == ("consistent", 0, {1})


def test_small_noise_is_consistent_and_stated(write):
    result = compare(write, 'srand(getpid()); printf("sum %.17g\\n", 2 + rand() % 9973 * 1e-15);')
    assert result.verdict == "consistent"
    assert "within their run-to-run noise" in result.reason


def test_a_clock_out_of_reach_is_noise_and_hides_nothing(write):
    body = 'double t = now(); float sum = total(1000000); printf("%.2f after %.9f\\n", sum, now() - t);'
    result = ciel.compare("gcc -O0 -static", f"{FAST} -static", folder=program(write, body))
    assert (result.verdict, masked_lines(result)) == ("different", set())


def test_under_a_sanitizer(write):
    body = 'double t = now(); printf("%.2f\\n", total(100)); printf("%.6f\\n", now() - t);'
    assert compare(write, body, "gcc -O0 -fsanitize=address,undefined").verdict == "consistent"


@pytest.mark.needs("gfortran")
def test_the_clocks_of_fortran_and_openmp(write):
    source = """
    use omp_lib
    real :: a, b
    integer(8) :: c, d, rate
    double precision :: start
    call cpu_time(a); call system_clock(c, rate); start = omp_get_wtime()
    print *, 1.5
    call cpu_time(b); call system_clock(d)
    print '(a, f12.6)', 'cpu', b - a
    print '(a, f12.6)', 'ticks', real(d - c) / rate
    print '(a, f12.6)', 'omp', omp_get_wtime() - start
    end
    """
    settings = {"build": "gfortran -fopenmp main.f90 -o main", "run": "./main"}
    result = ciel.compare("gcc -O0", "gcc -O1", folder=write("main.f90", source), **settings)
    assert (result.verdict, masked_lines(result)) == ("consistent", {2, 3, 4})


@pytest.mark.needs("mpicc", "mpirun")
def test_under_mpirun(write):
    source = r"""
    #include <mpi.h>
    #include <stdio.h>
    int main(int count, char **words) {
        int rank; double share = 0.1, sum;
        MPI_Init(&count, &words); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        double start = MPI_Wtime();
        MPI_Reduce(&share, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
        if (!rank) printf("%.17g\n%.9f s\n", sum, MPI_Wtime() - start);
        MPI_Finalize();
    }"""
    settings = {"build": "mpicc main.c -o main", "run": "mpirun --allow-run-as-root --oversubscribe -n 2 ./main"}
    result = ciel.compare("gcc -O0", "gcc -O1", folder=write("main.c", source), **settings)
    assert (result.verdict, masked_lines(result)) == ("consistent", {2})


@pytest.mark.needs("cmake", "ctest")
def test_a_ctest_suite(write):
    source = """
    #include <unistd.h>
    int main(void) {
        usleep(getpid() % 4 * 10000);
        volatile double big = 1e16, one = 1;
        double b = big, lost = (b + one) - b;
        return lost != 0;
    }"""
    write("t.c", source)
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(t C)\nadd_executable(t t.c)\nenable_testing()\n"
    folder = write("CMakeLists.txt", lists + "add_test(NAME t COMMAND t)\n")
    settings = {"build": "cmake -B b && cmake --build b", "run": "ctest --test-dir b", "explain": False}
    result = ciel.isolate("gcc -O2", "gcc -Ofast", folder=folder, **settings)
    assert (result.verdict, [culprit.line for culprit in result.culprits]) == ("isolated", [5])


def test_scripts_and_make_around_the_program(write):
    script = "import subprocess, threading, time\nstart = time.time()\nthreading.Event().wait(0.01)\n"
    write("driver.py", script + "subprocess.run('./main', timeout=60)\nprint(f'in {time.time() - start:.2f}s')\n")
    write("Makefile", f"check: main\n\t@touch stamp; bash -c 'time {sys.executable} driver.py'\nmain: main.c\n")
    folder = program(write, 'printf("%f\\n", total(9));')
    result = ciel.compare("gcc -O0", "gcc -O1", folder=folder, build="make main", run="make check")
    assert (result.verdict, result.good.status) == ("consistent", 0)


@pytest.mark.parametrize("command", [("detect", "--config", "gcc -O0"), ("trace", "--good", "gcc", "--bad", "gcc -g")])
def test_other_commands_know_timings(write, command):
    folder = program(write, 'double t = now(); printf("%f\\n", total(99)); printf("Zeit %.9f\\n", now() - t);')
    words = [sys.executable, "-m", "ciel", *command, "main.c", "--json", "out.json"]
    subprocess.run(words, cwd=folder, capture_output=True, check=True)
    document = json.loads((folder / "out.json").read_text())
    assert document["output_changed" if "detect" in command else "outputs_differ"] is False


@pytest.mark.gpu
def test_a_time_that_the_gpu_measured(write):
    source = r"""
    #include <cstdio>
    __global__ void halve(float *x) { *x /= 2; }
    int main() {
        float *x, milliseconds; cudaEvent_t start, end;
        cudaMallocHost(&x, sizeof *x); *x = 3;
        cudaEventCreate(&start); cudaEventCreate(&end);
        cudaEventRecord(start); halve<<<1, 1>>>(x); cudaEventRecord(end); cudaDeviceSynchronize();
        cudaEventElapsedTime(&milliseconds, start, end);
        printf("%g\nkernel: %f\n", *x, milliseconds);
    }"""
    result = ciel.compare("nvcc -O0", "nvcc -O3", folder=write("main.cu", source))
    assert (result.verdict, masked_lines(result), result.warnings) == ("consistent", {2}, ())
