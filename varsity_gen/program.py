"""Sets a computation into the templates of a language, and draws its inputs."""

import functools
import re
import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import resources

from varsity_gen import fortran
from varsity_gen.dice import Dice
from varsity_gen.grammar import Computation, Helper, Kind, Parameter, draw, indented
from varsity_gen.numbers import number
from varsity_gen.options import SIZES, Language, Options, Precision

_SOURCE_NAMES = {Language.C: "test.c", Language.CUDA: "test.cu", Language.HIP: "test.hip", Language.FORTRAN: "test.f90"}
_RUNTIME_HEADERS = {Language.CUDA: "cuda_runtime.h", Language.HIP: "hip/hip_runtime.h"}
_LARGEST_BLOCK = 32


@dataclass(frozen=True)
class Program:
    """A folder's name, and the text of each file in it."""

    name: str
    files: Mapping[str, str]


def generate(seed: int, index: int, options: Options | None = None) -> Program:
    """Program number `index` of `seed`. It depends on these arguments alone."""
    options = options or Options()
    computation = draw(Dice(seed, index, "program"), options)
    write = _fortran_source if options.language is Language.FORTRAN else _source
    files = {_SOURCE_NAMES[options.language]: write(computation, options, _origin(seed, index, options))}
    for place in range(1, options.inputs + 1):
        name = "input.txt" if place == 1 else f"input-{place}.txt"
        files[name] = _input(computation, options, Dice(seed, index, "input", place))
    return Program(f"program-{index:06}", files)


def _origin(seed: int, index: int, options: Options) -> str:
    words = [f"Program {index} of: ciel generate --seed {seed}"]
    words += [f"--{name} {getattr(options, name)}" for name in ("language", "precision", "profile")]
    for size in SIZES:
        if size.name != "inputs" and (value := getattr(options, size.name)) != size.default:
            words.append(f"--{size.name.replace('_', '-')} {value}")
    return " ".join(words)


def _width(parameter: Parameter, options: Options) -> int:
    """How many command-line arguments fill it."""
    return options.array_length if parameter.kind is Kind.ARRAY else 1


def _input(computation: Computation, options: Options, dice: Dice) -> str:
    words = [
        str(dice.between((options.array_length + 1) // 2, options.array_length))
        if parameter.kind is Kind.COUNT
        else number(dice, options)
        for parameter in computation.parameters
        for _ in range(_width(parameter, options))
    ]
    return " ".join(words) + "\n"


def _source(computation: Computation, options: Options, origin: str) -> str:
    real, on_gpu, threaded = options.precision.value, options.language is not Language.C, options.threads > 1
    types = {Kind.SCALAR: f"{real} ", Kind.COUNT: "int ", Kind.ARRAY: f"{real} *"}
    readers = {Kind.SCALAR: "read_scalar", Kind.COUNT: "read_count", Kind.ARRAY: "read_array"}
    declarations = [types[parameter.kind] + parameter.name for parameter in computation.parameters]
    arrays = [parameter.name for parameter in computation.parameters if parameter.kind is Kind.ARRAY]
    kinds = {parameter.kind for parameter in computation.parameters}
    reads, position = [], 1
    for parameter, declaration in zip(computation.parameters, declarations, strict=True):
        reads.append(f"{declaration} = {readers[parameter.kind]}(argv + {position});")
        position += _width(parameter, options)
    block = min(_LARGEST_BLOCK, 1 << (options.threads - 1).bit_length())
    slices = [f"{array} += thread * LENGTH;" for array in arrays if threaded]
    flags = {"gpu": on_gpu, "cpu": not on_gpu, "threads": threaded}
    flags |= {"arrays": Kind.ARRAY in kinds, "counts": Kind.COUNT in kinds}
    return _template(frozenset(flag for flag, holds in flags.items() if holds)).substitute(
        origin=origin,
        real=real,
        api=options.language.value,
        header=_RUNTIME_HEADERS.get(options.language),
        strto="strtof" if options.precision is Precision.FLOAT else "strtod",
        digits=9 if options.precision is Precision.FLOAT else 17,
        length=options.array_length,
        threads=options.threads,
        results=options.results,
        block=block,
        blocks=-(-options.threads // block),
        argument_count=position - 1,
        helpers="".join(_helper(helper, real, on_gpu) for helper in computation.helpers),
        parameters=_wrapped(declarations),
        arguments=_wrapped(parameter.name for parameter in computation.parameters),
        body="\n".join(indented([*slices, *computation.body])),
        reads="\n".join(indented(reads)),
        releases="\n".join(indented(f"release({name});" for name in ("results", *arrays))),
    )


def _helper(helper: Helper, real: str, on_gpu: bool) -> str:
    parameters = ", ".join(f"{real} {name}" for name in helper.parameters)
    head = f"static {'__device__ ' if on_gpu else ''}{real} {helper.name}({parameters}) {{"
    return "\n".join([head, *indented(helper.body), "}", "", ""])


def _fortran_source(computation: Computation, options: Options, origin: str) -> str:
    """It takes the arguments that the C program does, and prints the same results."""
    is_float, parameters = options.precision is Precision.FLOAT, computation.parameters
    types = {Kind.SCALAR: "real(wp)", Kind.COUNT: "integer", Kind.ARRAY: "real(wp)"}
    names = [parameter.name for parameter in parameters]
    dummies = ["real(wp), intent(inout) :: results(0:)", "integer, value :: thread"]
    declarations, reads, arguments = [], [], ["results", "thread"]
    for kind, name in ((parameter.kind, parameter.name) for parameter in parameters):
        if kind is Kind.ARRAY:
            dummies.append(f"real(wp), intent(inout) :: {name}(0:length - 1)")
            declarations.append(f"real(wp) :: {name}(length, 0:threads - 1)")
            reads.append(f"call read_array({name})")
        else:
            dummies.append(f"{types[kind]}, value :: {name}")
            declarations.append(f"{types[kind]} :: {name}")
            reads.append(f"{name} = next()" if kind is Kind.SCALAR else f"{name} = min(length, int(next()))")
        arguments.append(f"{name}(:, thread)" if kind is Kind.ARRAY else name)
    procedures = [
        _procedure(
            f"real(wp) function {helper.name}({', '.join(helper.parameters)})",
            [f"real(wp), value :: {', '.join(helper.parameters)}"],
            fortran.statements(fortran.parsed(helper.body), helper.name),
        )
        for helper in computation.helpers
    ]
    head = f"subroutine compute({', '.join(['results', 'thread', *names])})"
    procedures.append(_procedure(head, dummies, fortran.statements(fortran.parsed(computation.body))))
    text = resources.files("varsity_gen").joinpath("program.f90.in").read_text(encoding="ascii")
    return string.Template(text).substitute(
        origin=origin,
        zero="0.0" if is_float else "0.0d0",
        length=options.array_length,
        threads=options.threads,
        results=options.results,
        procedures="\n".join(procedures),
        declarations=fortran.continued(declarations, "  "),
        argument_count=sum(_width(parameter, options) for parameter in parameters),
        reads=fortran.continued(reads, "  "),
        call=fortran.continued([f"call compute({', '.join(arguments)})"], "    "),
        format="es16.8e2" if is_float else "es25.16e3",
    )


def _procedure(head: str, dummies: list[str], statements: Iterable[str]) -> str:
    body = list(statements)
    named = dict.fromkeys(re.findall(r"\b(?:(?:tmp|sum|i)_\d+|rank)\b", "\n".join(body)))
    variables = [f"{'integer' if name.startswith('i_') else 'real(wp)'} :: {name}" for name in named]
    ending = "end function" if "function" in head else "end subroutine"
    return fortran.continued([head, *(f"  {line}" for line in (*dummies, *variables, *body)), ending], "  ") + "\n"


def _wrapped(items: Iterable[str]) -> str:
    words = list(items)
    return ",\n        ".join(", ".join(words[start : start + 7]) for start in range(0, len(words), 7))


@functools.cache
def _template(flags: frozenset[str]) -> string.Template:
    """The lines between `@if FLAG...` and its `@end` are kept when all of those flags are set."""
    text = resources.files("varsity_gen").joinpath("program.c.in").read_text(encoding="ascii")
    kept, keeping = [], [True]
    for line in text.splitlines(keepends=True):
        if line.startswith("@if "):
            keeping.append(keeping[-1] and flags.issuperset(line.split()[1:]))
        elif line.startswith("@end"):
            keeping.pop()
        elif keeping[-1]:
            kept.append(line)
    return string.Template("".join(kept))
