"""Process-wide settings that a command may choose, and that the library never does."""

import gc
import hashlib
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def start_jax() -> None:
    # The import makes many lasting objects, which the collector would search again and again.
    gc.disable()
    import jax

    gc.freeze()
    gc.enable()
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and (folder := _private_cache()):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def _private_cache() -> Path | None:
    """Where to keep compiled programs between runs, if there is a safe place."""
    from numpy._core._multiarray_umath import __cpu_features__
    from platformdirs import user_cache_path

    # Entries are machine code: specific to the processor, and run as this user by whoever can write them.
    machine = hashlib.sha256(repr((platform.node(), __cpu_features__)).encode()).hexdigest()[:16]
    folder = user_cache_path("rates") / f"compiled-{machine}"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    status = folder.stat()
    shared = hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o077)
    return None if shared else folder


@contextmanager
def native_output_to_stderr() -> Iterator[None]:
    """The library that connects processes greets on standard output, which would spoil --json."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
