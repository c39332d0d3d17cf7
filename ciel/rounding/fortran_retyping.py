"""The probe that gives a Fortran program wider reals, by gfortran's own flags.

Kind 4 becomes 10 and kind 8 becomes 16, so that generic procedures for the two stay apart. `epsilon` keeps its value,
since tolerances and step sizes are made from it, and the wider program is to do the same computation.
"""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from ciel.errors import CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.promote.edits import Edit, Replace, Wrap
from ciel.rounding.format_uses import outside_functions
from ciel.sides.built import BuiltSide
from ciel.source.fortran.outline import Outline
from ciel.source.fortran.scopes import Scope
from ciel.source.fortran.syntax import Syntax, closing
from ciel.toolchain import fortran
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import GCC
from ciel.toolchain.unit import Language, Unit

_RUNTIME = Path(__file__).with_name("native") / "wide_fortran.c"
_FLAGS = ("-freal-4-real-10", "-freal-8-real-16", "-fno-fast-math", "-fprotect-parens")
_TRANSFERS = [
    f"{name}{way}" for name in ("real", "real128", "complex", "complex128", "array") for way in ("", "_write")
]
_DOTTED = r"\.(?![a-z]+\.)"
_LITERAL = re.compile(
    rf"(?<![\w$])(?P<digits>\d+{_DOTTED}\d*|(?<![a-z])\.\d+|\d+(?=[ed][-+]?\d))([ed][-+]?\d+)?(_\w+)?"
)
_CALL = re.compile(r"(?<![\w$%])([a-z_]+) ?\(")
_SEES_BITS = frozenset(
    ("transfer", "spacing", "rrspacing", "nearest", "digits", "precision", "sizeof", "c_sizeof", "storage_size")
)
_SHARES_BITS = re.compile(r"equivalence ?\(|.*\bbind ?\( ?c\b|(read ?\((?![^)]*(,|fmt|nml))|read ?\(.*\b(rec|pos) ?=)")
_COMPILERS_OWN = ("_gfortran_", "GOMP_", "omp_", "_GLOBAL_OFFSET", "__", "_F.", "_ZGV")


@dataclass(frozen=True)
class FortranRetyping(Probe):
    outlines: Mapping[Unit, Outline]
    as_written: bool = False
    """Whether `0.1` is a tenth. Otherwise it is what its narrow kind holds."""

    def change(self, target: Target, points: Points) -> Change:
        edits = [
            (syntax.statement.file, edit)
            for syntax, scope in self.outlines[target.unit].scoped
            if syntax.statement.runs
            for edit in (*_epsilons(syntax, scope), *(() if self.as_written else _stored(syntax, scope)))
        ]
        return Change(edits, flags=_FLAGS, insists=True, alters_modules=True)

    def change_fortran(self, target: Target, points: Points) -> Change:
        return self.change(target, points)

    def runtime(self, compiler: Compiler) -> Runtime:
        wraps = [f"-Wl,--wrap=_gfortran_transfer_{name}" for name in _TRANSFERS]
        made = compiler.support_object(_RUNTIME, "-O1", "-frounding-math")
        return Runtime([made], [*wraps, "-lgfortran", "-lquadmath", "-lm"])


def fortran_retyping(instrument: Instrumenter, side: BuiltSide) -> FortranRetyping:
    """Every unit must have been read. Raises `CielError` if the program cannot be widened."""
    build = side.build
    for unit in build.units:
        compiler = build.compiler_of(unit)
        if unit.language is not Language.FORTRAN:
            raise CielError(f"the program mixes Fortran with {unit.key}, and only one language can be widened")
        if compiler.family.name != GCC.name or compiler.target != "x86_64":
            raise CielError("only gfortran on x86-64 can widen Fortran")
        if fortran.changes_kinds([*compiler.configuration.flags, *unit.flags]):
            raise CielError("a flag already changes the kinds of its reals")
    outlines = {unit: instrument.reader.fortran(build).outline(unit) for unit in build.units}
    for syntax, scope in (item for outline in outlines.values() for item in outline.scoped):
        if _SHARES_BITS.match(syntax.text) or any(name in _SEES_BITS for name, _ in _intrinsics(syntax, scope)):
            place = f"{syntax.statement.file}:{syntax.statement.line}"
            raise CielError(f"{place} may depend on the size or the bits of a real")
    outside = outside_functions(path.read_bytes() for path in build.objects.values())
    if foreign := sorted(name for name in outside if not name.startswith(_COMPILERS_OWN) or "_MOD_" in name):
        raise CielError(f"the program calls `{foreign[0]}`, of a library that is not rebuilt with it")
    return FortranRetyping(outlines)


def _intrinsics(syntax: Syntax, scope: Scope) -> Iterator[tuple[str, Sequence[int]]]:
    """The calls that are not of the program's own names, each with where it begins, opens and ends."""
    for call in _CALL.finditer(syntax.text):
        symbol = scope.find(call[1])
        if not (symbol and symbol.is_own):
            yield call[1], (call.start(), call.end(), closing(syntax.text, call.end() - 1))


def _epsilons(syntax: Syntax, scope: Scope) -> Iterator[Edit]:
    for name, (begin, opening, end) in _intrinsics(syntax, scope):
        if name == "epsilon":
            kind = f"kind({syntax.text[opening : end - 1]})"
            yield Wrap(syntax.span(begin, end), "(", f" * merge(2_8**40, 2_8**60, {kind} == 10))")


def _stored(syntax: Syntax, scope: Scope) -> Iterator[Edit]:
    for found in _LITERAL.finditer(syntax.text):
        exponent, kind = found[2] or "e0", scope.number_type(found[0]).kind
        written = f"{found['digits']}e{exponent[1:]}"
        value = float(written)
        if kind == 4 and value < 3.4e38:
            (value,) = struct.unpack("f", struct.pack("f", value))
        if kind in (4, 8) and Decimal(value) != Decimal(written):
            text = f"{Decimal(value):.36e}".replace("e", exponent[0]) + (found[3] or "")
            yield Replace(syntax.span(*found.span()), text)
