"""The probe that hands chosen steps of sums to the runtime, and the reading of both sides for their steps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.instrument.reading import Reading
from ciel.promote.edits import FileEdit, Replace
from ciel.reductions import c_steps
from ciel.reductions.steps import Directive, Kind, Step, Sums, reduced, with_own_combiner
from ciel.sides.built import BuiltSide
from ciel.source.parse import open_tree
from ciel.source.text import Span
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import GCC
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
        steps = self._sums.get((target.side, target.unit), Sums()).steps
        return {self._numbers[step.key]: step for step in steps if self._numbers.get(step.key) in numbers}

    def clauses(self, target: Target, edited: Mapping[int, Step]) -> Iterator[tuple[Directive, Mapping[int, str]]]:
        """The changes to reduction clauses: for the variables of the steps that are edited, and for those that no step
        names, to which some function must be adding."""
        sums = self._sums.get((target.side, target.unit), Sums())
        combiner = ".cielsum." if target.is_fortran else "ciel_sum"
        untouched = {step.variable for step in sums.steps} - {step.variable for step in edited.values()}
        for directive in sums.directives:
            changes = with_own_combiner(directive.text, directive.reals - untouched, combiner)
            if changes:
                yield directive, changes

    def is_reduced(self, step: Step) -> bool:
        """Whether a reduction clause in its file names what it adds to."""
        directives = (item for sums in self._sums.values() for item in sums.directives if item.file == step.file)
        return any(name == step.variable for item in directives for name, _ in reduced(item.text))


def _read(instrument: Instrumenter, side: BuiltSide, unit: Unit, reading: Reading) -> Sums:
    """Nothing for a unit that cannot be read."""
    files = reading.parsed.files
    try:
        if reading.parsed.fortran:
            from ciel.reductions import fortran_steps

            return fortran_steps.read_sums(instrument.reader.fortran(side.build).outline(unit), files)
        if unit.language is Language.FORTRAN or not files:
            return Sums()
        expanded = [file for file in files.values() if file.expansions]
        with open_tree(unit.source, reading.dialect.flags() or (), side.build.root, expanded) as tree:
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
        for directive, changes in self.inventory.clauses(target, steps) if points else ():
            file, begin = target.parsed.files[directive.file], directive.position[0]
            for index, text in changes.items():
                edits.append(
                    (file.name, Replace((file.position(begin + index), file.position(begin + index + 1)), text))
                )
            defines.append("CIEL_SUMS_MERGE")
        if self.inventory.has_gpu:
            tables = {_TABLES[width] for step in steps.values() for width in step.widths}
            defines += ["CIEL_SUMS_ON_GPU", *tables] if tables else []
        is_c = target.reading is not None and target.reading.dialect.is_c
        if is_c and any("register " in file.text for file in target.parsed.files.values()):
            defines.append("register=")  # such a variable has no address
        return Change(edits, (NATIVE / "sums.h",), defines)

    def change_fortran(self, target: Target, points: Points) -> Change:
        from ciel.reductions.fortran_steps import with_directives

        steps, text = self.inventory.steps_in(target, points), target.parsed.fortran
        if not steps or not text or not target.reading:
            return Change()
        changed = {
            directive.position: "".join(changes.get(index, sign) for index, sign in enumerate(directive.text))
            for directive, changes in self.inventory.clauses(target, steps)
            if directive.reals & {step.variable for step in steps.values()}
        }
        dropped = [index for step in steps.values() for index in step.directives]
        statements = with_directives(text.statements, text.form, dropped, changed)
        parsed = replace(target.parsed, fortran=replace(text, statements=statements))
        compiler = target.side.build.compiler
        edits, module = _edits(steps), _module(compiler).interface
        copies = replace(target, reading=replace(target.reading, parsed=parsed)).copies(edits, modules=[module])
        # With mpif.h there are no interfaces, and gfortran holds the buffers of one call against those of another.
        is_gfortran = target.side.build.compiler_of(target.unit).family.name == GCC.name
        is_strict = is_gfortran and any(step.kind is Kind.RANKS for step in steps.values())
        return Change(edits, [module], flags=["-fallow-argument-mismatch"] if is_strict else [], copies=copies)

    def runtime(self, compiler: Compiler) -> Runtime:
        objects = [compiler.support_object(NATIVE / "sums.c", *_RUNTIME_FLAGS)]
        return Runtime([*objects, _module(compiler).object] if Language.FORTRAN in compiler.languages else objects)


def _edits(steps: Mapping[int, Step]) -> list[FileEdit]:
    return [(step.file, edit) for number, step in steps.items() for edit in step.numbered(number)]


def _module(compiler: Compiler) -> Module:
    def text(is_gfortran: bool) -> str:
        import jinja2

        environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
        return environment.from_string((NATIVE / "sums.f90.j2").read_text()).render(merges=is_gfortran)

    return compiler.fortran_module("ciel_sums", text, "-fopenmp")
