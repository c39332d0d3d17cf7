import pytest
from hypothesis import given
from hypothesis import strategies as st

from ciel.errors import CielError
from ciel.portable import name_missing, translate


@pytest.mark.parametrize(
    "text",
    [
        b'puts("k<<<1, 1>>>(); __shared__ \\" __global__");',
        b'auto s = R"x(\n#pragma unroll\n)" k<<<1, 1>>>() __global__\n)x";',
        b"char quote = '\"'; int n = 1'000; auto s = \"__device__\";",
        b'# 1 "odd<<<name __global__.cu"\nint my__global__;',
        b"friend S &operator<<<T>(S &, T);",
        b'void f() { asm volatile("" ::: "memory"); __asm__("rdtsc" : "=a"(low)); }',
        b"__attribute__((__noinline__)) void f(volatile int *p) { p[0] = 1; }",
    ],
)
def test_other_text_is_left_alone(text):
    assert translate(text) == text


@pytest.mark.parametrize(
    ("before", "kernel"),
    [
        ("if (a > b) ", "::n::k<A<B>, (1 > 2)>"),
        ("else ", "(*p)"),
        ("while (x) ", "(k)"),
        ("return ", "choose(1)[2]"),
        ("(void)", "T::template k<1 << 2>"),
        ("case 1: ", "p->q.k"),
        ("x < y ? ", "k<N >= 2>"),
    ],
)
def test_the_kernel_expression_is_found(before, kernel):
    result = translate(f"{{ {before}{kernel}<<<g, b>>>(x); }}".encode()).decode()
    assert result == f"{{ {before}(::ciel_host::configure(g, b), {kernel}(x)); }}"


TOKENS = "__global__ void k ( ) { extern __shared__ int s [ ] ; n :: k < 1 > <<< g , b >>> ( x ) ; }".split(" ")  # noqa: SIM905


@given(st.lists(st.sampled_from([" ", "\n", '\n# 7 "a{.cu" 3 4\n']), min_size=len(TOKENS), max_size=len(TOKENS)))
def test_layout_changes_nothing_and_lines_stay(gaps):
    def code(text):
        return b"".join(b"".join(line.split()) for line in text.split(b"\n") if not line.startswith(b"#"))

    def markers(text):
        return [line.startswith(b"# 7") for line in text.split(b"\n")]

    text = "".join(token + gap for token, gap in zip(TOKENS, gaps, strict=True)).encode()
    assert markers(translate(text)) == markers(text)
    assert code(translate(text)) == code(translate(" ".join(TOKENS).encode()))


@given(st.lists(st.sampled_from([*TOKENS, '"', "'", "volatile", "asm", "__device__", "*", "\n"])))
def test_broken_source_gives_text_or_a_named_error(tokens):
    text = " ".join(tokens).encode()
    try:
        assert translate(text).count(b"\n") == text.count(b"\n")
    except CielError as error:
        assert str(error).startswith("line ")


def test_ptx_is_refused_only_where_it_is_live(host):
    ptx = 'asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));'
    text = f"__device__ void f(int lane) {{\n#ifdef __CUDA_ARCH__\n{ptx}\n#endif\n}}"
    assert b"laneid" not in translate(host.preprocess(host.write("a.cu", text)))
    with pytest.raises(CielError, match=r"a\.cu:3: inline GPU assembly"):
        translate(host.preprocess(host.write("a.cu", text.replace("ifdef", "ifndef"))))


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-22", marks=pytest.mark.needs("clang-22"))])
@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("#include <cublas_v2.h>", "`cublas_v2.h` (a GPU library)"),
        ("#include <thrust/sort.h>", "takes Thrust and libcu++ from a CUDA toolkit"),
        ("#include <cuda/barrier>", "`cuda/barrier` (libcu++)"),
        ("#include <cooperative_groups.h>\nauto c = cooperative_groups::this_cluster();", "`this_cluster` of `coop"),
        ("cudaTextureObject_t t;", "`cudaTextureObject_t` (textures"),
        ("int f(cudaDeviceProp p) { return p.luid; }", "property `luid`"),
        ('extern "C" int cublasInit(); int main() { return cublasInit(); }', "`cublasInit` (a GPU library)"),
        ('#include "cube.h"', None),
        ("int main() { cudaFree(1, 2); return hippo + cubic; }", None),
    ],
)
def test_gaps_are_told_from_mistakes(host, compiler, text, named):
    host.toolkit = None
    with pytest.raises(RuntimeError) as failure:
        host.build(host.write("a.cu", text), compiler=(compiler,))
    sentence = name_missing(str(failure.value))
    assert sentence is None if named is None else named in sentence
