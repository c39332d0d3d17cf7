"""The probe that hands chosen steps of sums to the runtime, and the reading of both sides for their steps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.instrument.reading import Reading
from ciel.instrument.registers import fewer_registers
from ciel.promote.edits import FileEdit, Replace
from ciel.reductions import c_steps
from ciel.reductions.steps import Kind, Step, Sums, with_own_combiners
from ciel.sides.built import BuiltSide
from ciel.source.text import Span
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import GCC, Device
from ciel.toolchain.fortran import Module
from ciel.toolchain.unit import Language, Unit

NATIVE = Path(__file__).with_name("native")
_RUNTIME_FLAGS = ("-O2", "-std=gnu99", "-fno-fast-math", "-ffp-contract=off")
_TABLES = {4: "CIEL_SUMS_OF_FLOATS", 8: "CIEL_SUMS_OF_DOUBLES"}


class Inventory:
    """The steps of both sides, numbered from 1. With a GPU on either, only the atomics of device code count."""

    def __init__(self, instrument: Instrumenter) -> None:
        instrument.read()
        self.has_gpu = any(side.build.compiler.uses_gpu for side in instrument.readings)
        self.steps: dict[int, Step] = {}
        self._numbers: dict[tuple[str, Span], int] = {}
        self._sums: dict[tuple[BuiltSide, Unit], Sums] = {}
        read: dict[int, Sums] = {}
        for side, readings in instrument.readings.items():
            for unit, reading in readings.items():
                if id(reading.parsed) not in read:  # the sides share what they read alike
                    read[id(reading.parsed)] = _read(instrument, side, unit, reading)
                self._sums[side, unit] = sums = read[id(reading.parsed)]
                for step in sums.steps:
                    if not (self.has_gpu and step.on_device) or step.kind is Kind.KERNEL_ATOMIC:
                        self.steps.setdefault(self._numbers.setdefault(step.key, len(self._numbers) + 1), step)

    def steps_in(self, target: Target, numbers: Points) -> dict[int, Step]:
        steps = self.sums_in(target).steps
        return {self._numbers[step.key]: step for step in steps if self._numbers.get(step.key) in numbers}

    def sums_in(self, target: Target) -> Sums:
        return self._sums.get((target.side, target.unit), Sums())


def _read(instrument: Instrumenter, side: BuiltSide, unit: Unit, reading: Reading) -> Sums:
    """Nothing for a unit that cannot be read."""
    files = reading.parsed.files
    try:
        if reading.parsed.fortran:
            from ciel.reductions import fortran_steps

            return fortran_steps.read_sums(instrument.reader.fortran(side.build).outline(unit), files)
        if unit.language is Language.FORTRAN or not files:
            return Sums()
        with reading.reopened(unit.source, side.build.root) as tree:
            sums = c_steps.read_sums(tree, reading.dialect.is_c)
    except CielError:
        return Sums()
    return Sums([s for s in sums.steps if s.file in files], [item for item in sums.directives if item.file in files])


@dataclass(frozen=True)
class Summation(Probe):
    """A step on the host adds as the source says until a run is steered otherwise. One on a GPU cannot be steered."""

    inventory: Inventory
    numbers: Points

    def points(self) -> Points:
        return self.numbers

    def change(self, target: Target, points: Points) -> Change:
        steps = self.inventory.steps_in(target, points)
        edits, defines = _edits(steps), []
        if points and (clauses := list(_clause_edits(target, self.inventory.sums_in(target), steps))):
            edits, defines = edits + clauses, ["CIEL_SUMS_MERGE"]
        tables = {_TABLES[width] for step in steps.values() for width in step.widths}
        flags = []
        if self.inventory.has_gpu and tables:
            defines += ["CIEL_SUMS_ON_GPU", *tables]
            # A launch that no longer fits would fail alike in every run, and pass for a sum made independent of order.
            flags = fewer_registers(target.side) if target.side.build.compiler.device is Device.NVIDIA else []
        is_c = target.reading is not None and target.reading.dialect.is_c
        if is_c and any("register " in file.text for file in target.parsed.files.values()):
            defines.append("register=")  # such a variable has no address
        return Change(edits, (NATIVE / "sums.h",), defines, flags)

    def change_fortran(self, target: Target, points: Points) -> Change:
        from ciel.reductions.fortran_directives import with_reductions

        steps, text = self.inventory.steps_in(target, points), target.parsed.fortran
        if not steps or not text or not target.reading:
            return Change()
        is_gfortran = target.side.build.compiler_of(target.unit).family.name == GCC.name
        text = with_reductions(text, steps.values(), self.inventory.sums_in(target).directives, is_gfortran)
        reading = replace(target.reading, parsed=replace(target.parsed, fortran=text))
        edits, module = _edits(steps), _module(target.side.build.compiler).interface
        copies = replace(target, reading=reading).copies(edits, modules=[module])
        # With mpif.h there are no interfaces, and gfortran holds the buffers of one call against those of another.
        is_strict = is_gfortran and any(step.kind is Kind.RANKS for step in steps.values())
        return Change(edits, [module], flags=["-fallow-argument-mismatch"] if is_strict else [], copies=copies)

    def runtime(self, compiler: Compiler) -> Runtime:
        objects = [compiler.support_object(NATIVE / "sums.c", *_RUNTIME_FLAGS)]
        return Runtime([*objects, _module(compiler).object] if Language.FORTRAN in compiler.languages else objects)


def _edits(steps: Mapping[int, Step]) -> list[FileEdit]:
    return [(step.file, edit) for number, step in steps.items() for edit in step.numbered(number)]


def _clause_edits(target: Target, sums: Sums, edited: Mapping[int, Step]) -> Iterator[FileEdit]:
    """For the variables of the steps that are edited, and for those that no step names, to which some function must be
    adding."""
    untouched = {step.variable for step in sums.steps} - {step.variable for step in edited.values()}
    for directive in sums.directives:
        file, begin = target.parsed.files[directive.file], directive.position[0]
        combiners = dict.fromkeys(directive.reals - untouched, "ciel_sum")
        for index, text in with_own_combiners(directive.text, combiners).items():
            yield file.name, Replace((file.position(begin + index), file.position(begin + index + 1)), text)


def _module(compiler: Compiler) -> Module:
    def text(is_gfortran: bool) -> str:
        import jinja2

        environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
        return environment.from_string((NATIVE / "sums.f90.j2").read_text()).render(merges=is_gfortran)

    return compiler.fortran_module("ciel_sums", text, "-fopenmp")
