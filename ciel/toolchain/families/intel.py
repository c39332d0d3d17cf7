"""Intel's compilers. Unasked they use `-O2 -fp-model=fast`, flush subnormals, and link their own math library."""

from ciel.toolchain.arithmetic import Arithmetic, Cause, Rule, Step
from ciel.toolchain.families.description import Family, Vocabulary
from ciel.toolchain.families.gnu import ANYTHING, CLANG, FAST, LLVM
from ciel.toolchain.flags import NOTHING

_FASTEST = FAST.replace("|-ffp-model=(fast|aggressive)", "") + "|-fast|-f?fp-model=(fast=2|aggressive)"
_FAST = _FASTEST + "|-f?fp-model=fast(=1)?"
_PRECISE = "-fp-model=(precise|source|double|extended|strict|consistent)"
_UNFUSED = "-no-fma|-f?fp-model=(strict|consistent)"


def _rule(cause: Cause, allowed_by: str = _FAST, forbidden_by: str = _PRECISE, avoided_by: str = "") -> Rule:
    """clang's rule, with Intel's own flags added. What is allowed by default needs no part of an umbrella."""
    rule = LLVM.rules[cause]
    return Rule(
        allowed_by if cause is Cause.FINITE_MATH else f"{rule.allowed_by}|{allowed_by}",
        f"{rule.forbidden_by}|{forbidden_by}",
        avoided_by or rule.avoided_by,
        rule.umbrella + "|-xHost" if cause is Cause.CONTRACTION else _FASTEST,
        rule.part if cause in (Cause.CONTRACTION, Cause.FINITE_MATH, Cause.COMPLEX_RANGE) else "",
    )


INTEL = Family(
    "intel",
    ("icx icpx ifx", "icc icpc ifort"),
    Arithmetic(
        {
            Cause.CONTRACTION: _rule(Cause.CONTRACTION, "-fast|-a?x[A-Za-z].*|-arch=.*", _UNFUSED),
            Cause.REASSOCIATION: _rule(Cause.REASSOCIATION),
            Cause.RECIPROCAL: _rule(Cause.RECIPROCAL, _FAST + "|-no-prec-div"),
            Cause.APPROX_FUNCTION: _rule(Cause.APPROX_FUNCTION, _FAST + "|-no-prec-sqrt|-fimf-precision=.*"),
            Cause.FLUSH_TO_ZERO: _rule(Cause.FLUSH_TO_ZERO, _FAST + "|-ftz", _PRECISE + "|-no-ftz", "-no-ftz"),
            Cause.FINITE_MATH: _rule(Cause.FINITE_MATH, _FASTEST + "|-ffinite-math-only|-fno-honor-.*"),
            Cause.SIGNED_ZERO: _rule(Cause.SIGNED_ZERO),
            Cause.EXCESS_PRECISION: LLVM.rules[Cause.EXCESS_PRECISION],
            Cause.COMPLEX_RANGE: _rule(Cause.COMPLEX_RANGE),
            Cause.MATH_LIBRARY: Rule(_FAST, NOTHING, "-fimf-precision=high"),
        },
        by_default=ANYTHING - {Cause.CONTRACTION, Cause.FINITE_MATH},
        expansions=(Step(_FASTEST, "-ffinite-math-only"),),
        retreats=(Step(None, "-fp-model=precise", dropped=_FAST), Step(None, "-fp-model=consistent", dropped=_FAST)),
        strict=(Step(None, "-fp-model=precise -no-fma -no-ftz"),),
    ),
    vocabulary=Vocabulary(
        meanings={
            "-r8|-real-size[ =]64|-autodouble": "-fdefault-real-8 -fdefault-double-8",
            "-r16|-real-size[ =]128": "-fdefault-real-16 -fdefault-double-8",
            "-i8|-integer-size[ =]64": "-fdefault-integer-8",
            "-convert[ =](big|little)_endian": r"-fconvert=\1-endian",
            "-fpp": "-cpp",
            "-free|-FR|-nofixed": "-ffree-form",
            "-fixed|-FI|-nofree": "-ffixed-form",
            "-(?:extend.source[ =])?(72|80|132)": r"-ffixed-line-length-\1",
            "-extend.source": "-ffixed-line-length-132",
            "-save|-noauto": "-fno-automatic",
            "-auto|-recursive|-assume recursion": "-frecursive",
            "-zero|-init=zero(,arrays)?|-init=arrays,zero": "-finit-local-zero",
            "-assume bscc": "-fbackslash",
            "-assume nounderscore": "-fno-underscoring",
            "-assume norealloc_lhs|-nostandard-realloc-lhs": "-fno-realloc-lhs",
            "-module (.+)": r"-J\1",
            "-[qf]i?openmp-simd": "-fopenmp-simd",
            "-(q|fi)?openmp": "-fopenmp",
            "-fp-model=(precise|source|double|extended)": "-fno-fast-math",
            "-fp-model=(strict|consistent)": "-fno-fast-math -ffp-contract=off",
            "-fp-model=fast.*": "-ffast-math",
            "-no-fma": "-ffp-contract=off",
            "-no-vec": "-fno-tree-vectorize",
            "-xHost": "-march=native",
            "-assume (byterecl|realloc_lhs|minus0|nobscc|underscore|noold_.*|std_.*|(no)?buffered_.*)": "",
            "-(real|integer)-size[ =]32|-double-size[ =]64|-[ri]4|-convert[ =]native": "",
            "-standard-(semantics|realloc-lhs)": "",
            "-q?mkl.*|-(no)?heap-arrays.*|-(static|shared)-intel|-nofor.main|-restrict|-reentrancy.*|-(no)?threads": "",
        },
        spellings={
            "-fdefault-real-8": "-r8",
            "-fdefault-integer-8": "-i8",
            "-fconvert=(big|little)-endian": r"-convert \1_endian",
            "-fconvert=swap": "-convert big_endian",
            "-cpp": "-fpp",
            "-ffree-form": "-free",
            "-ffixed-form": "-fixed",
            "-ffixed-line-length-(72|80|132)": r"-extend-source \1",
            "-fno-automatic": "-save",
            "-frecursive": "-recursive",
            "-finit-local-zero": "-init=zero,arrays",
            "-fbackslash": "-assume bscc",
            "-J(.+)": r"-module \1",
            "-fopenmp": "-qopenmp",
            "-fno-fast-math": "-fp-model=precise",
            "-ffp-contract=off": "-no-fma",
            r"-fdefault-double-8|-fconvert=native|-std=(f\d+|legacy|gnu)": "",
        },
        tuning=r"-fp-(model|speculation|port).*|-fast|-(no-)?(ipo?\d*|prec-(div|sqrt)|ftz|fma|vec|simd|parallel)"
        r"|-unroll.*|-a?x[A-Za-z].*|-arch=.*|-q(no-)?opt.*|-q(no-)?override-limits|-mp1|-pc ?\d+|-fpe(-all=)?\d"
        r"|-inline-.*|-f(no-)?(imf|alias|fnalias).*|-(no-)?ansi-alias|-align array.*"
        r"|-assume (no)?(protect_.*|ieee_.*|contiguous_.*)",
        remarks=r"-(diag-|(no)?warn|(no)?check|debug|stand\b|std\d|(no)?traceback|gen-interfaces|nologo|sox|w[dern]\d).*"
        r"|-w[de] .*|-q?(vec|opt)-report.*|-implicitnone|-ftrapuv|-fp-stack-check",
        untranslated=r"-(assume|convert|real-size|integer-size|double-size|names|fpscomp|align)[ =].*|-i2|-fpconstant",
    ),
    banner=r"Intel\(R\)|\(I(CC|FX|FORT)\)",
    optimises_unasked=True,
    dots_headers=True,
    eager_inlining=CLANG.eager_inlining,
    cxx_sanitizer=CLANG.cxx_sanitizer,
    no_folding=CLANG.no_folding,
)
