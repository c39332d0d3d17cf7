"""gcc, and clang with the compilers that are built on it and keep its flags."""

from dataclasses import replace

from ciel.toolchain.arithmetic import Arithmetic, Cause, Rule, Step
from ciel.toolchain.families.description import Device, Family, Vocabulary
from ciel.toolchain.flags import NOTHING
from ciel.toolchain.unit import Language

FAST = r"-Ofast|-ffast-math|-ffp-model=(fast|aggressive)|-cl-fast-relaxed-math"
UNSAFE = FAST + r"|-funsafe-math-optimizations"
STRICT = r"-fno-fast-math|-ffp-model=(precise|strict)"
_SAFE = STRICT + r"|-fno-unsafe-math-optimizations"
GNU_RULES = {
    Cause.CONTRACTION: Rule(
        r"-m(fma4?|avx512\w*|arch=.*|cpu=.*)", "-ffp-contract=off|-mno-fma", "-ffp-contract=off", "-march=.*", "-mfma"
    ),
    Cause.REASSOCIATION: Rule(
        UNSAFE + "|-fassociative-math|-fopenmp-simd",
        _SAFE + "|-fno-associative-math",
        "-fno-associative-math",
        UNSAFE,
        "-fassociative-math -fno-signed-zeros -fno-trapping-math",  # gcc ignores the first without the rest
    ),
    Cause.RECIPROCAL: Rule(UNSAFE + "|-freciprocal-math", _SAFE, "-fno-reciprocal-math", UNSAFE, "-freciprocal-math"),
    Cause.APPROX_FUNCTION: Rule(
        UNSAFE + "|-fapprox-func|-f(gpu|cuda)-approx-transcendentals",
        _SAFE,
        "-fno-unsafe-math-optimizations",
        UNSAFE,
        "-funsafe-math-optimizations",
    ),
    Cause.FLUSH_TO_ZERO: Rule(
        UNSAFE + "|-mdaz-ftz|-f(gpu|cuda)-flush-denormals-to-zero",
        STRICT + "|-mno-daz-ftz",
        "-mno-daz-ftz",
        UNSAFE,
        "-funsafe-math-optimizations",
        needs_optimiser=False,
    ),
    Cause.FINITE_MATH: Rule(
        FAST + "|-ffinite-math-only|-fno-honor-(nans|infinities)",
        STRICT + "|-fno-finite-math-only",
        "-fno-finite-math-only",
        FAST,
        "-ffinite-math-only",
        needs_optimiser=False,
    ),
    Cause.SIGNED_ZERO: Rule(
        UNSAFE + "|-fno-signed-zeros", _SAFE + "|-fsigned-zeros", "-fsigned-zeros", UNSAFE, "-fno-signed-zeros"
    ),
    Cause.EXCESS_PRECISION: Rule(
        r"-m32|-mno-sse2?|-mfpmath=.*(387|both).*|-ffp-eval-method=(double|extended)",
        "-mfpmath=sse",
        "-mfpmath=sse",
        needs_optimiser=False,
    ),
    Cause.COMPLEX_RANGE: Rule(
        FAST + "|-fcx-(limited-range|fortran-rules)|-fcomplex-arithmetic=(basic|improved|promoted)",
        STRICT + "|-fno-cx-limited-range|-fcomplex-arithmetic=full",
        "-fno-cx-limited-range",
        FAST,
        "-fcx-limited-range",
        needs_optimiser=False,
    ),
    # glibc offers its vector functions to -ffast-math alone.
    Cause.MATH_LIBRARY: Rule(FAST, STRICT, "-fno-tree-vectorize", FAST, "-ffast-math"),
}
GNU = Arithmetic(
    GNU_RULES,
    expansions=(
        Step(UNSAFE, "-funsafe-math-optimizations"),
        Step(FAST, "-funsafe-math-optimizations -ffinite-math-only -fno-math-errno"),
        Step(FAST, "-ffast-math"),
    ),
    retreats=(
        Step(UNSAFE, "-fno-unsafe-math-optimizations"),
        Step("-ffast-math|-ffp-model=(fast|aggressive)", "-fno-fast-math"),
        # These link the code that flushes, whatever follows them.
        Step("-Ofast|-funsafe-math-optimizations", dropped=UNSAFE),
    ),
    strict=(
        Step("-Ofast", "-O3"),
        Step(None, "-fno-fast-math -ffp-contract=off"),
        Step("-mfpmath=.*|-m32", "-msse2 -mfpmath=sse"),
    ),
)
LLVM = replace(
    GNU,
    rules=GNU_RULES
    | {
        Cause.REASSOCIATION: replace(GNU_RULES[Cause.REASSOCIATION], part="-fassociative-math -fno-signed-zeros"),
        Cause.FLUSH_TO_ZERO: replace(GNU_RULES[Cause.FLUSH_TO_ZERO], part="-mdaz-ftz"),
    },
)

GCC = Family(
    "gcc",
    ("gcc g++ gfortran",),
    replace(GNU, strict=(*GNU.strict, Step(None, "-fno-unsafe-math-optimizations -fno-cx-limited-range"))),
    banner="Free Software Foundation",
    eager_inlining=("--param=max-inline-insns-auto=200", "--param=max-inline-insns-single=1000"),
    opaque_calls=("-fno-ipa-ra", "-fno-ipa-sra", "-fno-ipa-cp", "-fno-ipa-icf", "-fno-ipa-stack-alignment"),
    fuses_unoptimised=False,
    no_folding="-frounding-math",
)
CLANG = Family(
    "clang",
    ("clang clang++ flang", "armclang armclang++ armflang", "craycc crayCC -", "- craycxx -"),
    LLVM,
    vocabulary=Vocabulary(
        tuning=r"-f(no-)?(hip-fp32-.*|gpu-fast-.*|offload-lto.*)|-cl-(fast|unsafe|finite|mad|no-signed|denorms|fp32).*"
        r"|-target-(feature|cpu) .*"
    ),
    banner=r"(clang|flang|flang-new) version",
    device=Device.NVIDIA,
    device_switch=r"--cuda-gpu-arch.*|--offload-arch=(sm_.*|native)|--cuda-path.*",
    language_flags=dict.fromkeys(
        (Language.CUDA, Language.HIP), ("-x", "cuda", "--no-offload-new-driver", "-Wno-unknown-cuda-version")
    ),
    device_libraries=("-lcudart_static", "-ldl", "-lrt", "-lpthread"),
    needs_toolkit_path=True,
    dots_headers=True,
    eager_inlining=("-mllvm", "-inline-threshold=2000"),
    architecture_flag="--cuda-gpu-arch={}",
    architecture_named=r"--cuda-gpu-arch.*|--offload-arch.*",
    device_only_flags=r"-f(gpu|cuda)-(flush-denormals-to-zero|approx-transcendentals)",
    cxx_sanitizer=("-fsanitize-link-c++-runtime",),
    no_folding="-fno-builtin",
    always=("-Qunused-arguments",),
)
ROCM = replace(
    CLANG,
    name="amdclang",
    drivers=("amdclang amdclang++ amdflang",),
    arithmetic=replace(
        LLVM,
        rules=dict(LLVM.rules)
        | {
            cause: replace(rule, allowed_by=rule.allowed_by + "|-fno-hip-fp32-correctly-rounded-divide-sqrt")
            for cause, rule in LLVM.rules.items()
            if cause in (Cause.RECIPROCAL, Cause.APPROX_FUNCTION)
        },
    ),
    banner=r"AMD clang version.*roc",
    device=Device.AMD,
    device_switch=None,
    language_flags=dict.fromkeys((Language.CUDA, Language.HIP), ("-x", "hip")),
    device_libraries=("--hip-link",),
    relocatable="-fgpu-rdc",
    needs_toolkit_path=False,
    architecture_flag=None,
)
HIPCC = replace(
    ROCM,
    name="hipcc",
    drivers=("- hipcc -",),
    banner=NOTHING,
    device_libraries=(),
    optimises_unasked=True,
    dots_headers=False,
    eager_inlining=(),
    cxx_sanitizer=(),
    no_folding=None,
    environment={"HIP_PLATFORM": "amd"},  # unset, hipcc silently picks nvcc where there is one
    runtime_compiler="cc",
)
# Such a compiler may be fast by default, and a wrapper may add any flag.
ANYTHING = frozenset(GNU_RULES) - {Cause.EXCESS_PRECISION}
OTHER = Family(
    "gcc-like",
    (
        "cc CC ftn",
        "- c++ f77",
        "c89 - f90",
        "c99 - f95",
        "- - g77",
        "xlc xlC xlf",
        "xlc_r xlC_r xlf_r",
        "- xlc++ xlf90",
    ),
    replace(GNU, by_default=ANYTHING),
    vocabulary=Vocabulary({"-qsmp=omp": "-fopenmp"}, tuning="-q(arch|hot|tune|(no)?strict).*"),
    opaque_calls=GCC.opaque_calls,
)
