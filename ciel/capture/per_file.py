"""Tells the flags that a project gives to all its sources from those that it gives to only some.

The configuration replaces the first kind. The second kind, such as the `-fno-fast-math` that protects a compensated
sum, is part of the program, and stays after the configuration's flags. A level of optimisation stays only to hold a
delicate file back: the `-O3` of the hot files would otherwise undo an `-O0` or an `-Ofast` where they matter most.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from ciel.capture.command import Command
from ciel.capture.options import Kind, Option
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import GCC
from ciel.toolchain.flags import LEVEL, Syntax, level_of, read

# They instrument code or choose its toolchain, which must be the same for every file of a side.
_WHOLE_PROGRAM = (
    r"-f(no-)?(lto|fat-lto|use-linker|whole-program|(auto-)?profile|test-coverage|coverage|sanitize).*|--coverage|-pg?"
    r"|-(stdlib|ccbin|arch|code|gencode)=.*|-dlto|-ipo.*|--(cuda-gpu-arch|offload-arch|amdgpu-target|cuda-path).*"
)
_ADDED_TO_AT_MOST = 3
"""How many files may add flags to the usual ones, for each that does not."""


def tuning(command: Command) -> list[Option]:
    """Its flags that choose how a source is optimised."""
    return [o for o in command.of(Kind.REPLACED, Kind.MACHINE) if not re.fullmatch(_WHOLE_PROGRAM, o.text)]


def usual_flags(files: Iterable[Collection[str]]) -> frozenset[str]:
    """The project's own choice for one language, from the tuning flags of each of its files.

    It is the commonest, and of equals the most optimised, since projects lower the flags of delicate files. Where
    that only adds to the flags of a good share of the files, it is theirs.
    """
    counts = Counter(map(frozenset, files))
    commonest = max(counts, key=lambda flags: (counts[flags], level_of(flags), len(_allowed(flags)), sorted(flags)))
    bases = [
        flags
        for flags, count in counts.items()
        if flags <= commonest
        and count * _ADDED_TO_AT_MOST >= counts[commonest]
        and _has_level(flags) == _has_level(commonest)  # a helper that is built with no flags sets no standard
    ]
    return min(bases, key=lambda flags: (len(flags), sorted(flags)))


def own_flags(options: Collection[Option], usual: Collection[str], configuration: Configuration) -> list[Option]:
    """What a file with these tuning flags gets beyond the `usual` ones, in order, under `configuration`."""
    texts = [option.text for option in options]
    first = next((n for n, text in enumerate(texts) if text not in usual), len(texts))
    # A usual flag that follows one of its own may overrule that one, as the last level does.
    levels = [text for text in texts[first:] if re.fullmatch(LEVEL, text)]
    holding = [text for text in levels[-1:] if level_of([text]) < min(level_of(usual) + 1, configuration.level)]
    own = [o for o in options if o.text not in usual and (o.text not in levels or o.text in holding)]
    if levels[-1:] == ["-Ofast"] and Cause.REASSOCIATION not in _allowed(usual):
        own.insert(0, Option(Kind.REPLACED, ("-ffast-math",)))
    if Cause.REASSOCIATION in _allowed(usual) - _allowed(texts) and not set(usual) <= set(texts):
        own.append(Option(Kind.REPLACED, ("-fno-fast-math",)))  # the project protects it by leaving the flag out
    return own


def _allowed(texts: Iterable[str]) -> frozenset[Cause]:
    return GCC.allowed(read(sorted(texts, key=lambda text: "no-" in text), Syntax()), on_device=False)


def _has_level(texts: Iterable[str]) -> bool:
    return any(re.fullmatch(LEVEL, text) for text in texts)
