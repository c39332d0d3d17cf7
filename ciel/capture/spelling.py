"""The flags that a project keeps, in the spelling of one side's compiler."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ciel.capture.options import RELOCATABLE, Kind, Option
from ciel.errors import CielError
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import Family, translated
from ciel.toolchain.flags import LEVEL, subject, unwrapped
from ciel.toolchain.unit import Language

_OLD_NAMES = {"98": "03", "0x": "11", "1y": "14", "1z": "17", "2a": "20"}
_RUNTIME_LIBRARY = re.compile(r"(-l|.*/lib)(cuda|cudart|cudart_static|cudadevrt|amdhip64)(\.a|\.so[.\d]*)?")
# nvcc puts every input in one group, and the linker's flags after the files.
_POSITIONAL = re.compile(r"--(start|end)-group|-[()]|-B(static|dynamic)")


def is_overruled(option: Option, configuration: Configuration) -> bool:
    """Whether the configuration has its own word on what this flag sets."""
    return option.kind in (Kind.STANDARD, Kind.HOST, Kind.PREPROCESSOR, Kind.NVCC) and any(
        subject(flag.text) == subject(option.text) and flag.text != option.text
        for flag in unwrapped(configuration.parsed)
    )


def is_gpu_runtime(option: Option, cwd: Path) -> bool:
    """Whether it names the headers or library of CUDA's or HIP's runtime, which `Compiler` supplies by itself."""
    if option.kind is Kind.PREPROCESSOR and option.text.startswith(("-I", "-isystem")):
        folder = cwd / option.words[-1].removeprefix("-I")
        return (folder / "crt" / "host_config.h").exists() or (folder / "hip" / "hip_version.h").exists()
    return option.kind in (Kind.LIBRARY, Kind.FILE) and bool(_RUNTIME_LIBRARY.fullmatch(option.text))


def in_vocabulary(options: Iterable[Option], configuration: Configuration, is_link: bool = False) -> list[Option]:
    """With other vendors' flags translated. One that has no translation is refused, except at a link."""
    family = configuration.family
    found = []
    for option in options:
        flags = [option.words]
        if option.kind in (Kind.HOST, Kind.STANDARD, Kind.REPLACED, Kind.MACHINE):
            meant = translated(option.words, family)
            if meant is None and not is_link:
                raise CielError(
                    f"the project's {option.text} may change what the program means, and Ciel knows no flag of "
                    f"{configuration.compiler.name} for it; use the project's own compiler on both sides, "
                    "or build without the flag"
                )
            flags = meant or []
        elif option == RELOCATABLE and family.relocatable and family.relocatable != option.text:
            found.append(Option(Kind.HOST, (family.relocatable,)))
        found += (Option(option.kind, words) for words in flags)
    return found


def compile_flags(options: Iterable[Option], language: Language, configuration: Configuration) -> tuple[str, ...]:
    wraps_host = bool(configuration.family.host_prefix)
    flags: list[str] = []
    for option in options:
        if option.kind is Kind.STANDARD:
            if language in (Language.FORTRAN, Language.OTHER) or ("++" in option.text) != (language is Language.C):
                flags += _wrapped_standard(option.text, configuration.family) if wraps_host else option.words
        elif option.kind is Kind.PREPROCESSOR:
            flags += _escaped(option.words) if wraps_host else option.words
        elif wraps_host and (re.fullmatch(r"-O\d", option.text) or configuration.family.vocabulary.knows(option.text)):
            flags += option.words
        elif option.kind in (Kind.HOST, Kind.MACHINE, Kind.REPLACED):
            flags += _for_host(option, configuration)
        elif option.kind is Kind.NVCC and wraps_host:
            flags += option.words
    return tuple(flags)


def link_words(options: Sequence[Option], configuration: Configuration, folder: Path) -> list[str]:
    """The inputs and flags of a link. A file that the command needs is written to `folder`."""
    wraps_host = bool(configuration.family.host_prefix)
    words: list[str] = []
    for_linker: list[str] = []
    whole = False
    for option in options:
        word = option.words[0]
        if option.kind in (Kind.HOST, Kind.LINK):
            words += [word] if word == "-shared" else _for_host(option, configuration)
        elif option.kind is Kind.NVCC and wraps_host:
            words += option.words
        elif option.kind is Kind.LINKER and not wraps_host:
            words += ["-Xlinker", word]
        elif option.kind is Kind.LINKER and not _POSITIONAL.fullmatch(word):
            if word.endswith("-whole-archive"):
                whole = "no-" not in word
            for_linker.append(word)
        elif option.kind in (Kind.FILE, Kind.LIBRARY, Kind.LIBRARY_PATH):
            if wraps_host and option.kind is Kind.FILE and re.search(r"\.so\.[.\d]+$", word):
                words += [f"-L{Path(word).parent}", f"-l:{Path(word).name}"]  # nvcc goes by the suffix
            else:
                (for_linker if whole else words).append(word)
    if for_linker:
        # A file, since nvcc would pass `$ORIGIN` and spaces through a shell.
        path = folder / "linker-options"
        escaped = (re.sub(r"([\s'\"\\])", r"\\\1", word) for word in for_linker)
        path.write_bytes(os.fsencode(" -Xlinker ".join(escaped)))
        # nvcc wants an input of its own, and all the others may be in that file.
        (folder / "empty.a").write_bytes(b"!<arch>\n")
        words += [str(folder / "empty.a"), "-Xlinker", f"@{path}"]
    return words


def shared_flags(configuration: Configuration, family: Family) -> list[str]:
    """Those of the configuration's flags that mean something to a compiler of `family` for another language."""
    found: list[str] = []
    for flag in unwrapped(configuration.parsed):
        is_for_host = flag.wrapper or flag.matches(LEVEL) or not configuration.family.host_prefix
        is_shared = flag.matches(r"-([Ofg]|m(?!llvm)|[DUI].|pthread).*")
        if (
            flag.reaches(on_device=False)
            and is_for_host
            and (is_shared or configuration.family.vocabulary.knows(flag.text))
        ):
            found += (word for words in translated(flag.plain, family) or () for word in words)
    return found


def _for_host(option: Option, configuration: Configuration) -> list[str]:
    family = configuration.family
    return family.for_host(*_escaped(option.words)) if family.host_prefix else list(option.words)


def _escaped(words: Iterable[str]) -> list[str]:
    return [word.replace(",", "\\,") for word in words]


def _wrapped_standard(flag: str, family: Family) -> list[str]:
    if "++" not in flag:
        return family.for_host(flag)
    year = flag.rpartition("+")[2]
    return [f"-std=c++{_OLD_NAMES.get(year, year)}"]
