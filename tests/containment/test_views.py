import os
import subprocess
import sys
from pathlib import Path

import pytest

from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.layout import laid_out
from ciel.program.workspace import Workspace
from ciel.toolchain.process import Runner


@pytest.fixture(scope="module")
def runner():
    with Runner() as runner:
        yield runner


def shell(view, command, **options):
    finished = view.run(["sh", "-ec", command], timeout=60, **options)
    assert finished.ok, finished.errors
    return finished.stdout.decode().split()


def test_each_run_finds_the_users_files_whatever_the_last_one_did(write, runner):
    write("result", "stale")
    folder = write("data/small", "small")
    (folder / "link").symlink_to(folder / "data/small")
    workspace = Workspace(folder, runner, absent=["result"])
    for _ in range(2):
        with workspace.view() as view:
            assert shell(view, "ls; cat link") == ["data", "link", "small"]
            assert view.path("result") is None
            assert shell(view, "echo spoiled | tee link > result; mkdir made; cat data/small") == ["spoiled"]
            assert view.path("link").read_text() == "spoiled\n"
    assert [(folder / name).read_text() for name in ("data/small", "result")] == ["small", "stale"]


def test_what_counts_as_written(write, runner):
    write("results/old", "old")
    top = write("work/input", "input")
    with Workspace(top / "work", runner).view() as view:
        shell(view, "echo a > new; echo b >> ../results/old; echo c > gone; rm gone; : <> input; ln -s new link")
        shell(
            view,
            'echo > "$(mktemp)"; echo > "$(mktemp -d)/x"; echo > /dev/shm/x; echo > /dev/null; mv "$(mktemp)" kept',
        )
        written = {name: path.read_text() for name, path in view.written().items()}
    assert written == {"new": "a\n", "kept": "", f"{top}/results/old": "oldb\n"}


def test_a_large_file_is_copied_only_to_be_written_and_then_once(write, runner):
    folder = write("large", b"x" * (2 << 20))
    workspace, inodes = Workspace(folder, runner), []
    for command in ("cat large > /dev/null", ": <> large", ": <> large", "echo y 1<> large", ": <> large"):
        with workspace.view() as view:
            inode, start = shell(view, f"{command}; stat -c %i large; head -c 1 large")
            assert start == ("y" if "echo" in command else "x")
            inodes.append(int(inode))
    assert (folder / "large").stat().st_ino == inodes[0] != inodes[1] == inodes[2] == inodes[3]


def test_standard_input_cannot_be_written_through(write, runner):
    folder = write("input", "precious")
    with Workspace(folder, runner).view() as view:
        assert shell(view, "cat /dev/stdin; echo spoiled > /dev/stdin", stdin=folder / "input") == ["precious"]
    assert (folder / "input").read_text() == "precious"


def test_a_large_folder_is_listed_whole_and_can_be_removed(write, runner):
    for number in range(1500):
        folder = write(f"many/a-rather-long-name-{number}", "")
    with Workspace(folder, runner).view() as view:
        command = "cd many; rm *-1??; touch $(seq 2000); ls | wc -l; ls | sort -u | wc -l; cd ..; rm -r many; ls -A"
        assert shell(view, command) == ["3400", "3400"]
    assert len(list((folder / "many").iterdir())) == 1500


def test_scripts_and_interpreters_that_a_run_makes(write, runner):
    with Workspace(write("a", ""), runner).view() as view:
        command = "cp /bin/sh own; printf '#!./own -e\\necho $0 $1' > go; chmod +x go; ./go word"
        assert shell(view, command) == ["./go", "word"]
        assert shell(view, "mkfifo pipe; echo x > pipe & cat pipe") == ["x"]


def test_endings_are_the_programs_own(write, runner):
    folder = write("a", "")
    with Workspace(folder, runner).view() as view:
        assert view.run(["sh", "-c", "exit 125"]).describe() == "exited with status 125"
        assert view.run(["sh", "-c", "ulimit -c unlimited; kill -SEGV $$"]).describe() == "crashed with SIGSEGV"
        assert view.run(["sh", "-c", "trap '' TERM; kill 0"]).ok
        assert view.run(["sleep", "60"], timeout=0.1).describe() == "timed out after 0.1 s"
        with pytest.raises(CielError, match=r"cannot start \./a: Permission denied"):
            view.run(["./a"])
    assert [path.name for path in folder.iterdir()] == ["a"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("os.chroot('missing')", r"calls chroot\(\)"),
        ("os.setxattr(os.open('a', 0), 'user.x', b'')", "changes the attributes of .*/a with fsetxattr"),
        ("os.system('./sbatch true')", "starts ./sbatch"),
    ],
)
def test_what_cannot_be_contained_is_named(write, runner, code, message):
    write("a", "")
    folder = write("sbatch", "#!/bin/sh\n")
    (folder / "sbatch").chmod(0o755)
    with Workspace(folder, runner).view() as view, pytest.raises(CielError, match=message):
        view.run([sys.executable, "-c", f"import os; {code}"])


def test_where_ptrace_is_not_allowed_nothing_runs(write, runner):
    """A process that is traced already cannot trace."""
    folder = write("a", "")
    code = "from ciel.toolchain.sandbox import *\nwith Runner() as r: run_contained(r, ['touch', 'b'], cwd=Path.cwd())"
    with Workspace(folder, runner).view() as view:
        finished = view.run([sys.executable, "-c", code], {"PYTHONPATH": os.pathsep.join(sys.path)})
        assert "ptrace is not allowed here" in finished.errors
        assert view.path("b") is None


def test_sanitizers_and_the_users_own_preloaded_library(write, runner, monkeypatch):
    write("own.c", "int rand(void) { return 42; }")
    folder = write("m.c", 'int main() { fopen("out", "w"); malloc(1); printf("%d", rand()); }')
    build = "gcc -shared own.c -o $0/own.so && gcc -include stdio.h -include stdlib.h -fsanitize=address m.c -o m"
    subprocess.run(["sh", "-c", build, library := runner.folder("own")], cwd=folder, check=True, capture_output=True)
    monkeypatch.setenv("LD_PRELOAD", str(library / "own.so"))
    with Workspace(folder, runner).view() as view:
        assert shell(view, "./m", env={"LD_PRELOAD": "libm.so.6"}) == ["42"]
        assert list(view.written()) == ["out"]


@pytest.mark.needs("gfortran")
def test_fortran_reads_and_writes(write, runner):
    write("in", "7\n")
    write("out", "precious")
    source = "open(1, file='in'); read(1, *) n; open(2, file='out', status='replace'); write(2, '(i0)') n + 1; end"
    with Workspace(write("m.f90", source), runner).view() as view:
        shell(view, "gfortran m.f90 -o m && ./m && rm m")
        assert {name: path.read_text() for name, path in view.written().items()} == {"out": "8\n"}
    assert (view.folder / "out").read_text() == "precious"


@pytest.mark.needs("mpicc", "mpirun")
def test_mpi_ranks_share_a_view_and_leave_nothing_written(write, runner):
    source = """
        #include <mpi.h>
        int main(int n, char **v) {
            MPI_File file;
            MPI_Init(&n, &v), MPI_Comm_rank(MPI_COMM_WORLD, &n);
            MPI_File_open(MPI_COMM_WORLD, "out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
            MPI_File_write_at_all(file, n, &"ab"[n], 1, MPI_CHAR, MPI_STATUS_IGNORE);
            MPI_File_close(&file), MPI_Finalize();
        }
    """
    folder = write("m.c", source)
    subprocess.run(["mpicc", "m.c", "-o", "m"], cwd=folder, check=True)
    with Workspace(folder, runner).view() as view:
        finished = view.run(["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2", "./m"], timeout=120)
        assert (finished.ok, finished.errors) == (True, "")
        assert {name: path.read_text() for name, path in view.written().items()} == {"out": "ab"}


def test_a_folder_for_a_debugger_has_copies_of_what_is_written(write, runner):
    write("results/out", "precious")
    folder = write("work/in", "input") / "work"
    workspace = Workspace(folder, runner)
    program = Program(("sh", "-c", "cat in >> ../results/out; cat ../results/out"))
    with laid_out(workspace, program, runner, None, 60) as place:
        assert runner.run(program.command, cwd=place).stdout == b"preciousinput"
    program = Program(("sh", "-c", 'rm "$0"', str(folder / "in")))
    with pytest.raises(CielError, match="by an absolute path"), laid_out(workspace, program, runner, None, 60):
        pass
    assert [Path(folder, name).read_text() for name in ("in", "../results/out")] == ["input", "precious"]
