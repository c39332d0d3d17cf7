"""Answers the injected library's requests for patched kernels, from the cache where it can."""

import functools
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ciel.toolchain.cache import Cache, digest
from native_detectors import nvidia
from native_detectors.nvidia import RefusalError, exchange
from native_detectors.nvidia.architectures import known
from native_detectors.nvidia.cubin import Cubin, Tag
from native_detectors.nvidia.patch import Patch, essence, patch
from native_detectors.nvidia.report import Answer, Demangler

_CUBINS_HELD = 8


@dataclass(frozen=True, kw_only=True)
class GpuOptions:
    only: tuple[re.Pattern[str], ...] = ()
    """If there are any, a kernel is checked only if one is found in its mangled or demangled name."""
    skipped: tuple[re.Pattern[str], ...] = ()
    sample: int = 1
    """Of each kernel's launches, the first of every so many is checked."""
    products: bool = False
    """Also checks the kernels of a framework's matrix products, whose results are read anyway."""
    borrow: bool = False
    """Gives no kernel more registers. This and the next help to find a fault in the checks themselves."""
    identity: bool = False
    """Swaps each kernel for a copy with no checks."""
    trusts: bool = False
    """Needs no self-test, as the self-test itself does not."""


class Patcher:
    def __init__(
        self, folder: Path, options: GpuOptions, cache: Cache, demangle: Demangler, self_test: Callable[[], str | None]
    ) -> None:
        """`self_test` gives the fault, if any, of the checks on a GPU that they are not proven on."""
        self._self_test, self._lock = self_test, threading.Lock()
        self._folder, self._options, self._cache, self._demangle = folder, options, cache, demangle
        self.answers: list[Answer] = []
        """By the number of their records."""
        self.cubin: Callable[[str], Cubin] = functools.lru_cache(_CUBINS_HELD)(self._read)
        self._digest = functools.cache(lambda file: digest(self.cubin(file).data))
        self._version = digest(*(path.read_bytes() for path in sorted(Path(nvidia.__file__).parent.glob("*.py"))))

    def answer(self, request: bytes) -> bytes:
        with self._lock:
            return self._reply(exchange.Request.parse(request)) if request.endswith(b"\0") else b""

    def _reply(self, request: exchange.Request) -> bytes:
        number = len(self.answers)
        try:
            self._require_wanted(request.name)
            file = self._file(request)
            made = self._patch(file, request)
            if made.places and not known(self.cubin(file).architecture).is_proven and self._self_test():
                raise RefusalError("the self-test of the checks failed on this GPU")
            if made.places or self._options.identity:
                reply = exchange.reply_with_copy(number, self.cubin(file), made)
            else:
                reply = exchange.reply_without_copy(number, is_refused=False)
            self.answers.append(Answer(request.name, None, file, made.places, made.unchecked, made.borrows))
            return reply
        except RefusalError as error:
            refusal = str(error)
        except Exception as error:  # The program is waiting, and can run without this kernel's checks.
            refusal = f"Ciel could not read its cubin ({type(error).__name__}: {error})"
        self.answers.append(Answer(request.name, refusal))
        return exchange.reply_without_copy(number, is_refused=True)

    def _require_wanted(self, name: str) -> None:
        only, skipped = self._options.only, self._options.skipped
        names = (name, self._demangle({name})[name]) if only or skipped else ()
        if only and not any(pattern.search(text) for pattern in only for text in names):
            raise RefusalError("--kernel does not name it")
        if any(pattern.search(text) for pattern in skipped for text in names):
            raise RefusalError("--skip-kernel names it")

    def _file(self, request: exchange.Request) -> str:
        """A copy from the wrong module would be another kernel, so any doubt is a refusal."""

        def registers(file: str) -> int | None:
            cubin = self.cubin(file)
            return cubin.figure(Tag.REGCOUNT, cubin.kernels[request.name])

        files = [file for file in request.files if request.name in self.cubin(file).kernels]
        if not files:
            raise RefusalError("CUPTI did not show its machine code")
        if len(files) > 1:
            files = [file for file in files if registers(file) == request.registers] or files
            first = essence(self.cubin(files[0]), request.name)
            if any(essence(self.cubin(file), request.name) != first for file in files[1:]):
                raise RefusalError("several modules have different kernels of its name")
        return files[0]

    def _patch(self, file: str, request: exchange.Request) -> Patch:
        borrow, identity = request.borrow or self._options.borrow, self._options.identity
        key = digest("kernel", self._version, self._digest(file), request.name, f"{borrow} {identity}")
        if (data := self._cache.get(key)) is not None:
            return Patch.from_bytes(data)
        made = patch(self.cubin(file), request.name, borrow=borrow, identity=identity)
        self._cache.put(key, made.to_bytes())
        return made

    def _read(self, file: str) -> Cubin:
        return Cubin((self._folder / Path(file).name).read_bytes())
