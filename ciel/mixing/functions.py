"""Splicing functions of a unit's good object into its bad object.

Both are compiled with a section for each function and variable. Static names become hidden global ones, and references
to a section's start are made to go through its name. A trial then leaves one of each function's two definitions
undefined, and links the two objects into one. Variables are always the bad object's, so that there is one of each.
"""

import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.errors import BuildError
from ciel.machine import elf
from ciel.machine.elf import Elf, Symbol
from ciel.result import Part
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.families import GCC
from ciel.toolchain.process import BUILD_TIMEOUT
from ciel.toolchain.unit import Language

_SEPARATE = ("-w", "-g", "-ffunction-sections", "-fdata-sections", "-fno-lto")
_STARTERS = (".init_array*", ".fini_array*", ".ctors*", ".dtors*")
_SUFFIX = re.compile(r"\.ciel\d+$")
_CALL_ADDEND = -4


@dataclass(frozen=True)
class Function:
    key: str
    symbol: str


class Splice:
    """Making one raises `BuildError`. `number` keeps static names apart from those of other units."""

    def __init__(self, baseline: Baseline, key: str, number: int, inlining: bool) -> None:
        self._runner, self._root, self._key = baseline.context.runner, baseline.bad.build.root, key
        baseline.context.count(builds=2)
        paths = self._runner.map(lambda side: _compile(side, key, inlining), (baseline.good, baseline.bad))
        statics = [_statics(Elf(path.read_bytes())) for path in paths]
        shared = {name for name in statics[0].keys() & statics[1].keys() if _alike(*(s[name] for s in statics))}
        self.splits_data = all(
            any(s.kind != elf.FUNCTION for n, s in own.items() if n not in shared) for own in statics
        )
        """Whether each object has static variables that the other's could not be matched with."""
        self._good, self._bad = (
            self._exposed(path, {own[name].name: f"{name}.ciel{number}" for name in shared}, dropped)
            for path, own, dropped in zip(paths, statics, (_STARTERS, ()), strict=True)
        )
        self._plain = paths[1]
        good, self._defined = _defined(Elf(self._good)), _defined(Elf(self._bad))
        self._common = good.keys() & self._defined.keys()
        # Two names for one body, as constructors have, are one function.
        self._first_name: dict[str, str] = {}
        bodies: dict[int, str] = {}
        for name in sorted(self._common):
            if self._defined[name].kind == elf.FUNCTION:
                self._first_name[name] = bodies.setdefault(self._defined[name].section, name)
        self.functions = [Function(key, name) for name in bodies.values()]

    def object(self, chosen: Collection[Function]) -> Path:
        """In a folder of its own."""
        good, bad = Elf(self._good), Elf(self._bad)
        taken = {function.symbol for function in chosen}
        mine = {function.symbol for function in chosen if function.key == self._key}
        for target in (good, bad):
            for name, symbol in _defined(target).items():
                first = self._first_name.get(name)
                if target is good and first in mine:
                    target.strengthen(symbol)  # over the copies of an inline function in other units
                elif name in self._common and (target is good or first in taken):
                    target.undefine(symbol)
        folder = self._runner.folder("splice")
        (folder / "good.o").write_bytes(good.data)
        (folder / "bad.o").write_bytes(bad.data)
        self._call(["ld", "-r", "bad.o", "good.o", "-o", "unit.o"], folder)
        return folder / "unit.o"

    def part(self, function: Function) -> Part:
        symbol, name = self._defined[function.symbol], _SUFFIX.sub("", function.symbol)
        file, lines = self._key.partition("#")[0], list[int]()
        home = Elf(self._bad).home(symbol)
        if home and shutil.which("addr2line"):
            steps = range(0, symbol.size, max(1, symbol.size // 2000))
            said = self._call(["addr2line", "-a", "-i", "-e", self._plain, "-j", home.name, *map(hex, steps)])
            # The last place given for an address is in the function itself, and not in what it inlined.
            blocks = (block.strip().splitlines()[-1:] for block in re.split(r"(?m)^0x[0-9a-f]+$", said))
            places = [found for block in blocks for line in block if (found := re.match(r"(.*):([1-9]\d*)", line))]
            if places and Path(places[0][1]).resolve().is_relative_to(self._root.resolve()):
                file = os.path.relpath(Path(places[0][1]).resolve(), self._root.resolve())
                lines = [int(place[2]) for place in places if place[1] == places[0][1]]
        return Part(
            file=file, function=self._readable(name), line=min(lines, default=None), end_line=max(lines, default=None)
        )

    def _readable(self, name: str) -> str:
        if name.startswith("_Z") and shutil.which("c++filt"):
            return self._call(["c++filt", "-p", name]).strip()
        if re.search(r"(?i)\.f(\d\d|or|tn|pp)?(#\d+)?$", self._key):
            return re.sub(r"^__(\w+)_MOD_", r"\1::", name).rstrip("_")
        return name

    def _exposed(self, path: Path, renamed: dict[str, str], dropped: Sequence[str]) -> bytes:
        folder = self._runner.folder("exposed")
        (folder / "renamed").write_bytes("".join(f"{old} {new}\n" for old, new in renamed.items()).encode("latin-1"))
        (folder / "global").write_bytes("".join(f"{new}\n" for new in renamed.values()).encode("latin-1"))
        options = ["--redefine-syms=renamed", "--globalize-symbols=global"] if renamed else []
        # Of two groups with one name the linker keeps the first, whatever its symbols say.
        options += (f"--remove-section={name}" for name in (".group", ".llvm_addrsig", *dropped))
        self._call(["objcopy", *options, path, "unit.o"], folder)
        found = Elf((folder / "unit.o").read_bytes())
        starts = {symbol.section: symbol for symbol in _defined(found).values() if not symbol.value}
        symbols = found.symbols()
        for symbol in symbols:
            if _SUFFIX.search(symbol.name):
                found.hide(symbol)
        for relocation in list(found.relocations()):
            old = symbols[relocation.symbol]
            new = starts.get(old.section) if old.binding == elf.LOCAL and not old.value else None
            is_entry = relocation.addend == (_CALL_ADDEND if relocation.within.is_code else 0) or not relocation.addend
            # Unwinding tables and jump tables describe this very body.
            if new and relocation.within.name != ".eh_frame" and (new.kind != elf.FUNCTION or is_entry):
                found.retarget(relocation, new)
        return bytes(found.data)

    def _call(self, command: Sequence[str | Path], cwd: Path | None = None) -> str:
        finished = self._runner.run(command, cwd=cwd, timeout=BUILD_TIMEOUT)
        if not finished.ok:
            raise BuildError(f"{command[0]} {finished.describe()}", finished.errors)
        return os.fsdecode(finished.stdout)


def _compile(side: BuiltSide, key: str, inlining: bool) -> Path:
    unit, family = next(unit for unit in side.build.units if unit.key == key), side.build.compiler.family
    flags = [*_SEPARATE, *([] if inlining else ["-fno-inline"])]
    if opaque := (GCC if unit.language is Language.OTHER else family).opaque_calls:
        try:
            return side.build.compile(unit, None, family.for_host(*flags, *opaque))
        except BuildError:
            pass
    try:
        return side.build.compile(unit, None, family.for_host(*flags))
    except BuildError as error:
        raise BuildError(f"{side.text!r} does not take {' '.join(flags)} for {unit.spelled}", error.errors) from None


def _defined(found: Elf) -> dict[str, Symbol]:
    return {symbol.name: symbol for symbol in found.symbols() if symbol.binding != elf.LOCAL and found.home(symbol)}


def _statics(found: Elf) -> dict[str, Symbol]:
    """Static functions and variables, by a name that is the same at every level of optimisation."""
    named = []
    for symbol in found.symbols():
        home = found.home(symbol)
        if symbol.binding == elf.LOCAL and home and not symbol.value:
            if symbol.kind in (elf.OBJECT, elf.THREAD_LOCAL) and home.is_writable:
                named.append((re.sub(r"\.\d+$", "", symbol.name), symbol))  # gcc numbers those inside functions
            elif symbol.kind == elf.FUNCTION and "." not in symbol.name:  # a clone has parameters of its own
                named.append((symbol.name, symbol))
    counts = Counter(name for name, _ in named)
    return {name if counts[name] == 1 else symbol.name: symbol for name, symbol in named}


def _alike(good: Symbol, bad: Symbol) -> bool:
    return good.kind == bad.kind and (good.kind == elf.FUNCTION or good.size == bad.size)
