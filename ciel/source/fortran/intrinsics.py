"""The intrinsic procedures, by what they mean for sites. An operation has the name that it has in C."""


def _named(table: str) -> dict[str, str]:
    """From rows such as `log: alog dlog`, in which the operation comes first."""
    rows = (row.split(":") for row in table.split(";"))
    return {name: operation.strip() for operation, names in rows for name in names.split()}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ELEMENTAL = _named(
    """sqrt: sqrt dsqrt csqrt zsqrt cdsqrt; fabs: abs dabs cabs zabs cdabs; exp: exp dexp cexp zexp cdexp;
    log: log alog dlog clog zlog cdlog; log10: log10 alog10 dlog10; sin: sin dsin csin zsin; cos: cos dcos ccos zcos;
    tan: tan dtan; asin: asin dasin; acos: acos dacos; atan: atan datan; sinh: sinh dsinh; cosh: cosh dcosh;
    tanh: tanh dtanh; asinh: asinh dasinh; acosh: acosh dacosh; atanh: atanh datanh; erf: erf derf; erfc: erfc derfc;
    tgamma: gamma dgamma; lgamma: log_gamma lgamma algama dlgama; trunc: aint dint; round: anint dnint;
    isnan: isnan ieee_is_nan; isfinite: ieee_is_finite"""
)
OF_TWO = _named("atan2: atan2 datan2 atan; hypot: hypot; fmod: mod amod dmod; copysign: sign dsign; fdim: dim ddim")
EXTREMES = _named("fmax: max amax1 dmax1; fmin: min amin1 dmin1")
REDUCTIONS = ("sum", "product", "norm2", "maxval", "minval", "dot_product", "matmul")
TO_INTEGER = _named("trunc: int ifix idint; round: nint idnint; floor: floor; ceil: ceiling")
TO_REAL = {"real": 4, "float": 4, "sngl": 4, "dble": 8, "dfloat": 8, "dreal": 8}
TO_COMPLEX = {"cmplx": 4, "dcmplx": 8}
PARTS = ("aimag", "imag", "dimag")
INQUIRIES = frozenset(("epsilon", "tiny", "huge"))
COUNTS = _words(
    """size lbound ubound shape len len_trim index scan verify kind count ichar iachar iand ior ieor not ishft iabs
    isign idim max0 min0 digits exponent maxexponent minexponent precision radix range selected_real_kind
    selected_int_kind storage_size c_sizeof command_argument_count iargc"""
)
"""They give an integer, and round nothing."""
ARRANGEMENTS = frozenset(
    ("merge", "reshape", "transpose", "spread", "pack", "unpack", "cshift", "eoshift", "conjg", "dconjg")
)
"""They give the type of their first argument, and round nothing."""
UNSUPPORTED = _words(
    """modulo dprod erfc_scaled bessel_j0 bessel_j1 bessel_jn bessel_y0 bessel_y1 bessel_yn maxloc minloc findloc
    scale fraction spacing rrspacing nearest set_exponent sind cosd tand asind acosd atand atan2d cotan ieee_fma"""
)
"""They compute in floating point, in a way that Ciel cannot promote."""
NAMES = frozenset().union(
    *(ELEMENTAL, OF_TWO, EXTREMES, REDUCTIONS, TO_INTEGER, TO_REAL, TO_COMPLEX, PARTS, INQUIRIES, COUNTS, ARRANGEMENTS),
    UNSUPPORTED,
    _words("all any allocated associated present btest trim adjustl"),
)
"""The usual ones, of any type."""
OUTPUT = "output"
"""The operation of a PRINT or WRITE of reals."""
