"""Projects for one toolchain, built by another."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ciel.capture.command import Dialect, Mode, parse
from ciel.capture.options import Kind
from ciel.errors import CielError
from ciel.toolchain.unit import Language

MPI = """
    #include <mpi.h>
    #include <stdio.h>
    int value(void);
    int main() {
        int mine = value(), sum, rank;
        MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Reduce(&mine, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
        if (!rank) printf("%d\\n", sum);
        return MPI_Finalize();
    }
"""
KERNEL = """
    #ifndef V
    #define V 1
    #endif
    __device__ int twice(int);
    __global__ void fill(int *out) { *out = twice(V) / 2; }
    extern "C" int value() {
        int *out, result = 0;
        cudaMalloc(&out, sizeof *out);
        fill<<<1, 1>>>(out);
        cudaMemcpy(&result, out, sizeof *out, cudaMemcpyDeviceToHost);
        return result;
    }
"""
CUDA_BUILD = (
    "nvcc -gencode arch=compute_75,code=sm_75 -Xptxas -O3 --use_fast_math -Xcompiler -fopenmp,-O2 -dc kernel.cu"
    " twice.cu && nvcc -dlink kernel.o twice.o -o device.o && nvcc -lib kernel.o twice.o device.o -o libk.a"
    " && gcc -c main.c && g++ main.o -Wl,-rpath,'$ORIGIN' -L. -lk -L/usr/local/cuda/lib64 -lcudart -fopenmp -o app"
)


def cuda_project(project, side):
    project.write({"kernel.cu": KERNEL, "twice.cu": "__device__ int twice(int x) { return 2 * x; }"})
    return project.capture(CUDA_BUILD, side=side)


@pytest.mark.needs("mpicc", "mpicxx", "mpirun")
@pytest.mark.parametrize(("compiler", "side"), [("mpicc", "gcc"), ("mpigcc", "mpicxx")])
def test_mpi(project, compiler, side):
    project.write({"main.c": MPI})
    alone = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1"
    command = f"{compiler} -shared -fPIC value.c -o libv.so && {compiler} main.c $PWD/libv.so -o app"
    build = project.capture(command, f"{alone} OMPI_MCA_btl=self,vader mpirun -np 2 ./app", side)
    assert any(Path(flag[2:], "mpi.h").exists() for flag in build.units[0].flags)
    assert project.output(build, project.trial(build)) == ["14"]


@pytest.mark.needs("gfortran")
@pytest.mark.parametrize(
    "side", ["gcc -O2 -std=c11", pytest.param("clang-22 -O2 -ffp-model=strict", marks=pytest.mark.needs("clang-22"))]
)
def test_fortran(project, side):
    module = "module m\ninterface\ninteger function value() bind(c)\nend function\nend interface\nend module\n"
    project.write({"m.f90": module, "p.F90": "use m\n#if __OPTIMIZE__ || __flang__\nprint *, value()\n#endif\nend\n"})
    build = project.capture("gfortran -c m.f90 && cc -c value.c && gfortran p.F90 m.o value.o -o app", side=side)
    assert [unit.language for unit in build.units] == [Language.FORTRAN, Language.FORTRAN, Language.C]
    project.check(build)


@pytest.mark.needs("gfortran")
def test_fortran_modules_in_one_command(project):
    slow = "".join(f"integer function f{n}()\nf{n} = {n}\nend function\n" for n in range(500))
    project.write({"m.f90": f"module m\ncontains\n{slow}end module\n", "p.f90": "use m\nprint *, f7()\nend\n"})
    assert project.output(project.capture("gfortran m.f90 p.f90 -o app")) == ["7"]


@pytest.mark.needs("nvcc")
def test_a_cuda_project_runs_on_the_host(project):
    build = cuda_project(project, "gcc -O0")
    assert build.units[0].flags == ("-fopenmp",)
    project.check(build, "kernel.cu")


@pytest.mark.needs("nvcc")
def test_a_cuda_project_builds_with_nvcc(project):
    build = cuda_project(project, "nvcc -O1")
    assert build.units[0].flags == ("-Xcompiler", "-fopenmp", "-rdc=true")
    assert build.compiler.uses_gpu


@pytest.mark.gpu
def test_a_cuda_project_runs_on_the_gpu(project):
    project.check(cuda_project(project, "nvcc -O3 --use_fast_math"), "kernel.cu")


@pytest.mark.needs("nvcc")
def test_a_gcc_project_builds_with_nvcc(project):
    command = (
        "cc -std=gnu11 -fPIC -pthread '-DV=(0,1)' -c value.c && ar q libs.a value.o"
        " && cc -shared -Wl,--whole-archive libs.a -Wl,--no-whole-archive -Wl,-soname,libv.so.1 -o libv.so.1"
        " && cc -rdynamic main.c -L. -l:libv.so.1 '-Wl,-rpath,$ORIGIN' -o app"
    )
    project.check(project.capture(command, side="nvcc"))


@pytest.mark.needs("nvcc")
@pytest.mark.parametrize(("side", "kept"), [("nvcc -O1", ("-maxrregcount=50",)), ("nvcc --maxrregcount 80", ())])
def test_a_limit_on_registers_is_kept_unless_the_configuration_sets_one(project, side, kept):
    build = project.capture("nvcc -O3 -maxrregcount 50 -x cu main.c value.c -DV=1 -o app", side=side)
    assert {tuple(flag for flag in unit.flags if "maxr" in flag) for unit in build.units} == {kept}


def test_nvcc_flags_are_read():
    args = "-c k.cpp -x cu --include-path=a,b -Xcompiler=-fPIC,-O3 -arch sm_80 -fmad=false -lineinfo -o k.o -std c++17"
    command = parse(Dialect.NVCC, args.split(), Path("/"))
    assert (command.mode, command.output) == (Mode.COMPILE, "k.o")
    assert [option.text for option in command.of(Kind.REPLACED)] == ["-O3", "-arch=sm_80", "-fmad=false"]
    kept = [option.text for option in command.options if option.kind is not Kind.REPLACED]
    assert kept == ["k.cpp cu", "-Ia", "-Ib", "-fPIC", "-std=c++17"]


@given(st.lists(st.text("ab \t\n'\"\\", min_size=1), max_size=4))
def test_response_files_keep_their_words(tmp_path_factory, values):
    folder = tmp_path_factory.getbasetemp()
    quoted = ('-DX="' + value.replace("\\", "\\\\").replace('"', '\\"') + '"' for value in values)
    (folder / "words").write_text("\r\n".join(quoted))
    assert [option.text for option in parse(Dialect.C, ["@words"], folder).options] == [f"-DX={v}" for v in values]


def database(project, *sources, run="build/app"):
    entries = [
        {
            "directory": f"{project.folder}/build",
            "file": f"../{name}",
            "command": f"ccache icc -O3 -c ../{name} -o x/y.o",
        }
        for name in sources
    ]
    project.write({"compile_commands.json": json.dumps(entries)})
    return project.capture(None, run, compile_commands=project.folder / "compile_commands.json")


@pytest.mark.parametrize("run", ["build/app", "cd build && ./app | cat", None])
def test_compile_commands(project, run):
    project.check(database(project, "main.c", "value.c", run=run))


def test_compile_commands_with_several_programs(project):
    project.write({"other.c": "int main() { return 1; }"})
    project.check(database(project, "other.c", "main.c", "value.c", run="./main"))
    with pytest.raises(CielError, match="several sources define main"):
        database(project, "other.c", "main.c", "value.c")


@pytest.mark.parametrize(
    ("sources", "message"),
    [(["main.c"], "does not say how to link"), (["value.c"], "no source defines main"), (["x.c"], "does not exist")],
)
def test_compile_commands_that_make_no_program(project, sources, message):
    with pytest.raises(CielError, match=message):
        database(project, *sources)


def test_an_error_under_compile_commands_names_the_users_file(project):
    project.write({"value.c": "int value(void) { return missing; }"})
    entry = {"directory": str(project.folder), "file": "value.c", "command": f"cc -c {project.folder}/value.c"}
    project.write({"c.json": json.dumps([entry])})
    with pytest.raises(CielError) as caught:
        project.capture(None, compile_commands=project.folder / "c.json")
    assert f"cannot compile {project.folder}/value.c" in str(caught.value)
    assert f"  {project.folder}/value.c:1:" in str(caught.value)


@pytest.mark.parametrize("text", ["{", "[]", "[1]", '[{"file": "main.c"}]', '[{"arguments": [], "file": 1}]'])
def test_malformed_compile_commands(project, text):
    project.write({"c.json": text})
    with pytest.raises(CielError, match=r"c\.json"):
        project.capture(None, compile_commands=project.folder / "c.json")
