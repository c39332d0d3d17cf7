"""A cross compiler for AArch64, whose programs run under qemu."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest

import ciel
from ciel.errors import CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.promotion import Promotion
from ciel.machine.elf import Elf
from ciel.machine.instructions import count_arithmetic
from ciel.program.request import make_job
from ciel.sides.baseline import measure
from ciel.sides.context import Context
from ciel.toolchain.process import Runner

ARM = "aarch64-linux-gnu-gcc"
pytestmark = [
    pytest.mark.needs(ARM, "qemu-aarch64"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="this machine is not x86-64"),
]
AREA = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(int argc, char **argv) {
    clock_t start = clock();
    double a = atof(argv[1]), b = atof(argv[2]);
    double area = a * a - b * b;
    printf("area %.17g\ntime %.6f s\n", area, (double)(clock() - start) / CLOCKS_PER_SEC);
}
"""


def test_a_contraction_is_isolated_with_its_cause_flag_and_patch(write):
    folder = write("m.c", AREA)
    result = ciel.isolate("gcc -O2", f"{ARM} -O2", ["m.c"], ["0.1", "0.1"], folder=folder, patch=True, precise=False)
    assert [(item.line, item.cause) for item in result.culprits] == [(7, "contraction")]
    assert result.flags.avoid_configuration == f"{ARM} -O2 -ffp-contract=off"
    assert "m.c" in result.patch.text
    assert [item.kind for item in result.varying] == ["timing"]
    assert not result.warnings


def test_a_project_runs_its_programs_by_their_own_names(write):
    write("m.c", AREA)
    write("n.c", '#include <stdio.h>\nint main(void) { puts("int n = 3;"); }')
    build = "cc n.c -o n && ./n > g.c && cc -c g.c && ar rcs libg.a g.o && cc m.c -L. -lg -o app"
    folder = write("run.sh", "./app 0.1 0.1 | head -1")
    result = ciel.compare("gcc -O2", f"{ARM} -O2", folder=folder, build=build, run="sh run.sh")
    [difference] = result.differences
    assert difference.good == "area 0"
    assert abs(float(difference.bad.split()[1])) == 8.3266726846886737e-19


def test_promoted_values_are_the_same_bits_on_both_targets(write):
    folder = write(
        "m.c",
        r"""
        #include <math.h>
        #include <stdio.h>
        int main(void) {
            static const double values[] = {0.1, -3.7, 1e-310, 1e300, 0.0, -0.0, 123456.789, 1e-40, INFINITY, 0.75};
            for (int i = 0; i < 100; i++) {
                volatile double a = values[i / 10], b = values[i % 10];
                volatile float f = a, g = b;
                printf("%a %a %a %a %a %a %a ", a * b + a, a / b - b, sqrt(a), exp(a), sin(a), pow(a, b), log(a));
                printf("%a %a %a %a %a %lld\n", f * g + f, expf(f), tanf(f), powf(f, g), fmin(a, b), (long long)a);
            }
        }
        """,
    )
    job = make_job(folder, {"good": "gcc -O2", "bad": f"{ARM} -O2", "sources": ["m.c"]})
    with Runner() as runner:
        baseline = measure(Context(job, runner))
        instrument = Instrumenter(baseline)
        everything = [Promotion(instrument.read())]
        good, bad = (side.run(instrument.build(side, everything), 100).run for side in (baseline.good, baseline.bad))
    assert baseline.good_run.run.stdout != baseline.bad_run.run.stdout
    assert good.stdout.count(b"\n") == 100
    assert good.stdout.splitlines() == bad.stdout.splitlines()


def test_a_missing_emulator_is_named(write, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if "qemu" in str(name) else which(name))
    monkeypatch.setattr("ciel.toolchain.cross.is_registered", lambda target: False)
    with pytest.raises(CielError, match=r"compiles for aarch64.*Install qemu-aarch64"):
        ciel.compare("gcc", ARM, ["m.c"], ["1", "2"], folder=write("m.c", AREA))


@pytest.mark.parametrize(("flag", "fused"), [("-ffp-contract=fast", 1), ("-ffp-contract=off", 0)])
def test_fused_instructions_are_told_by_their_bytes(write, flag, fused):
    folder = write("f.c", "double f(double a, double b, double c) { return a * b + c; }")
    subprocess.run([ARM, "-O2", flag, "-c", "f.c"], cwd=folder, check=True)
    elf = Elf((folder / "f.o").read_bytes())
    code = b"".join(elf.content(section) for section in elf.sections if section.is_code)
    assert count_arithmetic(code, elf.is_aarch64) == (fused, 2 - 2 * fused)


def test_the_tracer_compiles_for_aarch64(tmp_path):
    source = Path(ciel.__file__).with_name("toolchain") / "native" / "view" / "all.c"
    checks = ["-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types", "-Werror=int-conversion"]
    subprocess.run([ARM, "-std=gnu11", *checks, source, "-o", tmp_path / "view"], check=True)
    assert Elf((tmp_path / "view").read_bytes()).is_aarch64
