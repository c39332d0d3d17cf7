"""The product's injection, debugger session, search and placing, against gdb and this processor's x87 unit.

The x87 is a fair stand-in for a GPU: its status word has the bits of TRAPSTS in the same order, and it delivers a trap
late, at the next x87 instruction, which may be on another line or in another function.
"""

import subprocess
from types import SimpleNamespace

import pytest

from ciel.detect import amd_session
from ciel.detect.amd import cut_short, placed
from ciel.detect.amd_session import Session
from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.workspace import Workspace
from ciel.toolchain.process import Runner
from native_detectors.amd.assembly import Listing
from native_detectors.amd.debugger import End
from native_detectors.amd.search import search
from native_detectors.record import Kind

pytestmark = pytest.mark.needs("gdb")


class X87:
    status_register = "$fstat & 63"
    fence = ("fwait",)

    def entries(self, assembly):
        return {"main"}

    def enable(self, causes):
        word = 0x37F & ~(causes.value & 63)
        return ("fnclex", f"movw ${word}, -256(%rsp)", "fldcw -256(%rsp)")

    def shield(self, instruction):
        return None

    def can_raise(self, instruction):
        return instruction.startswith(("fadd", "fsub", "fmul", "fdiv"))

    def jumps(self, instruction):
        return instruction.startswith(("j", "call", "ret"))

    def ends(self, instruction):
        return False

    def format_of(self, instruction):
        return "long double"


PLANTED = """
    #include <stdio.h>
    volatile long double zero = 0, one = 1, big = 1e4000L, small = 1e-4900L, tiny = 1e-4940L, r;
    __attribute__((noinline)) long double ratio(long double a, long double b) {
        return a / b;
    }
    int main(int count, char **words) {
        for (int i = 0; i < 100; i++)
            r = ratio(i % 2, zero);
        r = big * big;
        r = small * small;
        r = tiny + one;
        r = one / 3;
        fputs(words[1], fopen("written", "a"));
        printf("%s %c %Lg", words[1], getchar(), r);
        return 7;
    }
"""


class Flawed(X87):
    """Cannot mask anything."""

    def enable(self, causes):
        return super().enable(causes | 31)


@pytest.fixture
def hunt(write):
    def hunt(text, machine=None, timeout=60, **options):
        machine, folder = machine or X87(), write("app.c", text)
        assembly = subprocess.check_output(["gcc", "-O1", "-g", "-w", "-S", "app.c", "-o", "-"], cwd=folder, text=True)
        listings = [Listing(assembly, machine)]
        with Runner() as runner:
            session = Session("gdb", machine, Workspace(folder, runner), runner, write("in", "x") / "in", timeout)
            built = {}

            def run(changed):
                built[0] = runner.folder("program") / "app"
                subprocess.run(["gcc", "-xassembler", "-", "-o", built[0]], input=changed[0], text=True, check=True)
                return session.run(Program(("./app", "it's $HOME; *"), {"app": built[0]}))

            result = search(listings, run, **options)
            session.show_output()
            events = list(placed(result.found, listings, built, folder, runner))
        assert not (folder / "written").exists()
        return result, [(event.line, event.function, event.kind.value, event.role.value) for event in events]

    return hunt


def test_every_cause_is_placed_although_its_trap_comes_late(hunt, capfd):
    result, events = hunt(PLANTED)
    assert events == [
        (4, "ratio", "nan", "origin"),
        (4, "ratio", "division-by-zero", "origin"),
        (9, "main", "+inf", "origin"),
        (10, "main", "subnormal", "origin"),
        (11, "main", "subnormal", "propagation"),
    ]
    assert (result.end, result.runs, result.unfinished) == (End("exited", 7), 7, None)
    assert all(found.is_exact for found in result.found)
    assert capfd.readouterr() == ("it's $HOME; * x 0.333333", "")


def test_the_search_ends_early_only_with_a_reason(hunt):
    assert "could not be placed or masked" in hunt(PLANTED, Flawed())[0].unfinished
    assert "after 1 runs" in hunt(PLANTED, most_runs=1)[0].unfinished
    result, events = hunt(PLANTED, stop_at=frozenset({Kind.NAN}))
    assert (result.end.ending, len(events)) == ("stopped", 1)


@pytest.mark.parametrize(
    ("body", "end"),
    [("abort()", End("crashed", 6)), ("return 7 / n", End("crashed", 8))],
)
def test_a_program_without_traps_runs_once(hunt, body, end):
    result, events = hunt(f"volatile int n;\nint main(void) {{ {body}; }}")
    assert (result.end, result.runs, events) == (end, 1, [])


def test_a_program_that_the_debugger_cannot_start_is_not_taken_for_clean(write):
    folder = write("app", "not a program")
    (folder / "app").chmod(0o755)
    with Runner() as runner, pytest.raises(CielError, match="could not run the program"):
        Session("gdb", X87(), Workspace(folder, runner), runner).run(Program(("./app",)))


def built(folder):
    subprocess.run(["gcc", "-w", "app.c", "-o", "app"], cwd=folder, check=True)
    return Program(("./app",))


# It misbehaves only under the debugger, so the run that decides which files to copy sees none of this.
UNFORESEEN = """
    #include <fcntl.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/stat.h>
    #include <sys/xattr.h>
    #include <unistd.h>
    #include <utime.h>
    int main(void) {
        if (!getenv("UNDER_DEBUGGER")) return 0;
        chmod("input", 0);
        fchmod(open("input", O_RDONLY), 0);
        utime("input", NULL);
        setxattr("input", "user.note", "x", 1, 0);
        int denied = !fopen("input", "w") + !fopen("data/new", "w") + !fopen(OUTSIDE, "a") + !!truncate("input", 0);
        denied += (open("input", O_RDONLY | O_TRUNC) < 0) + !!unlink("data/kept") + !!mkdir("data/more", 0777);
        denied += !!rename("data/kept", "data/moved") + !!link("data/kept", "linked");
        return fopen("own", "w") && fopen("/dev/null", "w") && fopen("/dev/stdout", "w") ? denied : 100;
    }
"""


def test_a_write_that_no_earlier_run_made_is_denied_and_the_early_end_is_noticed(write, tmp_path, monkeypatch):
    outside = tmp_path / "outside"
    outside.write_text("mine")
    write("input", "mine")
    write("data/kept", "mine")
    folder = write("app.c", UNFORESEEN.replace("OUTSIDE", f'"{outside}"'))
    program = built(folder)
    monkeypatch.setitem(amd_session._DEBUGGER_ENV, "UNDER_DEBUGGER", "1")

    def state():
        return {path: (path.stat().st_ctime_ns, path.stat().st_size) for path in (outside, *folder.rglob("*"))}

    before = state()
    with Runner() as runner:
        workspace = Workspace(folder, runner)
        end = Session("gdb", X87(), workspace, runner).run(program)
        build, job = SimpleNamespace(workspace=workspace, plain=program), SimpleNamespace(stdin=None, timeout=60)
        assert end == End("exited", 9)
        assert "ended otherwise" in cut_short(end, build, job)
        build.plain = Program(program.command, env={"UNDER_DEBUGGER": "1"})
        with workspace.view() as view:
            own = view.run(build.plain.command, build.plain.env)
        assert cut_short(End("exited", own.status), build, job) is None
    assert state() == before


def test_a_kernel_without_landlock_is_refused(write, tmp_path, monkeypatch):
    (tmp_path / "old.c").write_text("#include <errno.h>\nlong syscall() { errno = ENOSYS; return -1; }")
    real = amd_session.build_native

    def on_an_old_kernel(name, sources, *rest):
        return real(name, [*sources, tmp_path / "old.c"], *rest)

    monkeypatch.setattr(amd_session, "build_native", on_an_old_kernel)
    with Runner() as runner, pytest.raises(CielError, match=r"not implemented.*Linux 6\.2"):
        Session("gdb", X87(), Workspace(write("app", ""), runner), runner)
