"""Starts the agent, and attaches it to a framework when the program imports one."""

import atexit
import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from .session import Session

_WATCHERS = {"torch": "torch_operators", "torch._inductor.compile_fx": "torch_graphs", "jax": "jax_graphs"}
"""For a module of a framework, the module whose `attach` is called once it has loaded."""
_FRAMEWORKS = {"torch": "PyTorch", "jax": "JAX"}


def start() -> None:
    folder = Path(os.environ.get("CIEL_PYTHON_FOLDER", ""))
    if not folder.is_absolute() or not folder.is_dir():
        return
    try:
        from .places import Places
        from .session import Session

        places = Places(os.environ["CIEL_PYTHON_LIBRARY"], folder, bool(os.environ.get("CIEL_PYTHON_PRODUCTS")))
    except Exception as error:  # Such as a Python that has no ctypes.
        (folder / "failure").write_text(f"{type(error).__name__}: {error}", errors="replace")
        return
    if os.environ.get("CIEL_PYTHON_TENSORS"):
        sys.meta_path.insert(0, _Importer(Session(places, folder)))


class _Importer:
    """Lets the other finders find a framework, and adds a step to its loading."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._finding: set[str] = set()
        atexit.register(session.finish)
        os.register_at_fork(after_in_child=session.begin)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _WATCHERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding.discard(name)
        loader: Any = spec and spec.loader
        if getattr(loader, "name", None) == name:  # Otherwise the loader serves other modules too.
            load = loader.exec_module

            def load_and_attach(module: ModuleType) -> None:
                del loader.exec_module
                load(module)
                self._attach(module)

            loader.exec_module = load_and_attach
        return spec

    def _attach(self, module: ModuleType) -> None:
        session, leave = self._session, os._exit
        if module.__name__ in _FRAMEWORKS:
            session.frameworks.append(_FRAMEWORKS[module.__name__])
        try:
            importlib.import_module(f"{__package__}.{_WATCHERS[module.__name__]}").attach(session, module)
        except Exception as error:
            session.give_up(error)

        def finish_and_leave(status: int) -> NoReturn:
            session.finish()
            leave(status)

        # The workers of multiprocessing end this way, with no exit handlers.
        os._exit = finish_and_leave
