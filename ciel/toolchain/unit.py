"""A translation unit and its language."""

import enum
import re
from dataclasses import dataclass
from pathlib import Path


class Language(enum.Enum):
    C = "c"
    CXX = "c++"
    CUDA = "cuda"
    HIP = "hip"
    FORTRAN = "fortran"
    OTHER = "other"
    """Assembly in a captured build: it has objects, but no sites."""

    @property
    def has_kernels(self) -> bool:
        return self in (Language.CUDA, Language.HIP)


_FORTRAN = (".f90", ".f95", ".f03", ".f08", ".f", ".for", ".ftn", ".fpp", ".f77")
SUFFIXES = {
    ".c": Language.C,
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".C", ".CPP", ".cp"), Language.CXX),
    ".cu": Language.CUDA,
    ".hip": Language.HIP,
    **dict.fromkeys((*_FORTRAN, *map(str.upper, _FORTRAN)), Language.FORTRAN),
}

_COMMENT = re.compile(rb"//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_HIP_HEADER = re.compile(rb'#[ \t]*include[ \t]*[<"]hip/')
_KERNEL = re.compile(rb"^[ \t]*(?:static[ \t]+|extern[ \t]+\"C\"[ \t]+)?__global__\b", re.M)


def language_of(path: Path, text: bytes) -> Language:
    """By suffix, except that HIP and CUDA programs are often saved as `.cpp`, and HIP ones as `.cu`."""
    language = SUFFIXES.get(path.suffix, Language.OTHER)
    if language in (Language.CXX, Language.CUDA) and (b"hip/" in text or b"__global__" in text):
        code = _COMMENT.sub(b"", text)
        if _HIP_HEADER.search(code):
            return Language.HIP
        if _KERNEL.search(code) and b"__CUDACC__" not in code:
            return Language.CUDA
    return language


@dataclass(frozen=True)
class Unit:
    """One compilation of one source file."""

    key: str
    """The same on both sides for the same compilation, and unique within a side."""
    spelled: str
    """The source as the command line names it, which is what `__FILE__` holds."""
    cwd: Path
    language: Language
    flags: tuple[str, ...] = ()
    """The project's own flags that the configuration does not replace, in the spelling of this side's compiler."""
    unforced: frozenset[str] = frozenset()
    """File names of headers whose `-include` is to be dropped, since the source given includes copies of them."""

    @property
    def source(self) -> Path:
        return self.cwd / self.spelled
