"""What a view costs: for each run, and for each system call that names a file.

python benchmarks/view_cost.py
"""

import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ciel.program.workspace import Workspace
from ciel.toolchain.process import Runner

_CALLS = 20_000
_SOURCE = "#include <unistd.h>\nint main(int n, char **v) { for (n = n > 1 ? %d : 0; n--;) access(v[1], F_OK); }"


def processor_seconds(task: Callable[[], object], repeats: int) -> float:
    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = used()
    for _ in range(repeats):
        task()
    return (used() - start) / repeats


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Runner() as runner:
        folder, program = Path(name), runner.folder("program") / "app"
        (folder / "app.c").write_text(_SOURCE % _CALLS)
        runner.run(["cc", "app.c", "-o", program], cwd=folder)
        workspace = Workspace(folder, runner)

        def in_view(*args: str) -> None:
            with workspace.view({"app": program}) as view:
                view.run(["./app", *args])
                view.written()

        in_view()
        plain = processor_seconds(lambda: runner.run([program]), 100)
        print(f"an empty run: {1e3 * plain:.1f} ms plain, {1e3 * processor_seconds(in_view, 100):.1f} ms in a view")
        plain = processor_seconds(lambda: runner.run([program, "app.c"], cwd=folder), 1) / _CALLS
        viewed = processor_seconds(lambda: in_view("app.c"), 1) / _CALLS
        print(f"a call that names a file: {1e6 * plain:.1f} us plain, {1e6 * viewed:.1f} us in a view")


if __name__ == "__main__":
    main()
