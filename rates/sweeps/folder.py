"""The folder in which a sweep saves as it goes, and from which it resumes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rates.errors import InputError
from rates.sweeps.result import FILE_NAME, SweepResult, load_sweep


class Folder:
    """Its one file is always a whole result, for the replicates finished so far."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.file = path / FILE_NAME
        self.saved = load_sweep(self.file) if self.file.exists() else None
        self._next_save = time.monotonic() + 1
        if self.saved is not None and self.saved.settings != settings:
            old = self.saved.settings
            changed = [name for name in settings if name != "fingerprint" and old.get(name) != settings[name]]
            cause = ", ".join(f"{name} {old.get(name)}" for name in changed) or "other arrays or functions"
            raise InputError(f"{self.file} holds a sweep with {cause}; choose another folder, or remove it")

    def save(self, result: Callable[[], SweepResult], *, finished: bool) -> None:
        """Unfinished work is written at most once a second, and takes at most a twentieth of the time."""
        start = time.monotonic()
        if finished or start >= self._next_save:
            result().save(self.file)
            self._next_save = start + max(1, 20 * (time.monotonic() - start))


@contextmanager
def opened(path: Path, settings: dict[str, Any]) -> Iterator[Folder]:
    """The folder, locked against other runs. The system drops the lock if this process is killed."""
    lock = FileLock(path / ".lock")
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"another sweep is writing to {path}; wait for it, or choose another folder"
        ) from error
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}; choose another folder") from error
    try:
        yield Folder(path, settings)
    finally:
        lock.release()
