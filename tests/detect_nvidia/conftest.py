import shutil
import subprocess

import pytest

from tests.detect_nvidia.cases import SOURCE
from tests.detect_nvidia.listing import NVDISASM, disassemble


@pytest.fixture(scope="session")
def compile_cubin(tmp_path_factory):
    if not shutil.which("nvcc") or not NVDISASM:
        pytest.skip("nvcc or nvdisasm is not installed")

    def compile_cubin(source, *flags, arch="sm_90a"):
        path = tmp_path_factory.mktemp("cubin") / f"{source.stem}.cubin"
        subprocess.run(["nvcc", "-w", f"-arch={arch}", "-cubin", *flags, source, "-o", path], check=True)
        return path

    return compile_cubin


@pytest.fixture(scope="session")
def planted(compile_cubin):
    return compile_cubin(SOURCE, "-lineinfo")


@pytest.fixture(scope="session")
def planted_listing(planted):
    return disassemble(planted, "-gi")


@pytest.fixture(scope="session")
def variables(compile_cubin):
    return compile_cubin(SOURCE.with_name("variables.cu"), "-lineinfo", "-DOPERATOR=+", arch="sm_90")


@pytest.fixture(scope="session")
def namesake(compile_cubin):
    return compile_cubin(SOURCE.with_name("variables.cu"), "-DOPERATOR=*", arch="sm_90")
