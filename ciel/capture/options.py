"""A project's compiler flags, sorted by what Ciel does with them."""

import enum
import re
from dataclasses import dataclass

from ciel.toolchain.families import FAMILIES, NVCC


class Kind(enum.Enum):
    SOURCE = enum.auto()
    """Its words are the file, and the language that `-x` gave it or ''."""
    FILE = enum.auto()
    LIBRARY = enum.auto()
    LIBRARY_PATH = enum.auto()
    LINKER = enum.auto()
    """One word for the linker itself."""
    LINK = enum.auto()
    """For the driver, when it links."""
    PREPROCESSOR = enum.auto()
    STANDARD = enum.auto()
    HOST = enum.auto()
    """For the host compiler, at every step. Any family's flag is kept as it is, and translated for each side."""
    NVCC = enum.auto()
    """Known to nvcc alone."""
    MACHINE = enum.auto()
    """Replaced by the configuration, unless a source cannot be compiled without it."""
    REPLACED = enum.auto()
    IGNORED = enum.auto()


@dataclass(frozen=True)
class Option:
    """In gcc's spelling, wherever gcc has one."""

    kind: Kind
    words: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.words)


OPENMP = Option(Kind.HOST, ("-fopenmp",))
RELOCATABLE = Option(Kind.NVCC, ("-rdc=true",))

_ARITHMETIC = (
    r"(fast|unsafe|finite|associative|reciprocal|trapping|rounding|math|signed-zeros|signaling-nans|honor|approx|fp"
    r"|float-store|excess-precision|cx|complex-arithmetic|single-precision-constant|denormal|protect-parens"
    r"|limited-precision|veclib|(gpu|cuda)-(flush|approx|prec))"
)
_OPTIMISATION = (
    r"(lto|fat-lto|use-linker-plugin|whole-program|tree|ipa|inline|unroll|peel|loop|vect|vectorize|slp|graphite|align"
    r"|omit-frame-pointer|prefetch|expensive|gcse|schedule|sched|split|unswitch|predictive|modulo|rename|tracer|web"
    r"|frontend-optimize|profile|auto-profile|test-coverage|coverage|sanitize|devirtualize|optimize|simd-cost)"
)
_KINDS = [
    (kind, re.compile(pattern, re.DOTALL))
    for kind, pattern in (
        (Kind.PREPROCESSOR, r"-[IDU].+|-(isystem|include) .+"),
        (Kind.STANDARD, r"-std=.+"),
        (Kind.IGNORED, "|".join(family.vocabulary.remarks for family in FAMILIES)),
        (Kind.REPLACED, "|".join(family.vocabulary.tuning for family in FAMILIES)),
        (Kind.HOST, "|".join(pattern for family in FAMILIES for pattern in family.vocabulary.meanings)),
        (Kind.LIBRARY, r"-l(?!ineinfo$).+"),
        (Kind.LIBRARY_PATH, r"-L.+"),
        (Kind.LINK, r"-(shared|static|rdynamic|pie|no-pie|nostdlib|nostartfiles|nodefaultlibs|s)|-static-.+"),
        (Kind.LINK, r"-fuse-ld=.+|-[uTze] .+"),
        (Kind.HOST, r"-m(32|64|x32|cmodel=.*|abi=.*|ms-bitfields|large-data.*|long-double.*)|-W(no-|a,).+"),
        (Kind.HOST, r"-f(no-)?(split-stack|align-commons)"),
        (Kind.REPLACED, rf"-O.*|-f(no-)?({_ARITHMETIC}|{_OPTIMISATION})([-=].*| .*)?|--param.*|-mllvm .*"),
        (Kind.REPLACED, r"--coverage|-pg?|-stdlib=.*|--(cuda-gpu-arch|offload-arch|amdgpu-target|cuda-path).*"),
        (Kind.REPLACED, r"-m(fpmath=.*|recip.*|daz-ftz|pc\d+|tune=.*|prefer-.*)"),
        (Kind.MACHINE, r"-m.+"),
        (Kind.IGNORED, r"-W.*|-pedantic.*|-g(\d|gdb.*|dwarf.*|line.*|split.*|z.*)?|-pipe|-v|-save-temps.*"),
        (Kind.IGNORED, r"-f(no-)?(diagnostics|color-diagnostics|opt-info|pch|stack-usage|dump).*|-R.*"),
    )
]
_KEPT_FOR_NVCC = (
    r"-(rdc|default-stream|expt-.*|extended-.*|allow-.*|static-global.*|device-entity.*|cudart)"
    r"|-maxrregcount"  # Without its limit a kernel may not fit its block.
)


def classify_nvcc(*words: str) -> Option:
    """A flag given to nvcc, which may be one for the host compiler."""
    name = words[0].partition("=")[0]
    if re.fullmatch(r"-(isystem|include|std|ftemplate-depth|shared|w)", name) or name not in NVCC.syntax.names:
        return Option(Kind.IGNORED, words) if re.fullmatch(r"-t\d+", name) else classify(*words)
    if re.fullmatch(NVCC.vocabulary.tuning, " ".join(words)):
        return Option(Kind.REPLACED, words)
    return Option(Kind.NVCC if re.fullmatch(_KEPT_FOR_NVCC, name) else Kind.IGNORED, words)


def classify(*words: str) -> Option:
    """A flag of gcc or of a compiler like it."""
    text = " ".join(words)
    if re.fullmatch(r"-fopenmp(=lib\w+)?|-l(gomp|omp|iomp5)", text):
        # Each compiler must get its own OpenMP library: two in one program miscount their threads.
        return Option(Kind.LINK, OPENMP.words) if text.startswith("-l") else OPENMP
    if text in ("-lc++", "-lc++abi"):
        return Option(Kind.LIBRARY, ("-lstdc++",))
    if text in ("-fgpu-rdc", "-fcuda-rdc"):
        return RELOCATABLE
    return Option(next((kind for kind, pattern in _KINDS if pattern.fullmatch(text)), Kind.HOST), words)
