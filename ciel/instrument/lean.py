"""Spares the compiler the part of <cmath> that a C++ file does not use.

From C++17 on, GNU's <cmath> and <math.h> bring the special functions of `std`, and much of the library with them. For a
short file that is up to half the time of every build. Defining their header's guard leaves them out.

The rules here see to it that a file then means the same or does not compile, as one that calls `std::max` and includes
only <cmath>. So the flag is kept only for a unit that can be read with it.
"""

import re

from ciel.toolchain.unit import Language, Unit

LEAN = "-D_GLIBCXX_BITS_SPECFUN_H"
_OF_C = "assert|ctype|errno|fenv|float|inttypes|limits|math|stdarg|stdbool|stddef|stdint|stdio|stdlib|string|time"
# All of these are older than the special functions, and so cannot rely on them.
_WITH_ALGORITHMS = "algorithm|array|complex|deque|fstream|iomanip|iostream|list|map|random|set|sstream|string|vector"
"""Headers that declare `std::max`, `std::distance` and the others that come with the special functions."""
_WITHOUT_ALGORITHMS = "chrono|functional|limits|memory|numeric|stdexcept|tuple|type_traits|utility"
_STANDARD = rf"(?:{_OF_C})\.h|c(?:{_OF_C})|{_WITH_ALGORITHMS}|{_WITHOUT_ALGORITHMS}"
_OUT_OF_SIGHT = re.compile(rf"__STDCPP|__cpp_lib|__gnu_cxx|##|\\\s|\binclude\b(?!\s*<(?:{_STANDARD})>)")
_UNQUALIFIED = re.compile(rf"\busing\s+namespace\b|\bnamespace\s+std\b|<(?:{_WITHOUT_ALGORITHMS})>")
_SPECIAL = re.compile(
    r"\b(\w*(laguerre|legendre|ellint_.|bessel(_.)?|neumann)|beta|expint|hermite|riemann_zeta)[fl]?\b"
)


def lean_flags(unit: Unit, flags: tuple[str, ...]) -> tuple[str, ...]:
    """What may be added to the unit's own flags and these without changing its meaning."""
    given = " ".join((*flags, *unit.flags))
    if unit.language is not Language.CXX or re.search(r"-(D|I|i[a-z]+)|@", given) or not unit.source.is_file():
        return ()
    return () if _could_tell(unit.source.read_text("latin-1")) else (LEAN,)


def _could_tell(text: str) -> bool:
    """Where a call can reach into `std` unasked, a function of the file's own would stand in for a missing one."""
    if _OUT_OF_SIGHT.search(text):
        return True
    if not _UNQUALIFIED.search(text):
        return False
    code = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", text)
    start = re.split(r"[;{]|#\s*if", code, maxsplit=1)[0]
    return bool(_SPECIAL.search(text)) or not re.search(rf"#\s*include\s*<({_WITH_ALGORITHMS})>", start)
