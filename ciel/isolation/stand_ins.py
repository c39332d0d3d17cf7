"""Configurations that may compute, on this machine, as another machine did. No compiler is run.

The other machine may have been stricter than the bad side, or looser: most processors but x86-64 fuse with no flag.
"""

import shlex
import shutil
from collections.abc import Iterator, Sequence

from ciel.explain.candidates import Candidates, matching, without
from ciel.toolchain import cross
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import GCC
from ciel.toolchain.flags import LEVEL, Flag, as_typed, read
from ciel.toolchain.unit import Language

_PORTABLE = r"-([DUILl]|std=|isystem|include|fopenmp$|pthread$|Xlinker|f(no-)?(default|fixed|free)-).*"
"""Flags that say what the program is, and that any gcc or clang takes."""
_OTHER_TARGET = "aarch64"
_DRIVERS = {"gcc": ("gcc", "g++", "gfortran"), "clang": ("clang", "clang++", "flang")}


def strictest(compiler: Compiler) -> Configuration:
    """The bad side's, with nothing allowed."""
    configuration, own = compiler.configuration, _candidates(compiler)
    flags = [*_safe(compiler), *own.avoiding(own.allowed(_safe(compiler)))]
    if not compiler.family.host_prefix:
        steps = compiler.family.arithmetic.strict
        flags += _read(
            compiler, *(step.added for step in steps if step.applies(flags) and compiler.may_change_arithmetic)
        )
    return configuration.with_flags(dict.fromkeys(flags))


def stand_ins(compiler: Compiler) -> list[Configuration]:
    """The likeliest first."""
    configuration = compiler.configuration
    found = [configuration.with_flags(flags) for flags in _flag_sets(compiler)]
    found += _other_compilers(compiler)
    found += [configuration.with_flags(flags) for flags in _rarer_flag_sets(compiler)]
    return list({item.identity: item for item in found if item.identity != configuration.identity}.values())


def _flag_sets(compiler: Compiler) -> Iterator[Sequence[Flag]]:
    own, safe = _candidates(compiler), _safe(compiler)
    if Cause.CONTRACTION in own.allowed(own.flags):
        yield [*own.flags, *own.avoiding([Cause.CONTRACTION])]
    yield safe
    if own.allowed(safe) - {Cause.CONTRACTION} or (own.allowed(safe) and safe != list(own.flags)):
        yield strictest(compiler).parsed
    if not compiler.uses_gpu:
        yield _fusing(compiler, "-O2")
        yield _fusing(compiler, "-O3")


def _rarer_flag_sets(compiler: Compiler) -> Iterator[Sequence[Flag]]:
    if compiler.uses_gpu:
        return
    plain = without(LEVEL, strictest(compiler).parsed)
    yield [*_read(compiler, "-O0"), *plain]
    yield [*_fusing(compiler, "-O2"), *_read(compiler, "-funsigned-char")]  # as on Arm and POWER
    yield [*without(LEVEL, _safe(compiler)), *_read(compiler, "-O3 -ffast-math")]
    yield [*_fusing(compiler, "-O3"), *_read(compiler, "-ffast-math")]
    if compiler.target == "x86_64" and compiler.family is GCC:
        yield [*_safe(compiler), *_read(compiler, "-mfpmath=387")]


def _other_compilers(compiler: Compiler) -> Iterator[Configuration]:
    """gcc fuses across statements and clang only within one, and each target fuses a little differently."""
    configuration = compiler.configuration
    column = 2 if configuration.is_fortran else int(not compiler.languages <= {Language.C, Language.FORTRAN})
    variables = [f"{name}={value}" for name, value in configuration.environment]
    kept = as_typed(matching(_PORTABLE, configuration.parsed))
    fusing = ["-mfma"] if compiler.target == "x86_64" else []
    choices = []
    for family, names in _DRIVERS.items():
        if family != compiler.family.name or compiler.uses_gpu:
            versions = (names[column], *(f"{names[column]}-{version}" for version in range(40, 9, -1)))
            name = next(filter(shutil.which, versions), None)
            choices += [(name, ["-O2", *fusing]), (name, ["-O2", "-ffp-contract=off"])]
    if cross.is_foreign(_OTHER_TARGET) and cross.find_emulator(_OTHER_TARGET) and not compiler.device:
        choices.append((f"{_OTHER_TARGET}-linux-gnu-{_DRIVERS['gcc'][column]}", ["-O2"]))
    for name, flags in choices:
        if name and shutil.which(name):
            yield Configuration.parse(shlex.join([*variables, name, *flags, *kept]))


def _candidates(compiler: Compiler) -> Candidates:
    by_machine = compiler.allowed_by_machine(compiler.uses_gpu)
    return Candidates(compiler.family, compiler.configuration.parsed, (), (), compiler.uses_gpu, by_machine)


def _safe(compiler: Compiler) -> list[Flag]:
    """Without the flags that allow more than fusing."""
    own = _candidates(compiler)
    kept = [flag for flag in own.flags if own.given_by(flag) <= {Cause.CONTRACTION} or flag.matches("-m32")]
    return [*_read(compiler, "-O3"), *kept] if matching("-Ofast", own.flags) else kept


def _fusing(compiler: Compiler, level: str) -> list[Flag]:
    """What `gcc -O2` does on a processor whose every model has an FMA."""
    rule = compiler.family.arithmetic_of(on_device=False).rules.get(Cause.CONTRACTION)
    flags = [*_read(compiler, level), *without(f"{LEVEL}|{rule.forbidden_by}" if rule else LEVEL, _safe(compiler))]
    if rule and compiler.target == "x86_64" and not matching(f"{rule.part}|-march=native", flags):
        flags += _read(compiler, rule.part)
    return flags


def _read(compiler: Compiler, *texts: str) -> list[Flag]:
    return read(" ".join(texts).split(), compiler.family.syntax)
