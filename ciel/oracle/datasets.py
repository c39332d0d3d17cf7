"""Reads NetCDF and HDF5 files through their libraries, into a text that describes them and an array for each variable.

NetCDF-4 is HDF5, and is read as such. Values are taken as stored: no scale is applied, and no fill value is masked.
"""

import functools
import importlib.util
import io
import threading
from dataclasses import dataclass, field
from typing import Any

from ciel.oracle.fields import STAMPS, split

HEADER = b"dataset\n"
"""How a description starts."""

_CLASSIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_HDF5 = b"\x89HDF\r\n\x1a\n"
_USER_BLOCKS = (0, 512, 1024, 2048, 4096)
_LARGEST = 4 << 30
"""Bytes of values, once they are decompressed."""
_PADDING = bytes(8192)
"""The NetCDF library reads a header in blocks, and refuses one that passes the end of a file in memory."""
_BOOKKEEPING = ("_NCProperties", "_Netcdf4Dimid", "_Netcdf4Coordinates", "DIMENSION_LIST", "REFERENCE_LIST")
_LIBRARIES = threading.Lock()
"""Neither is safe in threads."""


@dataclass
class Dataset:
    variables: dict[str, bytes] = field(default_factory=dict)
    """Each as a .npy file. An attribute that holds numbers is one too, called `variable:attribute`."""
    _lines: list[str] = field(default_factory=list)
    _size: int = 0

    @property
    def header(self) -> bytes:
        """Names, dimensions, links and all that is text."""
        return HEADER + "".join(f"{line}\n" for line in self._lines).encode(errors="backslashreplace")

    def describe(self, line: str) -> None:
        self._lines.append(line)

    def reserve(self, size: int) -> None:
        self._size += size
        if self._size > _LARGEST:
            raise ValueError("too large")

    def add(self, name: str, values: Any) -> None:
        import numpy as np

        values = np.asarray(values)
        if values.dtype.names:
            for member in values.dtype.names:
                self.add(f"{name}.{member}", values[member])
        elif values.dtype.kind in "fciub":
            stream = io.BytesIO()
            np.save(stream, values.astype(values.dtype.str, order="C"))
            self.variables[name] = stream.getvalue()
        elif values.dtype == "S1" and values.ndim:
            self.add(name, np.ascontiguousarray(values).view(f"S{values.shape[-1] or 1}").astype(object))
        else:
            for index, item in enumerate(values.flat):
                if isinstance(item, np.ndarray):
                    self.add(f"{name}[{index}]", item)
                else:
                    self.describe(f"{name}[{index}] = {_as_text(item)!r}")

    def add_attribute(self, owner: str, name: str, value: Any) -> None:
        if name in _BOOKKEEPING:
            return
        if not isinstance(value, str | bytes):
            self.add(f"{owner}:{name}", value)
            return
        # The date in "days since 2000-01-01" gives the values their meaning.
        text = _as_text(value) if name == "units" else _without_stamps(_as_text(value))
        self.describe(f"{owner}:{name} = {text!r}")


def _as_text(item: object) -> str:
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)


def _without_stamps(text: str) -> str:
    for start, end in reversed([part.span for part in split(text) if part.kind in STAMPS]):
        text = f"{text[:start]}(time){text[end:]}"
    return text


def _library(data: bytes) -> str | None:
    if data.startswith(_CLASSIC):
        return "netCDF4"
    return "h5py" if any(data.startswith(_HDF5, start) for start in _USER_BLOCKS) else None


def is_dataset(data: bytes) -> bool:
    return _library(data) is not None


def lacks_library(data: bytes) -> bool:
    library = _library(data)
    return library is not None and importlib.util.find_spec(library) is None


def read(data: bytes) -> Dataset | None:
    """None if `data` is no dataset, is damaged or too large, or its library is not installed."""
    return _read(data) if is_dataset(data) and not lacks_library(data) else None


@functools.lru_cache(maxsize=8)
def _read(data: bytes) -> Dataset | None:
    dataset = Dataset()
    try:
        with _LIBRARIES:
            (_read_classic if data.startswith(_CLASSIC) else _read_hdf5)(data, dataset)
    except (OSError, RuntimeError, ValueError, TypeError, KeyError, IndexError, MemoryError):
        return None
    return dataset


def _read_classic(data: bytes, dataset: Dataset) -> None:
    with importlib.import_module("netCDF4").Dataset("output.nc", memory=data + _PADDING) as file:
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        for name, dimension in file.dimensions.items():
            dataset.describe(f"dimension {name} = {len(dimension)}")
        for name, variable in file.variables.items():
            dataset.describe(f"variable {name}({', '.join(variable.dimensions)})")
            dataset.reserve(variable.size * variable.dtype.itemsize)
            dataset.add(name, variable[...])
        for name, owner in {"": file, **file.variables}.items():
            for attribute in owner.ncattrs():
                dataset.add_attribute(name, attribute, owner.getncattr(attribute))


def _read_hdf5(data: bytes, dataset: Dataset) -> None:
    h5py = importlib.import_module("h5py")
    first_names: dict[object, str] = {}

    def visit(path: str, item: Any) -> None:
        if first_names.setdefault(item, path) != path:
            dataset.describe(f"link {path} -> {first_names[item]}")
            return
        for attribute in sorted(set(item.attrs) - set(_BOOKKEEPING)):
            dataset.add_attribute(path, attribute, item.attrs[attribute])
        if isinstance(item, h5py.Dataset):
            dataset.describe(f"variable {path}")
            # Values that are kept in other files are compared there.
            if item.shape is not None and not (item.is_virtual or item.external):
                dataset.reserve(item.nbytes)
                dataset.add(path, item[()])
        elif isinstance(item, h5py.Group):
            dataset.describe(f"group /{path}")
            for name in sorted(item):
                inner, link = f"{path}/{name}".lstrip("/"), item.get(name, getlink=True)
                if isinstance(link, h5py.HardLink):
                    visit(inner, item[name])
                else:
                    dataset.describe(f"link {inner} -> {getattr(link, 'filename', '')}{link.path}")

    with h5py.File(io.BytesIO(data), "r") as file:
        visit("", file["/"])
