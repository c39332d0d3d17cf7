"""Whole jobs whose builds and runs write to the user's files, or read what is beside them."""

import os
import subprocess
import sys
import sysconfig

import pytest

PRINTS = 'printf("%.2f\\n", total(1000000));'
WRITES = 'FILE *f = fopen(v[1], "w"); fprintf(f, "%.2f\\n", total(1000000)); puts("done");'


def test_a_large_file_that_a_run_overwrites(program, ciel):
    folder = program(WRITES)
    with (folder / "restart.dat").open("wb") as file:
        file.truncate(300 << 20)
    assert ciel(folder, "isolate", "m.c", "--", "restart.dat")["verdict"] == "isolated"


@pytest.mark.parametrize("path", ["../results/out.txt", "linked/out.txt", "{folder}/out.txt"])
def test_a_file_outside_the_folder(program, write, ciel, path):
    folder = program(WRITES)
    for name in ("results", "src"):
        write(f"{name}/out.txt", "precious")
    (folder / "linked").symlink_to("../results")
    assert ciel(folder, "compare", "m.c", "--", path.format(folder=folder))["verdict"] == "different"


def test_parallel_runs_do_not_share_an_output_behind_a_link(program, write, ciel):
    folder = program(WRITES + 'fclose(f); system("sleep 0.1");')
    write("scratch/out.txt", "precious")
    (folder / "results").symlink_to("../scratch")
    result = ciel(folder, "compare", "-j2", "m.c", "--output", "results/out.txt", "--", "results/out.txt")
    assert result["verdict"] == "different"


def test_files_that_the_compilers_flags_name(program, ciel):
    sides = "gcc -O0 -Wa,-a=m.lst -Wp,-MD,m.d", "gcc -O3 -ffast-math -Wl,-Map=app.map --coverage"
    assert ciel(program(PRINTS), "compare", "m.c", "--only", "^[0-9]", sides=sides)["verdict"] == "different"


@pytest.mark.parametrize("run", ["./app", "app", "~/bin/app"])
def test_a_build_that_installs_to_the_home_folder(program, write, ciel, run):
    folder = program(PRINTS)
    write("src/Makefile", 'all: app\n\tcp app "$(HOME)/bin/app"\napp: m.c\n\t$(CC) -O2 $< -o $@\n')
    home = write("home/bin/app", "#!/bin/sh\necho old\n") / "home"
    (home / "bin/app").chmod(0o755)
    result = ciel(
        folder, "isolate", "--build", "make", "--run", run, HOME=home, PATH=f"{home}/bin:{os.environ['PATH']}"
    )
    assert result["verdict"] == "isolated"


@pytest.mark.usefixtures("fma")
def test_a_package_that_pip_installs(write, ciel):
    pytest.importorskip("pip")
    if not os.path.exists(f"{sysconfig.get_path('include')}/Python.h"):  # noqa: PTH110
        pytest.skip("Python's headers are not installed")
    write(
        "package/ext.c",
        """
        #include <Python.h>
        static PyObject *f(PyObject *self, PyObject *args) {
          double a, b, c;
          if (!PyArg_ParseTuple(args, "ddd", &a, &b, &c)) return NULL;
          return PyFloat_FromDouble(a * b + c);
        }
        static PyMethodDef m[] = {{"f", f, METH_VARARGS, 0}, {0}};
        static PyModuleDef d = {PyModuleDef_HEAD_INIT, "tiny", 0, -1, m};
        PyMODINIT_FUNC PyInit_tiny(void) { return PyModule_Create(&d); }
        """,
    )
    write("package/use.py", "import tiny; print(tiny.f(0.1, 10.0, -1.0))")
    write("package/pyproject.toml", "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']")
    top = write(
        "package/backend.py",
        """
        import subprocess, sysconfig, zipfile
        def build_wheel(folder, *args):
            subprocess.run(["cc", "-shared", "-fPIC", "-I" + sysconfig.get_path("include"), "ext.c", "-o", "tiny.so"])
            with zipfile.ZipFile(f"{folder}/tiny-1-py3-none-any.whl", "w") as wheel:
                wheel.write("tiny.so")
                wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: tiny\\nVersion: 1")
                wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: false")
                wheel.writestr("tiny-1.dist-info/RECORD", "")
            subprocess.run(["rm", "tiny.so"])
            return "tiny-1-py3-none-any.whl"
        """,
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", top / "venv"], check=True)
    build = "python -m pip install -q --no-build-isolation --no-index --force-reinstall ."
    words = "--build", build, "--run", "python use.py"
    path = f"{top}/venv/bin:{os.environ['PATH']}"
    result = ciel(top / "package", "isolate", *words, sides=("gcc -O2", "gcc -O2 -mfma"), PATH=path)
    assert [(culprit["file"], culprit["line"]) for culprit in result["culprits"]] == [("ext.c", 5)]


def test_a_project_reads_data_beside_its_folder(program, write, ciel):
    folder = program('FILE *f = fopen("../data/n", "r"); n = 10; if (f) fscanf(f, "%d", &n); printf("%.2f", total(n));')
    write("data/n", "1000000")
    assert ciel(folder, "isolate", "--build", "gcc m.c -o m", "--run", "./m")["verdict"] == "isolated"


def test_a_run_of_an_installed_copy_is_refused(program, ciel):
    folder = program(PRINTS)
    (folder.parent / "bin").mkdir()
    subprocess.run(["gcc", "m.c", "-o", "../bin/app"], cwd=folder, check=True)
    path = f"{folder.parent}/bin:{os.environ['PATH']}"
    error = ciel(folder, "isolate", "--build", "gcc m.c -o app", "--run", "app", fails=True, PATH=path)
    assert "uses nothing that the build made" in error


@pytest.mark.parametrize(("size", "then"), [("64k", ""), ("24m", ""), ("24m", 'fclose(f); remove("out");')])
def test_a_full_temporary_folder_is_named(program, ciel, tmp_path_factory, size, then):
    small = tmp_path_factory.mktemp("small")
    mount = f'mount -t tmpfs -o size={size} tmpfs "$TMPDIR" && exec "$@"'
    prefix = ["unshare", "-rm", "sh", "-c", mount, "sh"]
    if subprocess.run([*prefix, "true"], env={**os.environ, "TMPDIR": str(small)}, check=False).returncode:
        pytest.skip("no small file system can be mounted")
    folder = program(f'FILE *f = fopen("out", "w"); fprintf(f, "%*d", 32 << 20, 1); {then}')
    assert f"TMPDIR ({small}) is full" in ciel(
        folder, "compare", "m.c", "--output", "out", prefix=prefix, fails=True, TMPDIR=small
    )


@pytest.mark.parametrize(
    "build", [["m.c"], ["--build", "cp case.dat made.dat && gcc m.c -o m"]], ids=["direct", "built"]
)
def test_a_stored_run_is_reused_only_while_what_it_read_is_unchanged(write, ciel, build):
    write(
        "m.c",
        """
        #include <stdio.h>
        __attribute__((noinline)) double first(double a, double b)  { return (a + b) - a; }
        __attribute__((noinline)) double second(double a, double b) { return (a + b) - a; }
        int main(void) {
            double a, b, c, d, x, y;
            FILE *f = fopen("made.dat", "r");
            fscanf(f ? f : fopen("case.dat", "r"), "%lf %lf %lf %lf %lf %lf", &a, &b, &c, &d, &x, &y);
            puts(first(a, b) == x && second(c, d) == y ? "PASSED" : "FAILED");
        }
        """,
    )
    folder = write("case.dat", "1e16 1 1e16 1 0 0")
    cold, warm = ciel(folder, "isolate", *build), ciel(folder, "isolate", *build)
    assert (
        [culprit["line"] for culprit in cold["culprits"]] == [culprit["line"] for culprit in warm["culprits"]] == [2, 3]
    )
    assert warm["stats"]["cached"] > cold["stats"]["cached"]
    write("case.dat", "1e16 1 1    1 0 1")
    assert [culprit["line"] for culprit in ciel(folder, "isolate", *build)["culprits"]] == [2]


@pytest.mark.gpu
def test_a_cuda_program_runs_in_a_view(write, ciel, tmp_path_factory):
    write("out.txt", "precious")
    folder = write(
        "m.cu",
        """
        #include <cstdio>
        __global__ void kernel(double *x) { x[0] = x[0] * x[1] + x[2]; }
        int main() {
            double x[] = {0.1, 10, -1}, *d;
            cudaMalloc(&d, sizeof x), cudaMemcpy(d, x, sizeof x, cudaMemcpyHostToDevice);
            kernel<<<1, 1>>>(d);
            if (cudaMemcpy(x, d, sizeof x, cudaMemcpyDeviceToHost)) return 1;
            fprintf(fopen("out.txt", "w"), "%g\\n", x[0]), printf("%g\\n", x[0]);
        }
        """,
    )
    # With only PTX in the program, the driver compiles it and writes to its cache.
    sides = "nvcc --fmad=false", "nvcc -arch=compute_75"
    home = tmp_path_factory.mktemp("home")
    result = ciel(folder, "isolate", "--timeout", "20", "m.cu", sides=sides, HOME=home)
    # The driver makes the empty folder as soon as Ciel asks it for a GPU.
    assert not [path for path in home.rglob("*") if path.is_file()]
    assert [culprit["line"] for culprit in result["culprits"]] == [2]
