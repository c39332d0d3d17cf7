"""Checking a formula at once must give the events that checking each of its steps gives."""

import random

import pytest

PROGRAM = """#include <stdio.h>
#include <string.h>
typedef REAL T;
#ifdef __CUDACC__
#define static static __device__
#endif
static unsigned long long state = 1;
static unsigned draw(unsigned below) { return ((state = state * 6364136223846793005ULL + 1) >> 33) % below; }
static int calls;
static T counted(T x) { return calls++, x; }
#define TWICE(x) ((x) + (x))

/* Near one size, and nearly equal, so that sums cancel; now and then zero, infinite or NaN. */
static T near(unsigned exponent)
{
    WORD word = (WORD)draw(2) << (8 * sizeof word - 1) | (WORD)(exponent + draw(2)) << POINT | draw(4);
    T value;
    word = draw(16) ? word : draw(4) ? 0 : (WORD)TOP << POINT | draw(2);
    memcpy(&value, &word, sizeof value);
    return value;
}

static void run(void)
{
    volatile T r;
    for (unsigned n = 0; n < ROUNDS; n++) {
        T a = near(n % TOP), b = near(n % TOP), c = near(n % TOP), d = near(draw(2) ? n % TOP : TOP / 2);
FORMULAS
    }
    printf("%d\\n", calls);
}
#undef static

#ifdef __CUDACC__
__global__ void kernel() { run(); }
int main(void) { return kernel<<<1, 1>>>(), cudaDeviceSynchronize(); }
#else
int main(void) { return run(), 0; }
#endif
"""
FORMATS = {"float": "-DWORD=unsigned -DPOINT=23 -DTOP=255", "double": "-DWORD=size_t -DPOINT=52 -DTOP=2047"}


def formula(chance, depth):
    if not depth:
        return chance.choice([*"abcdabcd", "2", "counted(a)", "(T)(a / d)", "TWICE(b)"])
    left, right = (formula(chance, chance.randrange(depth) if side else depth - 1) for side in range(2))
    return f"({left} {chance.choice('+-*')} /* and */\n {right})"


@pytest.mark.parametrize("type_", FORMATS)
@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("main.c", "gcc -O1 -DROUNDS=20000"),
        pytest.param("main.cu", "nvcc -O1 -fmad=false -DROUNDS=4100", marks=pytest.mark.gpu),
    ],
)
def test_the_events_are_those_of_the_steps(write, detect, type_, name, config):
    chance = random.Random(type_)
    formulas = "".join(f"r = {formula(chance, chance.randint(2, 4))};\n" for _ in range(25))
    folder, found = write(name, PROGRAM.replace("FORMULAS", formulas)), []
    for kinds in ("exceptional", "exceptional,cancellation"):
        run = detect(folder, "--config", f"{config} -DREAL={type_} {FORMATS[type_]}", "--kinds", kinds)
        events = [event for event in run.events if event["kind"] != "cancellation"]
        found.append((run.output, sorted((e["line"], e["column"], e["kind"], e["role"], e["count"]) for e in events)))
    assert found[0] == found[1]
    assert {(kind, role) for _, _, kind, role, _ in found[0][1]} >= {
        ("subnormal", "origin"),
        ("subnormal", "disappearance"),
        ("nan", "origin"),
        ("+inf", "propagation"),
    }
