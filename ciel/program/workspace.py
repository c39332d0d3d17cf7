"""Where a side's programs run: in the user's own folder, as it seems to them, and each in a view of its own.

with workspace.view(program.overlay) as view:
    finished = view.run(program.command, program.env)
    files = view.written()
"""

import contextlib
import functools
import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.errors import CielError
from ciel.program.inputs import Inputs
from ciel.toolchain.process import Ending, Finished, Runner
from ciel.toolchain.sandbox import LISTED, PRIVATE, READ, USED, Sandbox, hide, in_layer


def _temporary_folder() -> str:
    return os.environ.get("TMPDIR") or "/tmp"


class View:
    """The files as one run sees them. Commands start in `folder`, and each sees what the earlier ones wrote.
    The first must use one of the files `needed`, if there are any."""

    def __init__(self, sandbox: Sandbox, layers: Sequence[Path], cache: Path, needed: Collection[Path]) -> None:
        self.folder, self.sandbox = sandbox.folder, sandbox
        self._layers, self._needed = layers, needed
        # The runs share the kernels that NVIDIA's driver compiles, or each would compile them again.
        self._env = {"TMPDIR": _temporary_folder(), "CUDA_CACHE_PATH": str(cache)}

    def run(
        self,
        command: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        timeout: float | None = None,
        echo: bool = False,
    ) -> Finished:
        """`LD_PRELOAD` in `env` adds to the user's own. Raises `CielError` at a write that cannot be contained."""
        finished = self.sandbox.run(command, {**self._env, **(env or {})}, stdin, timeout, echo=echo)
        needed, self._needed = self._needed, ()
        is_over = finished.ending is Ending.EXITED
        if needed and is_over and set(map(str, needed)).isdisjoint(self.sandbox.records()[USED]):
            raise self._unused(needed, finished)
        return replace(finished, stdout=self.as_named(finished.stdout), stderr=self.as_named(finished.stderr))

    def _unused(self, needed: Collection[Path], finished: Finished) -> CielError:
        made = ", ".join(sorted(map(self._spelled, needed))[:8])
        if not finished.ok:
            said = finished.errors.strip()[-1000:]
            return CielError(
                f"the run command {finished.describe()} before it used what the build made ({made})\n{said}".strip()
            )
        return CielError(
            f"the run command uses nothing that the build made, so it would show no difference; the build made {made}. "
            "Name the program by its path, as in --run ./app"
        )

    def as_named(self, output: bytes) -> bytes:
        """`output` without the folders of the layers, which a program may print as part of a file's path."""
        for layer in self._layers:
            output = output.replace(bytes(layer) + b"/", b"/")
        return output

    def written(self) -> Mapping[str, Path]:
        """Where to read each regular file that was created or changed, until the view is left. A name is relative to
        the user's folder, or absolute. Temporary files, caches and Ciel's own are left out."""
        private = set(map(Path, self.sandbox.records()[PRIVATE]))
        shared = {Path(folder).resolve() for folder in (_temporary_folder(), "/tmp", "/var/tmp")}
        temporary = {name for name in private if name.parent in shared}
        files = {}
        for name in sorted(self.sandbox.changed()):
            if temporary.isdisjoint((name, *name.parents)) and not self._is_cache(name):
                files[self._spelled(name)] = _readable(in_layer(self.sandbox.top, name))
        return {name: path for name, path in files.items() if path}

    def _is_cache(self, name: Path) -> bool:
        if "__pycache__" in name.parts:
            return True
        caches = "/dev/shm", os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", Path.home() / ".nv"
        folders = (Path(cache).resolve() for cache in caches)
        return any(name.is_relative_to(folder) and not self.folder.is_relative_to(folder) for folder in folders)

    def _spelled(self, name: Path) -> str:
        return str(name.relative_to(self.folder) if name.is_relative_to(self.folder) else name)

    def path(self, name: str) -> Path | None:
        """Where to read the regular file that a run knows as `name`, written or not. None if there is none."""
        [(_, path)] = self.sandbox.find([name])
        return _readable(path) if path and path.is_relative_to(self.sandbox.top) else _regular(path)


def _regular(path: Path | None) -> Path | None:
    return path if path and path.is_file() and not path.is_symlink() else None


def _readable(path: Path) -> Path | None:
    if _regular(path) and not os.access(path, os.R_OK):
        path.chmod(path.stat().st_mode | stat.S_IRUSR)
    return _regular(path)


class Workspace:
    """`built` is the layer that the project's build wrote. `absent` names files that each run must write afresh.
    With `built` or `by_command`, the user's own command starts the program, and is checked for doing so."""

    def __init__(
        self,
        folder: Path,
        runner: Runner,
        *,
        built: Path | None = None,
        absent: Collection[str] = (),
        by_command: bool = False,
    ) -> None:
        self.folder, self.inputs = folder.resolve(), Inputs(built)
        self._runner, self._absent = runner, absent
        self.layers = [built] if built else []
        self._checks_use = by_command or built is not None

    @functools.cached_property
    def hidden(self) -> list[Path]:
        """The names that `absent` leads to."""
        with Sandbox(self._runner, self.folder, self.layers) as sandbox:
            return [name for name, path in sandbox.find(list(self._absent)) if name and _regular(path)]

    @contextlib.contextmanager
    def view(self, overlay: Mapping[str, Path] | None = None) -> Iterator[View]:
        """A view for one run. `overlay` gives files by names that are absolute or start in the user's folder."""
        files = {self.folder / name: source for name, source in (overlay or {}).items()}
        given = self._runner.folder("given")
        try:
            for name, source in files.items():
                in_layer(given, name).parent.mkdir(parents=True, exist_ok=True)
                os.link(source, in_layer(given, name))
            for name in self.hidden:
                hide(given, name)
            below = [given, *self.layers]
            with Sandbox(self._runner, self.folder, below) as sandbox:
                yield View(
                    sandbox, [sandbox.top, *below], self._runner.scratch / "kernels", files if self._checks_use else ()
                )
                records = sandbox.records()
                self.inputs.add(set(records[READ]) - set(map(str, (*files, *self.hidden))), records[LISTED])
        finally:
            shutil.rmtree(given, ignore_errors=True)

    def source_of(self, path: Path, overlay: Mapping[str, Path]) -> Path:
        """Where the file is kept that a run with `overlay` found as `path`."""
        for layer in self.layers:
            if path.is_relative_to(layer):
                path = "/" / path.relative_to(layer)
        sources = (source for name, source in overlay.items() if self.folder / name == path)
        copies = (in_layer(layer, path) for layer in self.layers)
        built = (copy for copy in copies if copy.is_file() and copy.resolve() == copy)  # not through a stand-in
        return next(sources, None) or next(built, path)
