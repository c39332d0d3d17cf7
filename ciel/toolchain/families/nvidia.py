"""nvcc, and the compilers of NVIDIA's HPC SDK, which were PGI's."""

from ciel.toolchain.arithmetic import Arithmetic, Cause, Rule, Step
from ciel.toolchain.families.description import Device, Family, Vocabulary
from ciel.toolchain.families.gnu import ANYTHING, GCC, GNU
from ciel.toolchain.flags import NOTHING, Syntax
from ciel.toolchain.unit import Language


def _names(table: str) -> dict[str, str]:
    """From 'long:short' pairs, the short name of each spelling."""
    pairs = [entry.partition(":") for entry in table.split()]
    return {name: f"-{short or long}" for long, _, short in pairs for name in (f"--{long}", f"-{short or long}")}


_NVCC_VALUES = _names(
    "output-file:o pre-include:include library:l define-macro:D undefine-macro:U include-path:I system-include:isystem "
    "library-path:L output-directory:odir compiler-bindir:ccbin archiver-binary:arbin cudart cudadevrt optimize:O "
    "libdevice-directory:ldir target-directory:target-dir optimization-info:opt-info Ofast-compile:Ofc dopt x std "
    "ftemplate-backtrace-limit ftemplate-depth machine:m compiler-options:Xcompiler linker-options:Xlinker "
    "archive-options:Xarchive ptxas-options:Xptxas nvlink-options:Xnvlink Xcudafe Xfatbin Xcicc threads:t "
    "split-compile keep-dir time dependency-output:MF dependency-target-name:MT gpu-architecture:arch gpu-code:code "
    "generate-code:gencode relocatable-device-code:rdc maxrregcount ftz prec-div prec-sqrt fmad default-stream Werror "
    "diag-error diag-suppress diag-warn compress-mode static-global-template-stub device-entity-has-hidden-visibility"
)
_NVCC_SWITCHES = _names(
    "compile:c device-c:dc device-w:dw device-link:dlink lib preprocess:E generate-dependencies:M shared debug:g "
    "generate-nonsystem-dependencies:MM generate-dependencies-with-compile:MD generate-dependency-targets:MP "
    "generate-nonsystem-dependencies-with-compile:MMD device-debug:G generate-line-info:lineinfo dlink-time-opt:dlto "
    "use_fast_math extra-device-vectorization restrict expt-relaxed-constexpr extended-lambda expt-extended-lambda "
    "forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts allow-unsupported-compiler "
    "resource-usage:res-usage keep source-in-ptx:src-in-ptx disable-warnings:w verbose:v ptx cubin fatbin cuda link "
    "Wno-deprecated-gpu-targets Wno-deprecated-declarations no-exceptions:noeh relocatable-link:r m64"
)
_NV_FAST = "-use_fast_math"
NVCC = Family(
    "nvcc",
    ("- nvcc -",),
    Arithmetic(
        {
            Cause.CONTRACTION: Rule("-fmad=true", "-fmad=false", "--fmad=false"),
            Cause.RECIPROCAL: Rule(
                _NV_FAST + "|-prec-div=false", "-prec-div=true", "--prec-div=true", _NV_FAST, "--prec-div=false"
            ),
            Cause.APPROX_FUNCTION: Rule(_NV_FAST + "|-prec-sqrt=false", NOTHING, "", _NV_FAST, "--use_fast_math"),
            Cause.FLUSH_TO_ZERO: Rule(_NV_FAST + "|-ftz=true", "-ftz=false", "--ftz=false", _NV_FAST, "--ftz=true"),
        },
        square_root=Rule(_NV_FAST, "-prec-sqrt=true", "--prec-sqrt=true", _NV_FAST, "--prec-sqrt=false"),
        retreats=(Step(_NV_FAST, dropped=_NV_FAST), Step("-Xcompiler .*", dropped="-Xcompiler .*")),
    ),
    host_arithmetic=GNU,
    syntax=Syntax(
        assigned="|".join(_NVCC_VALUES.values()),
        lists=r"-([IDULl]|isystem|include|Xcompiler|Xlinker)",
        names=_NVCC_VALUES | _NVCC_SWITCHES,
    ),
    vocabulary=Vocabulary(
        {"-fmad=false": "-ffp-contract=off"},
        tuning=r"-(ccbin|arch|(gen)?code|ftz|prec-div|prec-sqrt|fmad|dopt|Ofc)=.*|-X(ptxas|cicc) .*"
        r"|-(use_fast_math|G|dlto|extra-device-vectorization|restrict)",
    ),
    device=Device.NVIDIA,
    language_flags=dict.fromkeys((Language.CUDA, Language.HIP), ("-x", "cu")),
    relocatable="-rdc=true",
    architecture_flag="-arch={}",
    architecture_named=r"-(arch|gencode|code)=.*",
    device_only_flags=r"--?(use_fast_math|ftz|prec-div|prec-sqrt|fmad)(=.*)?",
    host_prefix=("-Xcompiler",),
    ptxas_prefix=(),
    line_tables="-lineinfo",
    quoted_folder_flag="-I",
    unoptimised_host=("-O0",),
    opaque_calls=GCC.opaque_calls,
    runtime_compiler="gcc",
)

_RELAXED, _IEEE = r"-Ofast|-Knoieee|-Mfprelaxed.*|-Mfpapprox.*|-gpu=fastmath", "-Kieee"
NVHPC = Family(
    "nvhpc",
    ("nvc nvc++ nvfortran", "pgcc pgc++ pgfortran", "- - pgf90", "- - pgf95", "- - pgf77"),
    Arithmetic(
        {
            Cause.CONTRACTION: Rule("-Mfma|-gpu=fma", "-Mnofma|-gpu=nofma", "-Mnofma"),
            Cause.REASSOCIATION: Rule(_RELAXED, _IEEE, "-Kieee"),
            Cause.RECIPROCAL: Rule(_RELAXED, _IEEE, "-Kieee"),
            Cause.APPROX_FUNCTION: Rule(_RELAXED, _IEEE, "-Kieee"),
            Cause.FLUSH_TO_ZERO: Rule(
                "-fast|-Ofast|-Mflushz|-Mdaz|-gpu=flushz", "-Mnoflushz", "-Mnoflushz -Mnodaz", needs_optimiser=False
            ),
            Cause.MATH_LIBRARY: Rule("-fast|-Mvect.*", "-Mnovect", "-Mnovect"),
        },
        by_default=ANYTHING,  # it compiles for this machine's processor, and has flushed subnormals since 22.7
        retreats=(Step(None, "-Kieee -Mnofma -Mnovect -Mnoflushz -Mnodaz", dropped="-gpu=(fastmath|flushz)"),),
        strict=(Step(None, "-Kieee -Mnofma -Mnoflushz -Mnodaz"),),
    ),
    vocabulary=Vocabulary(
        meanings={
            "-Mr8": "-fdefault-real-8 -fdefault-double-8",
            "-r8": "-fdefault-real-8 -fdefault-double-8",
            "-i8": "-fdefault-integer-8",
            "-M?byteswapio": "-fconvert=swap",
            "-Mpreprocess": "-cpp",
            "-Mfree(form)?": "-ffree-form",
            "-Mfixed|-Mnofree(form)?": "-ffixed-form",
            "-Mextend": "-ffixed-line-length-132",
            "-Msave": "-fno-automatic",
            "-Mrecursive|-Mreentrant": "-frecursive",
            "-Mnobackslash": "-fbackslash",
            "-Mcray.*": "-fcray-pointer",
            "-Mallocatable=95": "-fno-realloc-lhs",
            "-Muchar": "-funsigned-char",
            "-Mschar": "-fsigned-char",
            "-module (.+)": r"-J\1",
            "-mp(=.*)?": "-fopenmp",
            "-acc(=.*)?|-ta=.*": "-fopenacc",
            "-Kieee": "-fno-fast-math",
            "-Mnofma": "-ffp-contract=off",
            "-Mnovect": "-fno-tree-vectorize",
            "-Mbackslash|-Mallocatable=03|-Mlarge_arrays|-Mnosave|-Mnomain|-Mnor8|-[ri]4|-noacc|-nomp": "",
            "-cuda|-M?cudalib.*|-stdpar.*|-(pgf90|fortran|c\\+\\+)libs|-gpu=(managed|mem:.*|(no)?rdc|maxreg.*)": "",
        },
        spellings={
            "-fdefault-real-8": "-r8",
            "-fdefault-integer-8": "-i8",
            "-fconvert=(swap|big-endian)": "-Mbyteswapio",
            "-cpp": "-Mpreprocess",
            "-ffree-form": "-Mfree",
            "-ffixed-form": "-Mfixed",
            "-ffixed-line-length-132": "-Mextend",
            "-fno-automatic": "-Msave",
            "-frecursive": "-Mrecursive",
            "-fbackslash": "-Mnobackslash",
            "-funsigned-char": "-Muchar",
            "-J(.+)": r"-module \1",
            "-fopenmp": "-mp",
            "-fopenacc": "-acc",
            "-fno-fast-math": "-Kieee",
            "-ffp-contract=off": "-Mnofma",
            "-fno-tree-vectorize": "-Mnovect",
            r"-fdefault-double-8|-fconvert=(native|little-endian)|-std=(f\d+|legacy|gnu)": "",
        },
        tuning=r"-fast(sse)?|-K(no)?ieee|-tp=.*|-gpu=(?!managed|mem:|(no)?rdc|maxreg).*|-M(no)?(fma|flushz|daz|vect"
        r"|fprelaxed|fpapprox|unroll|inline|autoinline|ipa|lre|pre|prefetch|cache_align|frame|concur|safeptr|smart"
        r"|recip-div|assoc|stack_arrays|nontemporal|idiom|zerotrip|scalarsse|dse|depchk|pfi|pfo).*",
        remarks=r"-M(no)?(info|neginfo|inform|bounds|chk|dclchk|standard|list|keepasm|anno|prof|dwarf).*|-gopt"
        r"|-Ktrap=.*|-(no)?traceback|-noswitcherror|--(diag_|display_error).*",
        untranslated=r"-M(?!(no-)?modules)[a-z].*",
    ),
    banner=r"NVIDIA Compilers and Tools|PGI Compilers",
    device=Device.NVIDIA,
    language_flags=dict.fromkeys((Language.CUDA, Language.HIP), ("-cuda",)),
    device_libraries=("-cuda",),
    relocatable="-gpu=rdc",
    device_only_flags="-gpu=.*",
    optimises_unasked=True,
    line_tables="-gpu=lineinfo",
    quoted_folder_flag="-I",
    runtime_compiler="gcc",
)
