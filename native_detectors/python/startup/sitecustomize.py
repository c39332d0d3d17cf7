"""Python imports this as it starts. It loads the agent, and then the `sitecustomize` that this one hides, if any.

Any Python that the command starts reads it, so it keeps to what even Python 2 can.
"""

import importlib
import sys

_here = __file__.rpartition("/")[0]
sys.path[:] = [folder for folder in sys.path if folder != _here]
if sys.hexversion >= 0x030A0000:
    # By its path, since this Python need not have Ciel, and under a name that no program uses.
    sys.modules["_ciel_agent"] = type(sys)("_ciel_agent")
    sys.modules["_ciel_agent"].__path__ = [_here.rpartition("/")[0] + "/agent"]
    importlib.import_module("_ciel_agent.start").start()
_ours = sys.modules.pop("sitecustomize")
try:
    importlib.import_module("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _ours
