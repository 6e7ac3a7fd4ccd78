"""Files appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rates.errors import InputError

PathLike = str | os.PathLike[str]
FIGURES = (".svg", ".pdf", ".png")


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}; choose another path") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    path = Path(path).resolve()
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        with _writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch.touch()
            # A private file stays private.
            if path.is_file():
                shutil.copymode(path, scratch)
            yield scratch
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def check_destination(path: PathLike, *inputs: PathLike, suffixes: Sequence[str] = ()) -> None:
    """Refuse, before the work, a path that cannot be written or that holds one of the job's inputs."""
    output = Path(path)
    with _writing(path):
        if output.exists() and any(Path(source).exists() and output.samefile(source) for source in inputs):
            raise InputError(f"{path} is also an input; choose another output path")
        if output.is_dir():
            raise InputError(f"cannot write {path}: it is a folder; name a file")
        if suffixes and output.suffix.lower() not in suffixes:
            raise InputError(f"cannot tell the format of {path}; end its name in {' or '.join(suffixes)}")
        tempfile.TemporaryFile(dir=next(up for up in output.resolve().parents if up.exists())).close()
