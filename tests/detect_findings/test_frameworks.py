"""Findings in PyTorch, JAX and Numba, on the GPU if there is one. benchmarks/nan_lines.py runs the whole corpus."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CORPUS = HERE.parents[1] / "corpora" / "nans"


@pytest.mark.parametrize(
    ("package", "folder", "words"),
    [
        ("torch", HERE, ["healthy_torch.py"]),
        ("torch", CORPUS, ["healthy_training.py", "float", "bfloat16", "scaler", "fused"]),
        ("jax", CORPUS, ["healthy_jax.py"]),
    ],
)
def test_a_healthy_program_has_no_finding_and_keeps_its_bits(detect, python_with, package, folder, words):
    command = [python_with(package), *words]
    run = detect(folder, "--binary", "--fail-on", "nan,inf", "--", *command)
    assert (run.status, run.findings) == (0, []), run.report
    assert "nothing reached a result" in run.report and ("loss scaler caught" in run.report) == ("scaler" in words)
    assert run.output == subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_a_gradient_is_blamed_once_on_its_forward_line(detect, python_with):
    run = detect(CORPUS, "--binary", "--fail-on", "nan", "--", python_with("torch"), "pairwise_distance.py")
    assert (run.status, run.places("kind", "backward")) == (1, [(11, "division-by-zero", "sqrt")])
    assert ("became-nan", 11) in run.fates() and "pairwise_distance.py:15" not in run.report


def test_values_are_followed_through_views_layers_workers_and_numpy(write, detect, python_with):
    script = """
        import multiprocessing, numpy, torch
        def in_worker():
            torch.zeros(2).log().mul(0)
        worker = multiprocessing.get_context("fork").Process(target=in_worker)
        worker.start(), worker.join()
        device = "cuda" if torch.cuda.is_available() else "cpu"
        model = torch.nn.Sequential(torch.nn.Identity(), torch.nn.LayerNorm(4)).to(device)
        model(torch.tensor([1e30, -1e30, 0, 0], device=device))
        table = torch.ones(2, 2, device=device)
        table[0] = table[0].neg().sqrt()
        second = (table[1] - 2).log()
        shown = second.acos().nan_to_num(), second.tolist()
        shared = numpy.ones(3)
        tensor = torch.from_numpy(shared)
        tensor.sum(), shared.fill(numpy.nan)
        best = tensor.argmax()
        weights = [torch.ones(2, device=device) for _ in range(9)]
        torch._foreach_div_(weights, [weight - 1 for weight in weights])
        bins = torch.zeros(2, device=device).log().long() + 1
        torch.ones(2, device=device)[bins.clamp(0, 1)]
        torch.zeros(2, device=device).log().int().tolist()
        """
    run = detect(write("main.py", script), "--binary", "--", python_with("torch"), "main.py")
    assert run.places("operation", "cause") == [
        (3, "log", "computed"),
        (8, "native_layer_norm", "computed"),
        (10, "sqrt", "computed"),
        (11, "log", "computed"),
        (18, "_foreach_div_", "computed"),
        (19, "log", "computed"),
        (21, "log", "computed"),
    ], run.report
    assert (16, "again") in [(item["line"], item["left_out"]) for item in run.document["left_out"]]
    assert run.findings[1]["module"] == "1 (LayerNorm)" and ("read", 12) in run.fates(3)


def test_an_operand_is_read_to_its_ends_and_no_further(write, detect, python_with):
    start = """
        import torch
        device = "cuda" if torch.cuda.is_available() else "cpu"
        def view(dtype, shape, choose):
            whole = torch.full(shape, 1000, dtype=dtype, device=device)
            whole[..., ::2] = -1000
            part = choose(whole).fill_(1)
            part[(-1,) * part.dim()], part[(0,) * part.dim()] = -3, 7
            return part
        """
    views = [
        "(3000, 1024), lambda x: x",
        "(1001,), lambda x: x[1:]",
        "(40, 96), lambda x: x[:, 32:64]",
        "(40, 97), lambda x: x[3:, 1:50].T",
        "(90,), lambda x: x[::3]",
        "(6, 6, 6), lambda x: x[1:5, 1:5, 1:5]",
    ]
    forms = ("half", "bfloat16", "float", "double")
    lines = [f"print(view(torch.{dtype}, {view}).sqrt().sum().item())" for dtype in forms for view in views]
    lines.append("torch._foreach_sqrt_([view(torch.float, (n, 8), lambda x: x[1:]) for n in range(3, 80)])")
    run = detect(write("main.py", start + "\n        ".join(lines)), "--binary", "--", python_with("torch"), "main.py")
    ranges = [(finding["format"], finding["tensors"][0].partition("] ")[2]) for finding in run.findings]
    assert ranges == [(form, "-3 to 7") for form in forms for _ in views] + [("float", "-3 to 7")], run.report
    assert run.findings[-1]["count"] == 77


def test_each_layer_and_line_keeps_its_name_when_the_stacks_repeat(write, detect, python_with):
    script = """
        import torch
        class Root(torch.nn.Module):
            def forward(self, x):
                return x.sqrt() - 1.5
        device = "cuda" if torch.cuda.is_available() else "cpu"
        model = torch.nn.Sequential(Root(), Root(), Root())
        for start in (1e4, 1e4, 9.0):
            print(model(torch.full((4,), start, device=device)).sum().item())
        """
    run = detect(write("main.py", script), "--binary", "--", python_with("torch"), "main.py")
    assert run.places("module", "count") == [(4, "2 (Root)", 1)], run.report


def test_what_a_signal_raises_inside_an_operator_reaches_the_program(write, detect, python_with):
    script = """
        import ctypes, functools, operator, signal, torch
        x = torch.ones(2)
        steps = functools.partial(getattr(ctypes.CDLL(None), "raise"), signal.SIGINT.value), x.sinh
        try:
            list(map(operator.methodcaller("__call__"), steps))
            while True:
                pass
        except KeyboardInterrupt:
            print(x.neg().sqrt().sum().item())
        """
    run = detect(write("main.py", script), "--binary", "--timeout", 300, "--", python_with("torch"), "main.py")
    assert (run.output, run.places("kind")) == ("nan\n", [(9, "nan")]), run.report


def test_tensors_that_cannot_be_read_are_left_to_the_instructions(write, detect, python_with):
    script = """
        import torch
        class Wrapper(torch.Tensor):
            def __new__(cls, inner):
                made = torch.Tensor._make_wrapper_subclass(cls, inner.shape, device=inner.device)
                made.inner = inner
                return made
            @classmethod
            def __torch_dispatch__(cls, op, types, args, kwargs=None):
                print(op)
                return cls(op(args[0].inner))
        device = "cuda" if torch.cuda.is_available() else "cpu"
        Wrapper(-torch.ones(64, device=device)).rsqrt()
        x = torch.eye(2, device=device) * 1e30
        torch.sparse.mm(x.to_sparse(), x)
        """
    run = detect(write("main.py", script), "--binary", "--", python_with("torch"), "main.py")
    assert run.output == "aten.rsqrt.default\n" and run.places("kind") == [(10, "nan"), (14, "+inf")], run.report
    assert "could not be read" in run.report and not run.document["followed_tensors"]


def test_a_killed_worker_puts_only_its_own_operators_in_doubt(write, detect, python_with):
    script = """
        import os, torch
        if not os.fork():
            torch.zeros(2) / torch.zeros(2)
            os.kill(os.getpid(), 9)
        os.wait()
        (torch.zeros(2) / torch.zeros(2)).nan_to_num()
        """
    folder, command = write("main.py", script), ("--", python_with("torch"), "main.py")
    run = detect(folder, "--binary", *command)
    assert run.places("kind") == [(3, "nan")] and "findings may be missing" in run.report
    assert detect(folder, "--binary", "--no-tensors", *command).places("kind") == [(3, "nan"), (6, "nan")]


def test_a_compiled_graph_is_replayed_to_find_the_line(detect, python_with):
    run = detect(CORPUS, "--binary", "--", python_with("torch"), "compiled_gradient.py")
    assert run.places("kind", "backward") == [(12, "division-by-zero", "sqrt")], run.report


def test_an_overflow_that_a_compiled_graph_hides_is_found_in_a_later_step(write, detect, python_with):
    script = """
        import torch
        @torch.compile
        def normalise(x):
            variance = (x * x).mean(1, keepdim=True)
            return (x * variance.rsqrt()).softmax(1)
        x = torch.rand(5, 12, device="cuda" if torch.cuda.is_available() else "cpu")
        for scale in (1, 2, 3, 1e30):
            print(normalise(x * scale).isfinite().all().item())
        """
    run = detect(write("main.py", script), "--binary", "--", python_with("torch"), "main.py")
    assert (run.output, run.places("kind")) == ("True\n" * 4, [(4, "+inf")]), run.report


@pytest.mark.gpu
def test_masks_in_graphs_that_cannot_be_replayed_are_no_findings(write, detect, python_with):
    script = """
        import torch
        from torch.nn.attention.flex_attention import create_block_mask, flex_attention
        @torch.library.custom_op("own::double", mutates_args=())
        def double(x: torch.Tensor) -> torch.Tensor:
            return 2 * x
        double.register_fake(torch.empty_like)
        x = torch.randn(1, 2, 200, 16, device="cuda", requires_grad=True)
        mask = create_block_mask(lambda b, h, q, k: q >= k, None, None, 200, 200)
        torch.compile(lambda: flex_attention(x, x, x, block_mask=mask).sum())().backward()
        print(torch.compile(lambda y: double(y)[..., :12].softmax(-1))(x.grad).isfinite().all().item())
        """
    run = detect(write("main.py", script), "--binary", "--", python_with("torch"), "main.py")
    assert (run.output, run.findings) == ("True\n", []), run.report


KERNELS = {
    "cupy": """
        import cupy
        x = cupy.arange(64, dtype="f")
        cupy.sqrt(x)
        print(cupy.sqrt(x - 1).sum())  # HERE
        """,
    "triton": """
        import torch, triton, triton.language as tl
        @triton.jit
        def roots(x):
            at = x + tl.arange(0, 64)
            tl.store(at, tl.sqrt(tl.load(at)))  # HERE
        x = torch.arange(64.0, device="cuda") - 1
        roots[(1,)](x)
        print(x.sum().item())
        """,
    "numba_cuda": """
        import math, numpy
        numpy.row_stack = numpy.vstack  # which numba-cuda expects, and NumPy 2.5 lacks
        from numba import cuda
        @cuda.jit
        def roots(x):
            x[cuda.grid(1)] = math.sqrt(x[cuda.grid(1)])
        x = cuda.to_device(numpy.arange(64, dtype="f") - 1)
        roots[1, 64](x)  # HERE
        print(x.copy_to_host().sum())
        """,
}


@pytest.mark.gpu
@pytest.mark.parametrize("package", KERNELS)
def test_a_kernel_from_python_gets_its_line(write, detect, python_with, package):
    run = detect(write("main.py", KERNELS[package]), "--binary", "--", python_with(package), "main.py")
    [line] = [number for number, text in enumerate(KERNELS[package].split("\n")) if text.endswith("HERE")]
    assert (run.output, run.places("kind")[:1]) == ("nan\n", [(line, "nan")]), run.report
    assert run.findings[0]["file"] == "main.py" and "instead" not in run.report, run.report


def test_jax_finds_a_value_that_never_leaves_its_graph_and_prints_once(write, detect, python_with):
    script = """
        import jax, jax.numpy as jnp
        @jax.jit
        def normalise(x):
            jax.debug.print("once")
            variance = (x * x).mean()
            return x / jnp.sqrt(variance)
        def halve(state):
            return state[0] + 1, jnp.log(state[1])
        print(normalise(jnp.array([1e30, 2.0])).sum())
        print(jax.lax.while_loop(lambda state: state[0] < 4, halve, (0, 2.0))[1])
        """
    run = detect(write("main.py", script), "--binary", "--", python_with("jax"), "main.py")
    assert (run.output, run.places("kind")) == ("once\n0.0\nnan\n", [(5, "+inf"), (8, "nan")]), run.report


def test_numba_is_blamed_on_the_line_that_calls_it(write, detect, python_with):
    script = """
        import numba, numpy
        @numba.njit
        def roots(x):
            return numpy.sqrt(x).max()
        roots(numpy.ones(3))
        roots(-numpy.ones(3))
        """
    run = detect(write("main.py", script), "--binary", "--", python_with("numba"), "main.py")
    assert run.places("kind") == [(6, "nan")], run.report
