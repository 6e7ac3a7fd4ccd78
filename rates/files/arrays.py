"""Arrays in .npy, .npz and .safetensors files. Nothing is ever unpickled."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy

from rates.errors import InputError
from rates.files.atomic import PathLike, replacing

_NPZ_METADATA = "__metadata__/"


@contextmanager
def _reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}; check the path") from error
    except (ValueError, EOFError, BadZipFile, TokenError, zlib.error, safetensors.SafetensorError) as error:
        cause = "it is not plain arrays, and pickles are never loaded" if "pickle" in str(error) else error
        raise InputError(
            f"{path} is truncated, damaged or of another format ({cause}); "
            "save it again as .npy, .npz or .safetensors"
        ) from error


def _is_safetensors(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".safetensors"


class Tensors(Mapping[str, np.ndarray]):
    """The named arrays of a .npz or .safetensors file, each read when it is asked for."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._read: Callable[[str], np.ndarray]
        with _reading(path):
            if _is_safetensors(path):
                file = safetensors.safe_open(path, "numpy")
                self._names, self._read, self.metadata = file.keys(), file.get_tensor, file.metadata() or {}
                return
            archive = np.load(path, mmap_mode="r", allow_pickle=False)
            if isinstance(archive, np.ndarray):
                raise InputError(f"{path} holds one unnamed array; give a .npz or .safetensors file")
            notes = [name for name in archive.files if name.startswith(_NPZ_METADATA)]
            self.metadata = {name.removeprefix(_NPZ_METADATA): str(archive[name]) for name in notes}
            self._names = [name for name in archive.files if name not in notes]
            self._read = archive.__getitem__

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise KeyError(name)
        try:
            with _reading(self.path):
                array = self._read(name)
        except AttributeError as error:
            raise InputError(
                f"{name} in {self.path} has a type that NumPy lacks, such as float8; convert it to bfloat16"
            ) from error
        # NumPy stores bfloat16 as two anonymous bytes.
        return array.view(ml_dtypes.bfloat16) if array.dtype == np.dtype("V2") else array

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def write_tensors(path: PathLike, tensors: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> None:
    """As safetensors if the name ends so, and otherwise as .npz."""
    with replacing(path) as scratch:
        if _is_safetensors(path):
            contiguous = {name: np.asarray(array, order="C") for name, array in tensors.items()}
            scratch.write_bytes(safetensors.numpy.save(contiguous, dict(metadata) or None))
        else:
            notes = {_NPZ_METADATA + name: np.array(text) for name, text in metadata.items()}
            with scratch.open("wb") as file:
                np.savez(file, **tensors, **notes)  # type: ignore[arg-type]


def read_inputs(path: PathLike) -> np.ndarray:
    """One input a row: a .npy file, memory-mapped; or else the array `x`, or the only array."""
    if Path(path).suffix.lower() == ".npy":
        with _reading(path):
            return np.load(path, mmap_mode="r", allow_pickle=False)
    tensors = Tensors(path)
    if "x" not in tensors and len(tensors) != 1:
        raise InputError(
            f"{path} holds {', '.join(tensors) or 'no arrays'}; save the inputs under the name x"
        )
    return tensors["x" if "x" in tensors else next(iter(tensors))]
