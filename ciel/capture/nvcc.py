"""nvcc's flags, put into gcc's spelling."""

import re
import shlex
from collections.abc import Iterator, Sequence

from ciel.capture.options import Kind, Option


def _names(table: str) -> dict[str, str]:
    """From 'long:short' pairs, the short name of each spelling."""
    pairs = [entry.partition(":") for entry in table.split()]
    return {name: f"-{short or long}" for long, _, short in pairs for name in (f"--{long}", f"-{short or long}")}


_WITH_VALUE = _names(
    "output-file:o pre-include:include library:l define-macro:D undefine-macro:U include-path:I system-include:isystem "
    "library-path:L output-directory:odir compiler-bindir:ccbin archiver-binary:arbin cudart cudadevrt optimize:O "
    "libdevice-directory:ldir target-directory:target-dir optimization-info:opt-info Ofast-compile:Ofc dopt x std "
    "ftemplate-backtrace-limit ftemplate-depth machine:m compiler-options:Xcompiler linker-options:Xlinker "
    "archive-options:Xarchive ptxas-options:Xptxas nvlink-options:Xnvlink Xcudafe Xfatbin Xcicc threads:t "
    "split-compile keep-dir time dependency-output:MF dependency-target-name:MT gpu-architecture:arch gpu-code:code "
    "generate-code:gencode relocatable-device-code:rdc maxrregcount ftz prec-div prec-sqrt fmad default-stream Werror "
    "diag-error diag-suppress diag-warn compress-mode static-global-template-stub device-entity-has-hidden-visibility"
)
_SWITCHES = _names(
    "compile:c device-c:dc device-w:dw device-link:dlink lib preprocess:E generate-dependencies:M shared debug:g "
    "generate-nonsystem-dependencies:MM generate-dependencies-with-compile:MD generate-dependency-targets:MP "
    "generate-nonsystem-dependencies-with-compile:MMD device-debug:G generate-line-info:lineinfo dlink-time-opt:dlto "
    "use_fast_math extra-device-vectorization restrict expt-relaxed-constexpr extended-lambda expt-extended-lambda "
    "forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts allow-unsupported-compiler "
    "resource-usage:res-usage keep source-in-ptx:src-in-ptx disable-warnings:w verbose:v ptx cubin fatbin cuda link "
    "Wno-deprecated-gpu-targets Wno-deprecated-declarations no-exceptions:noeh relocatable-link:r m64"
)
_REPLACED = re.compile(
    r"-(ccbin|arch|code|gencode|ftz|prec-div|prec-sqrt|fmad|use_fast_math|G|dopt|dlto|Ofc|Xptxas|Xcicc"
    r"|extra-device-vectorization|restrict)"
)
_KEPT = re.compile(
    r"-(rdc|default-stream|expt-.*|extended-lambda|allow-unsupported-compiler|static-global.*|device-entity.*|cudart"
    r"|maxrregcount)"  # Without its limit a kernel may not fit its block.
)
_AS_IN_GCC = re.compile(r"-(c|dlink|lib|E|M[MP]?|MM?D|shared|w|ptx|cubin|fatbin|cuda|r)")


def translate(args: Sequence[str]) -> Iterator[str | Option]:
    """Words as gcc would take them, and options for what it would not."""
    rest = iter(args)
    for word in rest:
        name, equals, value = word.partition("=")
        if name in _WITH_VALUE:
            yield from _with_value(_WITH_VALUE[name], value if equals else next(rest, ""))
        elif word in _SWITCHES:
            yield from _switch(_SWITCHES[word])
        elif re.match(r"-[IDULl].", word):
            yield from _with_value(word[:2], word[2:])
        elif not re.fullmatch(r"-t\d+", word):
            yield word


def _switch(name: str) -> Iterator[str | Option]:
    if name in ("-dc", "-dw"):
        yield "-c"
        if name == "-dc":
            yield Option(Kind.NVCC, ("-rdc=true",))
    elif _AS_IN_GCC.fullmatch(name):
        yield name
    elif _REPLACED.fullmatch(name) or _KEPT.fullmatch(name):
        yield Option(Kind.NVCC if _KEPT.fullmatch(name) else Kind.REPLACED, (name,))


def _with_value(name: str, value: str) -> Iterator[str | Option]:
    if name in ("-I", "-D", "-U", "-L", "-l", "-isystem", "-include"):
        for item in _items(value):
            yield from (name, item)
    elif name in ("-Xcompiler", "-Xlinker"):
        # nvcc hands these to a shell.
        for word in shlex.split(" ".join(_items(value.strip('"')))):
            yield from (name, word) if name == "-Xlinker" else (word,)
    elif name in ("-o", "-x", "-MF", "-MT", "-odir"):
        yield from (name, value)
    elif name in ("-std", "-ftemplate-depth"):
        yield f"{name}={value}"
    elif name == "-O":
        yield name + value
    elif _REPLACED.fullmatch(name) or _KEPT.fullmatch(name):
        yield Option(Kind.NVCC if _KEPT.fullmatch(name) else Kind.REPLACED, (f"{name}={value}",))


def _items(value: str) -> list[str]:
    """A list's items. A comma that is escaped or quoted separates nothing."""
    return [item.replace("\\,", ",") for item in re.findall(r'(?:"[^"]*"|\\,|[^,])+', value)]
