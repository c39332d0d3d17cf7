"""HPE Cray's Fortran compiler. Its C and C++ compilers are clang, and `cc`, `CC` and `ftn` may wrap any family."""

from ciel.toolchain.arithmetic import Arithmetic, Cause, Rule, Step
from ciel.toolchain.families.description import Family, Vocabulary
from ciel.toolchain.families.gnu import ANYTHING

CRAY = Family(
    "cray",
    ("- - crayftn",),
    Arithmetic(
        {cause: Rule("-h fp[1-4]", "-h fp0", "-hfp0") for cause in Cause if cause in ANYTHING},
        by_default=ANYTHING,
        strict=(Step(None, "-hfp0"),),
    ),
    vocabulary=Vocabulary(
        meanings={
            "-s ?real64": "-fdefault-real-8 -fdefault-double-8",
            "-s ?integer64": "-fdefault-integer-8",
            "-s ?default64": "-fdefault-real-8 -fdefault-integer-8",
            "-h byteswapio": "-fconvert=swap",
            "-e ?[mfFzDInNbE]*[ZT][mfFzDInNbEZT]*": "-cpp",
            "-e ?v": "-fno-automatic",
            "-e ?0": "-finit-local-zero",
            "-f ?(free|fixed)": r"-f\1-form",
            r"-N ?(\d+)": r"-ffixed-line-length-\1",
            "-h omp": "-fopenmp",
            "-h acc": "-fopenacc",
            "-h (pic|PIC)": "-fPIC",
            "-h fp[01]": "-fno-fast-math -ffp-contract=off",
            "-h nofma": "-ffp-contract=off",
            "-s ?(real|integer|default)32|-h (no(omp|acc)|dynamic|static|(no)?zero)|-e ?[mfFzDInNbE]+": "",
        },
        spellings={
            "-fdefault-real-8": "-sreal64",
            "-fdefault-integer-8": "-sinteger64",
            "-fconvert=(swap|big-endian)": "-hbyteswapio",
            "-cpp": "-eT",
            "-f(free|fixed)-form": r"-f\1",
            r"-ffixed-line-length-(\d+)": r"-N\1",
            "-fno-automatic": "-ev",
            "-fopenmp": "-homp",
            "-fopenacc": "-hacc",
            "-fno-fast-math|-ffp-contract=off": "-hfp0",
            r"-fdefault-double-8|-fconvert=(native|little-endian)|-std=(f\d+|legacy|gnu)": "",
        },
        tuning=r"-h (fp\d.*|flex_mp=.*|(no)?(fma|add_paren|aggress|contiguous.*|pattern|autothread)|cpu=.*|acc_model=.*"
        r"|(ipa|vector|scalar|unroll|cache|thread|fusion)\d)",
        remarks=r"-h (list=.*|(no)?(neg)?msgs|(no)?bounds|display_opt|(no)?fp_trap)|-r ?[amodst]+|-[mM] [\d,]+"
        r"|-K ?trap=.*|-R [a-z]+|-craype-verbose",
        untranslated=r"-h .*|-s \w+",
    ),
    banner="Cray Fortran",
    optimises_unasked=True,
    quoted_folder_flag="-I",
    runtime_compiler="gcc",
)
