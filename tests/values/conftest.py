import subprocess
from pathlib import Path

import pytest

import ciel

VENDOR = Path(__file__).with_name("vendor")


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    """The folders of two builds of one library, which round differently."""
    folders = [tmp_path_factory.mktemp(name) for name in ("nearest", "upwards")]
    for folder, flags in zip(folders, ([], ["-DUPWARDS"]), strict=True):
        command = ["g++", "-shared", "-fPIC", *flags, VENDOR / "vendor.cpp", "-o", folder / "libvendor.so"]
        subprocess.run(command, check=True)
    return folders


@pytest.fixture
def with_vendor(write, libraries):
    """Isolates a program that finds one build of the library on each side."""

    def isolate(name, text, compiler="gcc -O1", bad_flags="", **options):
        link = f"-isystem {VENDOR} -L{libraries[0]} -lvendor"
        good, bad = (f"LD_LIBRARY_PATH={folder} {compiler} {link}" for folder in libraries)
        return ciel.isolate(good, f"{bad} {bad_flags}", [name], folder=write(name, text), explain=False, **options)

    return isolate
