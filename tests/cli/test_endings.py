import json
import os
import signal
import socket

import pytest

SIDES = ("--good", "gcc -O0", "--bad", "gcc -O2 -ffast-math")
HEAD = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"


@pytest.mark.parametrize(
    ("body", "words", "said"),
    [
        ("return 1 +;", (), ["cannot compile main.c", "main.c:4", "error"]),
        ("int missing(void); return missing();", (), ["cannot link", "missing"]),
        ('fputs("usage: main N", stderr); return 3;', (), ["both sides exited with status 3", "usage: main N"]),
        ("abort();", (), ["good side", "SIGABRT"]),
        ("if (fork()) for (;;) {} pause();", ("--timeout", "0.5"), ["timed out after 0.5 s", "--timeout"]),
        ('for (;;) printf("%4096d", 1);', (), ["output limit of 256 MiB"]),
        ("", ("--bad", "no-such-cc -O2"), ["'no-such-cc'", "not found"]),
        ("", ("--bad", "gcc -fno-such-flag"), ["-fno-such-flag"]),
        ("", ("--bad", "gcc 'x"), ["no closing quotation"]),
        ("", ("--bad", "gcc -o main.c"), ["leave -o out"]),
        ("", ("--bad", ""), ["bad must be"]),
        ("", ("other.c",), ["other.c does not exist"]),
        ("", ("--json", "main.c"), ["overwrite a source"]),
        ("", ("--json", "no/such/folder.json"), ["cannot write"]),
        ("", ("--timeout", "-1"), ["timeout must be"]),
        ("", ("-j", "0"), ["jobs must be"]),
        ("", ("--ignore", "("), ["("]),
        ("", ("--run", "./app"), ["--run needs --build"]),
    ],
)
def test_what_cannot_be_done_is_named(ciel, write, body, words, said):
    sides = SIDES[:2] if "--bad" in words else SIDES
    done = ciel(write("main.c", f"{HEAD}int main(void) {{ {body} }}\n"), "isolate", *sides, *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert all(text in done.stderr for text in said), done.stderr


@pytest.mark.needs("nvcc")
def test_kernels_that_cannot_run_are_no_agreement(ciel, write):
    ciel.env["CUDA_VISIBLE_DEVICES"] = ""
    folder = write("main.cu", "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
    done = ciel(folder, "compare", "--good", "nvcc", "--bad", "nvcc --use_fast_math")
    assert done.returncode == 2
    assert "NVIDIA GPU, and none is available" in done.stderr


@pytest.mark.gpu
def test_kernels_built_for_another_gpu_are_no_agreement(ciel, write):
    folder = write("main.cu", "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
    done = ciel(folder, "compare", "--good", "gcc", "--bad", "nvcc -gencode arch=compute_75,code=sm_75")
    assert done.returncode == 2
    assert "no code for this GPU" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(ciel, write, tmp_path, number):
    os.mkfifo(pipe := tmp_path / "running")  # a file that the program wrote would stay in its view
    body = f'fork(); dprintf(fileno(fopen("{pipe}", "w")), "!"); for (;;) pause();'
    folder = write("main.c", f"{HEAD}int main(void) {{ {body} }}\n")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as mark:
        process = ciel.start(folder, "isolate", *SIDES)
        ciel.wait_until(lambda: mark.read(1))
    process.send_signal(number)
    assert ciel.finish(process).returncode == (-number if number == signal.SIGKILL else 128 + number)


@pytest.mark.needs("make")
def test_a_killed_search_of_a_project_resumes_from_the_cache(ciel, write):
    # Each run waits until the test hangs up, if it listens. A stored run would depend on a file that did the same.
    address = f"\0ciel-test-{os.getpid()}"
    sums = "".join(f'printf("%g %g\\n", (big + {n}) - big, big * {n} / 3);\n' for n in range(1, 4))
    waiting = f"""
        struct sockaddr_un test = {{AF_UNIX, "\\0{address[1:]}"}};
        int line = socket(AF_UNIX, SOCK_STREAM, 0);
        if (!connect(line, (void *)&test, 2 + {len(address)})) read(line, &n, 1);
    """
    head = f"{HEAD}#include <sys/socket.h>\n#include <sys/un.h>\n"
    write("main.c", f"{head}int main(int n, char **v) {{ {waiting}\ndouble big = atof(v[1]);\n{sums}}}\n")
    folder = write("Makefile", "app: main.c\n\t$(CC) main.c -o app\n")
    words = "isolate", "--good=gcc", "--bad=gcc -Ofast", "--build=make", "--run=./app 1e20", "--no-explain", "-j1"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        server.settimeout(120)
        process = ciel.start(folder, *words)
        for _ in range(14):
            server.accept()[0].close()
        with server.accept()[0]:
            process.kill()
            ciel.finish(process)
    result = json.loads(ciel(folder, *words, "--json=-").stdout)
    assert (result["verdict"], len(result["culprits"])) == ("isolated", 3)
    assert result["stats"]["cached"] >= 3
