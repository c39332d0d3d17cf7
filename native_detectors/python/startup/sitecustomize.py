"""Python imports this as it starts. It loads the agent, and then the `sitecustomize` that this one hides, if any."""

import importlib
import importlib.machinery
import sys


def _start() -> None:
    here = __file__.rpartition("/")[0]
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if sys.hexversion >= 0x030A0000:
        # By its path, since this Python need not have Ciel, and under a name that no program uses.
        package = type(sys)("_ciel_agent")
        package.__path__ = [here.rpartition("/")[0] + "/agent"]
        sys.modules[package.__name__] = package
        importlib.import_module("_ciel_agent.start").start()
    if importlib.machinery.PathFinder.find_spec(__name__):
        del sys.modules[__name__]
        importlib.import_module(__name__)


_start()
