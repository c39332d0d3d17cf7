"""Random operations on files, through random routes, do in a view what they do outside one, and change nothing real."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from ciel.capture.mirror import Mirror
from ciel.program.workspace import Workspace
from ciel.toolchain.process import Runner
from ciel.toolchain.sandbox import Mode, Sandbox

OPERATIONS = """write append exclusive stream truncate unlink rmdir mkdir rename exchange link symlink chmod chown touch
xattr show socket thread child fchmod futimens reopen mmap chdir fchdir openat unlinkat renameat""".split()  # noqa: SIM905
FOLDERS = ["", "work", "work/data", "work/data/deep", "work/empty", "results", "results/old", "home"]
LINKS = {"work/out": "../results", "work/data/up": "..", "home/x": "../work/a", "results/new": "{top}/home/made"}
LEAVES = ["a", "a", "a", "b", "b", "new", "x", "data", "deep", "empty", "old", "out"]


def plant(top):
    shutil.rmtree(top, ignore_errors=True)
    for folder in FOLDERS:
        (top / folder).mkdir()
        for leaf in "ab" if folder != "work/empty" else "":
            (top / folder / leaf).write_text(f"precious:{folder}/{leaf}")
    for name, target in LINKS.items():
        (top / name).symlink_to(target.format(top=top))


def state(top):
    """The time of the last change covers modes, owners, links and attributes."""
    paths = [top, *top.rglob("*")]
    return {
        path: (path.lstat().st_ctime_ns, path.lstat().st_ino, path.is_file() and path.read_bytes()) for path in paths
    }


def script(seed, top, length=60):
    """Every path stays under `top`, whatever has been moved, since the same script is also run for real."""
    rng = random.Random(seed)
    starts = [
        ".",
        "data",
        "out",
        "data/up",
        "data/..",
        "/proc/self/cwd",
        f"/proc/self/root{top}/work",
        f"{top}/work/..",
    ]
    starts += [f"{top}/{folder}" for folder in FOLDERS] + ["..", "../results", "../home"]

    def path():
        return f"{rng.choice(starts)}/{rng.choice(LEAVES)}"

    lines = []
    for operation in rng.choices(OPERATIONS, k=length):
        if operation.endswith("chdir"):
            lines.append(f"{operation} {top}/{rng.choice(['work', 'results', 'home'])} -")
        elif operation.endswith("at"):
            lines.append(f"{operation} {rng.choice(starts)} {rng.choice(LEAVES)}")
        elif operation == "socket":
            lines.append(f"socket {rng.choice(['.', 'data', 'out', '../home'])}/{rng.choice(LEAVES)} -")
        elif operation == "symlink":
            lines.append(f"symlink {path()} {top}/./{rng.choice(FOLDERS[1:])}/{rng.choice('ab')}")
        else:
            lines.append(f"{operation} {path()} {path()}")
    return lines


@pytest.fixture(scope="module", params=["", "-static", "-m32"])
def routes(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("routes") / f"routes{request.param}"
    command = [
        "gcc",
        "-w",
        "-D_FILE_OFFSET_BITS=64",
        "-idirafter/usr/include/x86_64-linux-gnu",
        *request.param.split(),
        Path(__file__).with_name("routes.c"),
    ]
    if subprocess.run([*command, "-o", program], check=False, capture_output=True).returncode and request.param:
        pytest.skip(f"gcc cannot link with {request.param}")
    return program


@pytest.mark.parametrize("mode", ["run", "build"])
def test_a_view_behaves_like_the_real_files_and_leaves_them_alone(routes, mode, tmp_path):
    # Deep, so that a link to ".." that has been moved upwards still leads to nothing but the test's own folders.
    outer = tmp_path.resolve() / "outer"
    top, first, second = outer / "1/2/3/top", tmp_path / "first", tmp_path / "second"
    with Runner() as runner:
        for seed in range(int(os.environ.get("CIEL_TEST_SEEDS", "12"))):
            lines = script(f"{seed}{mode}{routes.name}", top)
            if routes.name.endswith("-m32"):  # where binding a socket is refused
                lines = [line for line in lines if not line.startswith("socket")]
            if mode == "build":  # a run that writes to one name of a file does not change the others
                lines[:30] = [
                    line.replace("link ", "rename ", 1) if line.startswith("link ") else line for line in lines[:30]
                ]
            first.write_text("\n".join(lines[:30]) + "\n")
            second.write_text("\n".join([*lines[30:], f"tree {top} -"]) + "\n")
            shutil.rmtree(outer, ignore_errors=True)
            top.parent.mkdir(parents=True)
            plant(top)
            before = state(outer)
            if mode == "run":
                with Workspace(top / "work", runner).view() as view:
                    seen = b"".join(view.run([routes], stdin=part, timeout=60).stdout for part in (first, second))
            else:  # the second half is a run on top of what the first built
                mirror = Mirror(top / "work", runner)
                with mirror.sandbox() as sandbox:
                    seen = sandbox.run([routes], stdin=first, timeout=60).stdout.replace(bytes(mirror.base), b"")
                with Workspace(top / "work", runner, built=mirror.base).view() as view:
                    seen += view.run([routes], stdin=second, timeout=60).stdout
            assert state(outer) == before, seed
            real = b"".join(runner.run([routes], cwd=top / "work", stdin=part).stdout for part in (first, second))
            assert state(outer) != before
            assert seen.decode().splitlines() == real.decode().splitlines(), seed


@pytest.mark.parametrize("mode", [Mode.OPENS, Mode.CHANGES])
def test_the_quick_views_of_compilers_leave_the_files_alone(routes, mode, tmp_path):
    top, operations = tmp_path.resolve() / "outer/1/2/3/top", tmp_path / "operations"
    top.parent.mkdir(parents=True)
    plant(top)
    before = state(tmp_path / "outer")
    with Runner() as runner:
        for seed in range(8):
            operations.write_text("\n".join(line for line in script(seed, top) if not line.startswith("socket")))
            with Sandbox(runner, top / "work", mode=mode) as sandbox:
                assert sandbox.run([routes], stdin=operations, timeout=60).ok
                assert sandbox.changed()
            assert state(tmp_path / "outer") == before, seed
