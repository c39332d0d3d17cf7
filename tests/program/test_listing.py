import pytest

from ciel.program.listing import instructions
from ciel.program.request import make_job
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain.process import Runner

KERNEL = """__global__ void wave(float *x) {
    x[0] = sinf(x[1]);
}
int main() {}
"""


@pytest.mark.needs("nvcc", "clang++-22")
def test_what_clang_inlines_from_its_headers_stands_at_the_users_line(write):
    folder = write("wave.cu", KERNEL)
    job = make_job(folder, {"bad": "clang++-22 --cuda-gpu-arch=sm_90 -fgpu-approx-transcendentals"}, sides=("bad",))
    with Runner() as runner:
        build = build_side(Context(job, runner), job.bad, will_run=False).build
        listing = instructions(build, build.units[0], runner)
    assert any(line.startswith("sin.approx") for line in listing[folder.resolve() / "wave.cu", 2])
