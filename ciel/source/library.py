"""The library functions whose calls are sites."""

import functools
import re

SYMBOLS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
ARITHMETIC = frozenset(SYMBOLS.values())
# Their results are exactly representable or correctly rounded, so promoting them changes nothing in a strict build.
EXACT = {
    **dict.fromkeys(["sqrt", "fabs", "floor", "ceil", "trunc", "round", "rint", "nearbyint", "logb"], 1),
    **dict.fromkeys(["fmod", "remainder", "fmin", "fmax", "fdim", "copysign", "ldexp"], 2),
    "fma": 3,
}
_ROUNDED = """sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p cbrt
    erf erfc tgamma lgamma rsqrt rcbrt sinpi cospi"""
APPROXIMATE = {**dict.fromkeys(_ROUNDED.split(), 1), **dict.fromkeys(["pow", "atan2", "hypot"], 2)}
TESTS = {
    **dict.fromkeys(["isnan", "isinf", "isfinite", "isnormal", "signbit"], 1),
    **dict.fromkeys(["lt", "le", "gt", "ge", "isunordered"], 2),
}
COUNTS = dict.fromkeys(["fpclassify", "lround", "lrint"], 1)
OF_COMPLEX = dict.fromkeys(["carg", "cnorm"], 1)
ON_COMPLEX = frozenset({"fabs", "exp", "log", "sqrt", "pow", *OF_COMPLEX})
ARITY = {**EXACT, **APPROXIMATE, **TESTS, **COUNTS, **OF_COMPLEX, **dict.fromkeys(ARITHMETIC, 2), "sincos": 3}

OVERLOADED = frozenset({*ARITY, "abs", "min", "max", "isless", "islessequal", "isgreater", "isgreaterequal"})
"""The names, such as `sqrt` but not `sqrtf`, that C++ or tgmath.h gives to the functions of every type."""

_SUMS_OF_STD = {"accumulate": 3, "reduce": 3, "inner_product": 4, "transform_reduce": 4}
_SUMS_OF_STD |= {"partial_sum": 3, "inclusive_scan": 3, "exclusive_scan": 4}
SUMS = frozenset({*_SUMS_OF_STD, "sum", "product", "norm2", "dot_product", "matmul"})
"""Those of C++ and of Fortran."""
ALGORITHMS = {**_SUMS_OF_STD, "min": 2, "max": 2, "clamp": 3}
"""Functions of `std` that take the operation as one more argument, with their number of arguments without it."""
OF_PRODUCTS = ("inner_product", "transform_reduce")
TAKE_FUNCTORS = frozenset({*_SUMS_OF_STD, "transform", "adjacent_difference"})
FUNCTORS = {"plus": "add", "minus": "sub", "multiplies": "mul", "divides": "div"}

NOT_IN_C99 = frozenset({"exp10", "rsqrt", "rcbrt", "sinpi", "cospi", "cnorm", "sincos", "lt", "le", "gt", "ge"})
_CONSTANTS = re.compile(r"(?P<infinity>infinity|__builtin_(inf|huge_val)[fl]?)|quiet_NaN|(__builtin_)?nan[fl]?")
_INTRINSIC = re.compile(
    r"__h(add|sub|mul|div|fma)2?(?:_rn)?|__h2(div)|__h(lt|le|gt|ge|isnan)|h2?(r?sqrt|sin|cos|exp(?:2|10)?|log(?:2|10)?)"
    r"|__[fd](add|sub|mul|div|sqrt)_rn|__(fma)f?_rn"
)
_OTHER_NAMES = {
    **{f"c{name}": name for name in ("exp", "log", "sqrt", "pow")},
    "abs": "fabs",
    "cabs": "fabs",
    "arg": "carg",
    "norm": "cnorm",
    "scalbn": "ldexp",
    "scalbln": "ldexp",
    "llround": "lround",
    "llrint": "lrint",
    "finite": "isfinite",
    "isinf_sign": "isinf",
    "isless": "lt",
    "islessequal": "le",
    "isgreater": "gt",
    "isgreaterequal": "ge",
    "fdivide": "div",
    "min": "fmin",
    "max": "fmax",
}
_UNSUPPORTED = re.compile(
    r"(c(a?sinh?|a?cosh?|a?tanh?)|frexp|modf|remquo|ilogb|nextafter|[jy][01n]|erfc?inv|erfcx"
    r"|normcdf(inv)?|sincospi|r?norm[34]d|rhypot|lerp|polar|atomicAdd\w*)[fl]?"
    r"|_mm\d*_(maskz?_)?(h?add|h?sub|mul|div|r?sqrt|rcp|fn?m(add|sub))\d*_[ps][sd]"
    r"|__[fd](add|sub|mul|div|sqrt|maf?)_r[zud]|__[fd](rcp|rsqrt)_r[nzud]|h2?rcp"
)


@functools.cache
def operation_of(name: str) -> str | None:
    """`sinf`, `__sinf`, `__builtin_sinl`, `hsin` and `h2sin` are all `sin`; `__hmul2` is `mul`."""
    if intrinsic := _INTRINSIC.fullmatch(name):
        return next(filter(None, intrinsic.groups()))
    name = name.removeprefix("__builtin_").removeprefix("__tg_").removeprefix("__")
    for stem in (name, name[:-1] if name.endswith(("f", "l")) else name):
        if stem in _OTHER_NAMES:
            return _OTHER_NAMES[stem]
        if stem in ARITY and stem not in (*ARITHMETIC, "lt", "le", "gt", "ge"):
            return stem
    return None


def constant_of(name: str) -> str | None:
    """`infinity` or `nan`, for a function that returns one."""
    found = _CONSTANTS.fullmatch(name)
    return (found.lastgroup or "nan") if found else None


def is_unsupported(name: str) -> bool:
    """Whether a library function computes in floating point, in a way that Ciel cannot promote."""
    return bool(_UNSUPPORTED.fullmatch(name))
