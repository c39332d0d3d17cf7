"""Makes a program of a few lines from a culprit and its captured operands, and keeps it only if the sides differ."""

import enum
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ciel.errors import CielError
from ciel.isolation import fortran_reproducer
from ciel.result import Culprit, Operand, Parting, Reproducer
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.sides.commands import build_command, run_command
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import Device
from ciel.toolchain.sandbox import run_contained
from ciel.toolchain.unit import SUFFIXES, Language, Unit
from ciel.values.culprits import GIVEN

_TEMPLATE = Path(__file__).with_name("native") / "reproducer.c.j2"
_MOST = 3
_RUN_SECONDS = 60
_SUFFIXES = {Language.C: "c", Language.CUDA: "cu", Language.HIP: "hip", Language.FORTRAN: "f90"}
_SMALLEST_NORMAL_FLOAT = 2.0**-126


class Shape(enum.Enum):
    CALL = enum.auto()
    """One call, whose compiler knows the operands that it knew in the program."""
    OPAQUE = enum.auto()
    """One call with every operand hidden."""
    LOOP = enum.auto()
    """A loop over copies, since vector functions and estimates are used only there."""
    HOISTED = enum.auto()
    """That loop with its divisors fixed, which lets a compiler invert them once."""


@dataclass(frozen=True)
class _Input:
    name: str
    type: str
    real_type: str
    literals: tuple[str, ...]
    """Two for a complex number."""
    is_known: bool
    is_array: bool


def reproducers(culprits: Sequence[Culprit], baseline: Baseline) -> tuple[Reproducer, ...]:
    """One for each culprit, which holds a program or the reason why there is none."""
    found: list[Reproducer] = []
    tried = 0
    for index, culprit in enumerate(culprits):
        parting = culprit.explanation and culprit.explanation.parting
        if not culprit.explanation:
            note = "no operands were captured, because of --no-explain"
        elif culprit.cause == Cause.REDUCTION_ORDER.value:
            note = "the difference comes from the order of a whole sum, so no one set of operands shows it"
        elif culprit.via or culprit.explanation.basis == GIVEN:
            note = "the result comes from code or data outside the expression, which a few lines cannot hold"
        elif not parting:
            note = "no evaluation was captured in which equal operands gave two results"
        elif not parting.formula:
            note = "the difference builds up over a whole loop, so no one set of operands shows it"
        elif tried == _MOST:
            note = f"one is tried for only {_MOST} culprits"
        else:
            tried += 1
            made = sum(bool(item.text) for item in found)
            stem = f"reproducer-{made + 1}" if made else "reproducer"
            found.append(_confirmed(Reproducer(culprit=index), culprit, parting, stem, baseline))
            continue
        found.append(Reproducer(culprit=index, note=note))
    return tuple(found)


def _confirmed(draft: Reproducer, culprit: Culprit, parting: Parting, stem: str, baseline: Baseline) -> Reproducer:
    sides, context = (baseline.good, baseline.bad), baseline.context
    language = _language(culprit, sides)
    name = f"{stem}.{_SUFFIXES[language]}"
    shapes = [Shape.CALL, *[Shape.OPAQUE] * any(item.constant for item in parting.operands)]
    if language is Language.C and not any("_Complex" in item.type for item in parting.operands):
        shapes += [Shape.HOISTED, Shape.LOOP] if "/" in parting.formula else [Shape.LOOP]
    if language is Language.FORTRAN:
        if not fortran_reproducer.can_write(parting):
            return replace(draft, note="in Fortran, one is written only for reals of a single kind")
        shapes = [Shape.CALL, Shape.LOOP]
    has_host = not all(side.build.compiler.uses_gpu for side in sides)
    builds = [_Build(side, language, name) for side in sides]
    note = "alone, with the captured operands, the expression gives the same result on both sides"
    for shape in shapes:
        if language is Language.FORTRAN:
            text = fortran_reproducer.program(culprit, parting, shape is Shape.LOOP)
        else:
            text = program(culprit, parting, language, shape, has_host)
        path = context.runner.folder("reproducer") / name
        path.write_text(text, encoding="utf-8")
        try:
            good, bad = context.runner.map(partial(_Build.output, source=path), builds)
        except CielError as error:
            if shape is Shape.CALL:
                note = f"the attempt failed: {str(error).replace(str(path), name)[:600]}"
            break
        if good != bad:
            if language is Language.FORTRAN:
                is_same = (good.split()[-1], bad.split()[-1]) == fortran_reproducer.printed(parting)
            else:
                is_same = _are_captured((good, bad), parting)
            return replace(
                draft,
                name=name,
                text=text,
                commands=tuple(build.command for build in builds),
                good=good,
                bad=bad,
                note=None if is_same else "its values are not those captured in the program",
            )
    return replace(draft, note=note)


def _language(culprit: Culprit, sides: Sequence[BuiltSide]) -> Language:
    suffix = Path(culprit.file).suffix
    only_fortran = sides[0].build.compiler.languages <= {Language.FORTRAN, Language.OTHER}
    if only_fortran or SUFFIXES.get(suffix) is Language.FORTRAN:
        return Language.FORTRAN
    devices = {side.build.compiler.device for side in sides if side.build.compiler.uses_gpu}
    assert culprit.explanation
    emitted = (*culprit.explanation.good_instructions, *culprit.explanation.bad_instructions)
    is_kernel = not emitted or any(item.endswith(";") or item.startswith(("v_", "s_")) for item in emitted)
    if not (devices and is_kernel):
        return Language.C
    return Language.HIP if Device.AMD in devices else Language.CUDA


class _Build:
    """A side that has no GPU takes a kernel's reproducer as plain C++, so that it needs nothing of Ciel's."""

    def __init__(self, side: BuiltSide, language: Language, name: str) -> None:
        self._context = context = side.context
        as_cxx = language.has_kernels and not side.build.compiler.uses_gpu
        self._extra = ["-x", "c++"] if as_cxx else []
        self._unit = Unit(name, name, context.job.folder, Language.CXX if as_cxx else language)
        configuration = side.build.compiler.configuration
        self._compiler = Compiler(configuration, {self._unit.language}, context.runner, context.cache)
        built = build_command(self._compiler, [self._unit], side.name, self._extra)
        self.command = f"{built} && {run_command(self._compiler, side.name)}"

    def output(self, source: Path) -> str:
        context = self._context
        executable = context.runner.folder("program") / "reproducer"
        context.count(builds=1, runs=1)
        self._compiler.link([self._compiler.compile(self._unit, source, self._extra)], executable, context.job.folder)
        env = {**self._compiler.configuration.env, **self._compiler.emulation}
        run = run_contained(context.runner, [executable], cwd=executable.parent, env=env, timeout=_RUN_SECONDS)
        if not run.ok:
            raise CielError(f"under {self._compiler.configuration.text!r} it {run.describe()}")
        return run.stdout.decode(errors="replace").strip()


def _are_captured(printed: tuple[str, str], parting: Parting) -> bool:
    values = parting.good, parting.bad
    if _prints_bits(parting):
        return printed == (parting.bits or tuple(f"0x{struct.pack('>f', float.fromhex(x)).hex()}" for x in values))
    return all(map(_spells, printed, values))


def _spells(printed: str, value: str) -> bool:
    """To a double's precision, which is enough to tell another difference from the captured one."""
    try:
        first, second = ([repr(float.fromhex(part)) for part in text.split(",")] for text in (printed, value))
    except (ValueError, OverflowError):
        return printed == value
    return first == second


def _prints_bits(parting: Parting) -> bool:
    """`printf` hides a NaN's payload, and passing it a subnormal float would flush that on one side."""
    if parting.type not in ("float", "double"):
        return False
    sizes = (abs(float.fromhex(value)) for value in (parting.good, parting.bad))
    return bool(parting.bits) or (parting.type == "float" and any(0 < x < _SMALLEST_NORMAL_FLOAT for x in sizes))


def _literal(value: str, type_: str) -> str:
    if type_ == "long long":
        return f"{value}LL"
    special = {"nan": "NAN", "inf": "INFINITY"}.get(value.lstrip("-"))
    return (
        "-" * value.startswith("-") + special if special else value + {"float": "f", "long double": "L"}.get(type_, "")
    )


def _input(operand: Operand, shape: Shape, formula: str) -> _Input:
    real_type = operand.type.removesuffix(" _Complex")
    literals = tuple(_literal(part, real_type) for part in operand.value.split(","))
    is_known = operand.constant and shape is not Shape.OPAQUE and len(literals) == 1
    is_divisor = bool(re.search(rf"/ \(*{operand.name}\b", formula))
    is_array = shape is Shape.LOOP or (shape is Shape.HOISTED and not is_divisor)
    return _Input(operand.name, operand.type, real_type, literals, is_known, is_array)


def program(culprit: Culprit, parting: Parting, language: Language, shape: Shape, has_host: bool = False) -> str:
    """`has_host` says that a kernel must also compile as a plain function."""
    import jinja2

    inputs = [_input(operand, shape, parting.formula) for operand in parting.operands]
    taken = {item.name for item in inputs}
    suffix = "_" * next(n for n in range(len(taken) + 1) if taken.isdisjoint(w + "_" * n for w in ("out", "i", "r")))
    title = " ".join(f"{culprit.file}:{culprit.line}: {culprit.expression}".split())[:200]
    template = jinja2.Template(
        _TEMPLATE.read_text(encoding="utf-8"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    text: str = template.render(
        title=re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", re.sub(r"[^ -~]", "?", title)),
        formula=parting.formula,
        type=parting.type,
        known=[item for item in inputs if item.is_known],
        hidden=[item for item in inputs if not item.is_known],
        out="out" + suffix,
        index="i" + suffix,
        result="r" + suffix,
        api={Language.CUDA: "cuda", Language.HIP: "hip"}.get(language),
        has_host=has_host,
        is_loop=shape in (Shape.LOOP, Shape.HOISTED),
        prints_bits=_prints_bits(parting),
        needs_complex=bool(re.search(r"\bc(?!os|eil|brt|opysign)\w+\(", parting.formula)),
    )
    return text
