import pytest

from ciel import portable
from ciel.source.ownership import Ownership


@pytest.mark.parametrize(
    ("home", "file", "is_own"),
    [
        ("/home/a/app", "/home/a/app/src/cuda/include/hip/kernel.h", True),
        ("/home/a/app", "/home/a/common/grid.h", True),
        ("/home/a/app", "src/main.c", True),
        ("/home/a/app", "/home/a/app/vendor/lib.h", False),
        ("/home/a/app", "/home/a/app/vendored.h", True),
        ("/home/a/app", "/usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/cmath", False),
        ("/home/a/app", "/sw/gcc-14/include/c++/14/cmath", False),
        ("/home/a/app", "/sw/cuda/targets/x86_64-linux/include/cuda_fp16.h", False),
        ("/home/a/app", portable.RUNTIME, False),
        ("/opt/app", "/opt/app/main.c", True),
        ("/opt/app", "/opt/rocm/include/math.h", False),
        ("/", "/usr/include/math.h", False),
    ],
)
def test_whose_file_it_is(home, file, is_own):
    assert Ownership([home], ["/home/a/app/vendor"]).is_own(file) is is_own
