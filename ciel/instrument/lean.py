"""Spares the compiler the part of <math.h> that a C++ file written as C cannot use.

From C++17 on, GNU's <math.h> brings the special functions of `std`, and much of the library with them. For a short file
that is a third of the time of every build. Defining their header's guard leaves them out, which a file that never names
`std` cannot tell.
"""

import re

from ciel.toolchain.unit import Language, Unit

LEAN = "-D_GLIBCXX_BITS_SPECFUN_H"
_OF_C = rb"assert|ctype|errno|fenv|float|inttypes|limits|math|stdarg|stdbool|stddef|stdint|stdio|stdlib|string|time"
_MAY_NEED_THEM = re.compile(rb"\bstd\b|__STDCPP|__gnu_cxx|##|\\\s|\binclude\b(?!\s*<(?:%s)\.h>)" % _OF_C)


def lean_flags(unit: Unit, flags: tuple[str, ...]) -> tuple[str, ...]:
    """What may be added to the unit's own flags and these without changing its meaning."""
    given = " ".join((*flags, *unit.flags))
    if unit.language is not Language.CXX or re.search(r"-(D|I|i[a-z]+)|@", given) or not unit.source.is_file():
        return ()
    return () if _MAY_NEED_THEM.search(unit.source.read_bytes()) else (LEAN,)
