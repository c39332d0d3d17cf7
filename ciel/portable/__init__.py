"""Runs CUDA and HIP sources under a plain host compiler, and HIP sources under nvcc.

Nothing here starts a process. To build for the host: preprocess with `host_flags` and `library_flags`, pass the text
through `prepare`, compile that as preprocessed C++ with the flags that it gives, and link with the object of `RUNTIME`.
"""

from ciel.portable._flags import (
    NARROW_WARPS,
    RUNTIME,
    host_flags,
    include_flags,
    library_flags,
    nvcc_hip_flags,
    parse_flags,
)
from ciel.portable._missing import name_missing
from ciel.portable._refusals import (
    ONE_THREAD_MARK,
    RACE_CHECK_FLAGS,
    RACE_CHECK_LINK_FLAGS,
    REGROUPING_MARK,
    Refusal,
    partial_check,
    race_check_environment,
    refusal,
    regrouping_environments,
)
from ciel.portable._translate import prepare, translate

__all__ = [
    "NARROW_WARPS",
    "ONE_THREAD_MARK",
    "RACE_CHECK_FLAGS",
    "RACE_CHECK_LINK_FLAGS",
    "REGROUPING_MARK",
    "RUNTIME",
    "Refusal",
    "host_flags",
    "include_flags",
    "library_flags",
    "name_missing",
    "nvcc_hip_flags",
    "parse_flags",
    "partial_check",
    "prepare",
    "race_check_environment",
    "refusal",
    "regrouping_environments",
    "translate",
]
