"""Output that was saved on another machine, as a run that can be compared with one made here.

A file holds less than a run: no exit status, perhaps no standard error, and none of the other files. What it lacks is
taken from the run that it is compared with, and so never differs.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ciel.errors import CielError
from ciel.oracle import Observation, Rules, folding, lines, spellings
from ciel.program.discover import read_text
from ciel.toolchain.process import OUTPUT_LIMIT, Ending

_NOT_WORDS = re.compile(rb"0x[\da-f.]+(p[-+]?\d+)?|\d[\d.]*([ed][-+]?\d+)?|nan|inf(inity)?|[-+.\s]", re.IGNORECASE)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


class Saved:
    """`own` is a run of the program here. `where` is the output that the file stands for: a file of the same name that
    the program writes, or its only file if it prints nothing, or else `stdout`. With `is_fortran`, the file may be the
    work of another Fortran library."""

    def __init__(self, path: Path, own: Observation, is_fortran: bool = False) -> None:
        self._is_fortran = is_fortran
        names = [name for name in own.files if Path(name).name == path.name]
        names = names or ([] if own.run.stdout.strip() else list(own.files))
        if len(names) > 1:
            raise CielError(f"{path.name} could be any of {', '.join(names[:6])}; name the one with --output")
        self.where = names[0] if names else "stdout"
        if path.stat().st_size > OUTPUT_LIMIT:
            raise CielError(f"--expect {path.name} is larger than the limit of {OUTPUT_LIMIT >> 20} MiB")
        local = own.output(self.where) or b""
        self._is_binary = b"\0" in local
        self._data = path.read_bytes() if self._is_binary else _encoded_like(read_text(path, OUTPUT_LIMIT), local)
        if not self._data.strip():
            raise CielError(f"--expect {path.name} is empty; save the program's output there, on the other machine")

    def like(self, run: Observation, without_foreign: bool = False) -> Observation:
        """As `run` would be if it had given this output. `without_foreign` leaves out the `foreign_lines`."""
        ended = run.run if run.run.ending is Ending.EXITED else replace(run.run, ending=Ending.EXITED, status=0)
        if self._is_binary:
            data, errors = self._data, list[bytes]()
        else:
            kept, errors, foreign = self._sorted(run)
            kept = [line for number, line in enumerate(kept) if not (without_foreign and number in foreign)]
            data = _joined_like(kept, run.output(self.where) or b"")
        if self.where != "stdout":
            return replace(run, run=ended, files={**run.files, self.where: data})
        stderr = _joined_like(errors, ended.stderr) if errors else ended.stderr
        return replace(run, run=replace(ended, stdout=data, stderr=stderr))

    def foreign_lines(self, run: Observation, rules: Rules) -> list[str]:
        """The lines that are like none of `run`, such as the banner of a batch job."""
        if self._is_binary:
            return []
        kept, _, foreign = self._sorted(run)
        found = (kept[number].decode(errors="replace") for number in sorted(foreign))
        return [line.strip() for line in found if line.strip() and rules.selects(line, self.where == "stdout")]

    def _sorted(self, run: Observation) -> tuple[list[bytes], list[bytes], set[int]]:
        """The lines of `where`, those of standard error, and the indices of the foreign ones among the first."""
        local = _lines(run.output(self.where) or b"")
        known = set(map(_words, local))
        data, stderr = self._data, run.run.stderr
        if self._is_fortran and self.where == "stdout":
            data, stderr = spellings.plain_stops(data.rstrip() + b"\n"), spellings.plain_stops(stderr)
        of_errors = set(map(_words, _lines(stderr))) - known if self.where == "stdout" else set()
        kept, errors = _lines(data), []
        if of_errors - {b""}:
            errors = [line for line in kept if _words(line) in of_errors]
            kept = [line for line in kept if _words(line) not in of_errors]
        if self._is_fortran and len(kept) > len(local):
            kept = folding.unfolded(kept, local)
        if len(kept) <= len(local):
            return kept, errors, set()
        pairs = lines.pair(_numbered(kept), _numbered(local), len(kept) - len(local))
        alone = [ours for ours, theirs in pairs if ours and not theirs]
        return kept, errors, {number for number, line, _ in alone if not line.strip() or _words(line) not in known}


def _numbered(found: list[bytes]) -> Iterator[lines.Line]:
    return ((number, line, lines.NOWHERE) for number, line in enumerate(found))


def _words(line: bytes) -> bytes:
    return _NOT_WORDS.sub(b"", line)


def _lines(data: bytes) -> list[bytes]:
    """Editors and terminals add and drop empty lines at either end."""
    return re.sub(rb"\A\s*[\r\n]", b"", data.rstrip()).splitlines()


def _encoded_like(text: str, local: bytes) -> bytes:
    """Without what a terminal or a web page adds, unless the program prints that here too."""
    if b"\x1b" not in local:
        text = _COLOURS.sub("", text)
    if b"\xa0" not in local:
        text = text.replace("\xa0", " ")
    try:
        local.decode()
    except UnicodeDecodeError:
        return text.encode("latin-1", errors="replace")
    return text.encode(errors="replace")


def _joined_like(found: list[bytes], local: bytes) -> bytes:
    """With the empty lines that `local` has at either end, and if it has as many lines, the blanks that end each."""
    before = re.match(rb"(\s*[\r\n])?", local)
    start, end = before.end() if before else 0, len(local.rstrip())
    ends = [line[len(line.rstrip()) :] for line in local[start:end].splitlines(keepends=True)]
    if len(ends) == len(found):
        body = b"".join(line.rstrip() + ending for line, ending in zip(found, ends, strict=True))
    else:
        body = b"\n".join(found)
    return local[:start] + body + (local[end:] if local.strip() else b"\n")
