"""Gathers what a run produced, without what belongs only to that run: its scratch folders and its process ids."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ciel.errors import CielError
from ciel.oracle import Observation, Rules
from ciel.oracle.binary import digest_of
from ciel.oracle.rules import file_name
from ciel.program.workspace import View

_NAMED_LIMIT = 1 << 30
UNNAMED_LIMIT = 32 << 20
"""A larger file that `--output` does not name is known only by its digest, since a search keeps many runs."""
_ALL_UNNAMED_LIMIT = 4 * UNNAMED_LIMIT
_MOST_FILES = 100_000
_CODE = (b"\x7fELF", b"!<arch>\n", b"!<thin>\n")
_BY_PRODUCT = re.compile(r"(.*/)?(gmon\.out|.*\.(gcda|profraw))")
"""What profiling and coverage flags make a program write."""


@dataclass(frozen=True)
class Gatherer:
    rules: Rules
    view: View
    root: Path
    """Where the compiler saw `home`, which a program may print as part of `__FILE__`."""
    home: Path
    pids: Collection[int]

    def with_streams(self, observation: Observation) -> Observation:
        run = observation.run
        return replace(
            observation, run=replace(run, stdout=self._general(run.stdout), stderr=self._general(run.stderr))
        )

    def with_files(self, observation: Observation) -> Observation:
        files = {name: self._named(name) for name in self.rules.output_names}
        written = sorted(item for item in self.view.written().items() if not _BY_PRODUCT.fullmatch(item[0]))
        if len(written) > _MOST_FILES and self.rules.compares_all_files:
            raise CielError(f"a run wrote more than {_MOST_FILES:,} files; name those to compare with --output")
        room = _ALL_UNNAMED_LIMIT
        for written_name, path in written:
            name = self._general_name(file_name(written_name), files)
            if name in files or not self.rules.compares(name):
                continue
            data = self._unnamed(path, min(room, UNNAMED_LIMIT))
            if data is not None:
                files[name] = data
                room -= len(data)
        return replace(observation, files=files, written=tuple(name for name, _ in written))

    def _named(self, name: str) -> bytes | None:
        path = self.view.path(str(PurePosixPath(name)))
        if path is None:
            return None
        if path.stat().st_size > _NAMED_LIMIT:
            raise CielError(f"the output file {name} is larger than the limit of {_NAMED_LIMIT >> 30} GiB")
        return self._general(path.read_bytes())

    def _unnamed(self, path: Path, limit: int) -> bytes | None:
        """None for compiled code, which a run that builds or compiles just in time leaves behind."""
        with path.open("rb") as file:
            if file.read(8).startswith(_CODE):
                return None
            file.seek(0)
            return digest_of(file) if path.stat().st_size > limit else self._general(file.read())

    def _general(self, data: bytes) -> bytes:
        """Binary data stays as it is, since it may hold offsets."""
        if b"\0" in data:
            return data
        data = self.view.as_named(data).replace(bytes(self.root), bytes(self.home))
        for pid in self.pids:
            if b"%d" % pid in data:
                # Inside a word, as in out.4711.log or 04711. One that stands alone may be a result, and gets a mask.
                data = re.sub(rb"(?:(?<=[A-Za-z_])|(?<=[A-Za-z_]\.)|(?<![\w.])0+)%d(?![0-9A-Za-z])" % pid, b"PID", data)
        return data

    def _general_name(self, name: str, taken: Collection[str]) -> str:
        if name in taken:
            return name
        general = re.sub(r"[0-9]+", lambda found: "PID" if int(found[0]) in self.pids else found[0], name)
        while general != name and general in taken:
            general += "'"
        return general
