"""The form in which a family of compilers is described. A pattern matches the `text` of a flag."""

import enum
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ciel.toolchain.arithmetic import Arithmetic, Cause
from ciel.toolchain.flags import NOTHING, Flag, Syntax, unwrapped
from ciel.toolchain.unit import Language


class Device(enum.Enum):
    """Where kernels run."""

    HOST = "host"
    NVIDIA = "NVIDIA"
    AMD = "AMD"


@dataclass(frozen=True)
class Vocabulary:
    """The flags that a family has and gcc lacks. A translation may use its pattern's groups."""

    meanings: Mapping[str, str] = field(default_factory=dict)
    """gcc's flags for each of its own; empty where gcc needs none."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """Its own flags for those of gcc that it does not take."""
    tuning: str = NOTHING
    """They choose optimisations, arithmetic or a processor, so a configuration replaces them."""
    remarks: str = NOTHING
    """They ask for warnings, reports or checks, and are left out."""
    untranslated: str = NOTHING
    """The rest of its flags that may change what a program means. Any other family refuses them."""

    def knows(self, text: str) -> bool:
        return bool(re.fullmatch("|".join((*self.meanings, self.tuning, self.untranslated)), text))


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    drivers: tuple[str, ...]
    """The names of its compilers for C, C++ and Fortran, as words in that order. `-` stands for one that it lacks."""
    arithmetic: Arithmetic
    host_arithmetic: Arithmetic | None = None
    """Where another compiler makes the host's code."""
    syntax: Syntax = field(default_factory=Syntax)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    banner: str = NOTHING
    """Is found in what `--version` prints, by which it is known behind a wrapper such as `mpicc` or Cray's `cc`."""
    device: Device = Device.HOST
    device_switch: str | None = None
    """When given, kernels go to `device` only if a flag matches this, and to the host runner otherwise."""
    language_flags: Mapping[Language, tuple[str, ...]] = field(default_factory=dict)
    """What makes it compile kernels for `device`."""
    device_libraries: tuple[str, ...] = ()
    relocatable: str | None = None
    """The flag that lets device code call across files."""
    needs_toolkit_path: bool = False
    architecture_flag: str | None = None
    architecture_named: str = NOTHING
    device_only_flags: str = NOTHING
    host_prefix: tuple[str, ...] = ()
    """Put before each flag that is meant for the host compiler."""
    ptxas_prefix: tuple[str, ...] = ("-Xcuda-ptxas",)
    line_tables: str = "-gline-tables-only"
    """Gives device code its source lines, and changes no instruction."""
    quoted_folder_flag: str = "-iquote"
    """Adds a folder to the search for `#include "..."`."""
    dots_headers: bool = False
    """Whether `__FILE__` in a header beside the source is `./x.h` and not `x.h`."""
    unoptimised_host: tuple[str, ...] = ()
    """Flags that make host code quick to compile, and leave device code as it is."""
    eager_inlining: tuple[str, ...] = ()
    """Flags that raise the limits on inlining by about as much as promotion makes a function grow."""
    opaque_calls: tuple[str, ...] = ()
    """Flags without which a caller relies on what it sees of a callee's body."""
    cxx_sanitizer: tuple[str, ...] = ()
    """What its C driver needs to link a sanitizer into a C++ program."""
    optimises_unasked: bool = False
    fuses_unoptimised: bool = True
    no_folding: str | None = None
    """Leaves calls of math functions with constant arguments to the library."""
    always: tuple[str, ...] = ()
    """Flags that only silence complaints about how Ciel splits the build into steps."""
    environment: Mapping[str, str] = field(default_factory=dict)
    runtime_compiler: str | None = None
    """What compiles Ciel's own C files, when the compiler itself is a poor choice for that."""

    def for_host(self, *flags: str) -> list[str]:
        return [word for flag in flags for word in (*self.host_prefix, flag)]

    def arithmetic_of(self, on_device: bool) -> Arithmetic:
        return self.arithmetic if on_device else self.host_arithmetic or self.arithmetic

    def allowed(self, flags: Iterable[Flag], on_device: bool, at_first: Iterable[Cause] = ()) -> frozenset[Cause]:
        """What `flags` allow in device code, or else in host code, on a machine that allows `at_first`."""
        arithmetic = self.arithmetic_of(on_device)
        reaching = (flag for flag in unwrapped(flags) if flag.reaches(on_device))
        return arithmetic.allowed(reaching, {*at_first, *arithmetic.by_default})
