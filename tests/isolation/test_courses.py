"""Programs in which rounding differs everywhere, and changes which lines are printed."""

import ciel

STEPS = "".join(f"    x = x * 0.9{n:03}1 + 0.0{n:03}7;\n" for n in range(160))
PROGRAM = f"""#include <stdio.h>
#include <stdlib.h>
static double last(double x) {{ FAULT return x; }}
static double mixed(double x) {{\n{STEPS}    return x;\n}}
int main(int argc, char **argv) {{
    for (int n = 0; n < 12; n++) {{
        double x = mixed(n + atof(argv[1])), y = x / 9;
        for (int step = 0; step < 200; step++)
            y = 3.9 * y - 3.9 * y * y;
        while (y > 0.1) {{
            puts("retry");
            y -= 0.2;
        }}
        printf("value %.17g\\n", last(x));
    }}
}}
"""


def run(write, fault, flags=""):
    folder = write("main.c", PROGRAM.replace("FAULT", fault))
    return ciel.isolate("gcc -O1", f"gcc -O2 -mfma {flags}", args=["0.3"], folder=folder, explain=False)


def test_another_number_of_iterations_is_rounding(write, fma):
    result = run(write, "")
    assert result.verdict == "rounding" and result.sensitive
    assert "which lines are written" in result.reason


def test_a_fault_is_found_among_other_numbers_of_iterations(write, fma):
    result = run(
        write, "volatile double zero = 0; double q = zero / zero; if (q == q) x *= 1.001;", "-ffinite-math-only"
    )
    assert (result.verdict, result.up_to, [item.line for item in result.culprits]) == ("isolated", "rounding", [3])
