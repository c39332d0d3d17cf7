"""A folder for a run under a debugger, which cannot be in a view, since a process has only one tracer.

The folder is made of links to the user's files. The same program is first run in it contained: a file that it would
change through a link is replaced by a copy, and a write that no copy can catch is refused.
"""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.workspace import View, Workspace
from ciel.toolchain.process import Runner
from ciel.toolchain.sandbox import Sandbox, in_layer


@contextlib.contextmanager
def laid_out(
    workspace: Workspace, program: Program, runner: Runner, stdin: Path | None, timeout: float | None
) -> Iterator[Path]:
    """A folder like the user's, from which `program` has been seen to change none of their files."""
    root = runner.folder("layout")
    folder = in_layer(root, workspace.folder)
    copied = {*workspace.hidden, workspace.folder}
    try:
        while True:
            _lay_out(root, workspace, program.overlay, copied)
            with Sandbox(runner, folder) as sandbox:
                view = View(sandbox, (), runner.scratch / "kernels", ())
                view.run(program.command, environment(workspace, program, folder), stdin, timeout)
                escaped = {*map(Path, view.written()), *sandbox.removed()}
            if not escaped:
                break
            if escaped <= copied:
                raise CielError(
                    f"the program writes {min(escaped)} by an absolute path or through a link, which Ciel cannot keep "
                    "from your files under a debugger; give it a relative path"
                )
            copied |= escaped
        _lay_out(root, workspace, program.overlay, copied)
        yield folder
    finally:
        shutil.rmtree(root, ignore_errors=True)


def environment(workspace: Workspace, program: Program, folder: Path) -> dict[str, str]:
    """For a run in `folder`. The build may have told the program to look for its libraries where it made them."""
    libraries = ((workspace.folder / name).parent for name in program.overlay if ".so" in name)
    search = sorted({str(folder / os.path.relpath(path, workspace.folder)) for path in libraries})
    search += filter(None, [program.env.get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH"))])
    return {**program.env, "PWD": str(folder), "LD_LIBRARY_PATH": ":".join(search)}


def _lay_out(root: Path, workspace: Workspace, overlay: Mapping[str, Path], copied: Collection[Path]) -> None:
    files = {workspace.folder / name: source for name, source in overlay.items()}
    folders = {workspace.folder, *(parent for name in (*files, *copied) for parent in name.parents)}
    shutil.rmtree(root)
    for folder in sorted(folders):
        in_layer(root, folder).mkdir()
    for folder in folders:
        for name, source in _entries(folder, workspace.layers).items():
            if name in folders or name in files or name in workspace.hidden:
                continue
            if name in copied and source.is_file():
                shutil.copy2(source, in_layer(root, name))
            else:
                in_layer(root, name).symlink_to(source.readlink() if source.is_symlink() else source)
    for name, source in files.items():
        os.link(source, in_layer(root, name))


def _entries(folder: Path, layers: Sequence[Path]) -> dict[Path, Path]:
    entries: dict[Path, Path] = {}
    for part in (folder, *(in_layer(layer, folder) for layer in layers)):
        with contextlib.suppress(OSError):
            entries |= {folder / path.name: path for path in part.iterdir()}
    return entries
