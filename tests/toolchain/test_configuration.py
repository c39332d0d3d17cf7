import pytest

from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import Device
from ciel.toolchain.unit import Language


@pytest.fixture
def parse(tmp_path):
    def parse(text):
        for word in text.split():
            if word.startswith("./"):
                (tmp_path / word).touch(0o755)
        return Configuration.parse(text, tmp_path)

    return parse


@pytest.mark.parametrize(
    ("text", "family", "device"),
    [
        ("./x86_64-linux-gnu-g++-12 -O2", "gcc", Device.HOST),
        ("./clang++-22 -O2", "clang", Device.HOST),
        ("./clang++ --cuda-gpu-arch=sm_90", "clang", Device.NVIDIA),
        ("./clang++ -x cuda", "clang", Device.NVIDIA),
        ("ccache ./nvcc -Xptxas -o", "nvcc", Device.NVIDIA),
        ("./hipcc", "hipcc", Device.AMD),
        ("./icx -fp-model=fast", "intel", Device.HOST),
        ("./nvc++ -fast", "nvhpc", Device.NVIDIA),
        ("./amdclang++ -O3", "amdclang", Device.AMD),
        ("./clang++-22 -x hip", "amdclang", Device.AMD),
        ("./clang++-22 --offload-arch=gfx942", "amdclang", Device.AMD),
        ("./clang++-22 -x hip --cuda-gpu-arch=sm_90", "clang", Device.NVIDIA),
        ("./flang-new-19", "clang", Device.HOST),
        ("./mycc", "gcc-like", Device.HOST),
    ],
)
def test_families_and_where_kernels_run(parse, text, family, device):
    assert (parse(text).family.name, parse(text).device) == (family, device)


def test_it_is_read_as_a_shell_reads_it(parse):
    configuration = parse("""A=1 ./cc -x c++ -DNAME='"a b"' -xHost""")
    assert configuration.flags == ('-DNAME="a b"', "-xHost")
    assert (configuration.env, configuration.language) == ({"A": "1"}, Language.CXX)


def test_a_dollar_that_is_not_the_shells_is_kept():
    assert Configuration.parse("gcc -Wl,-rpath,$ORIGIN -DNAME=$PATH").flags == ("-Wl,-rpath,$ORIGIN", "-DNAME=$PATH")
