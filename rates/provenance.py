"""What saved numbers were computed with."""

import platform
from functools import cache
from importlib.metadata import version

import jax


@cache
def _environment() -> dict[str, str]:
    packages = {
        name: version(name) for name in ("banach-rates", "jax", "jaxlib", "numpy", "scipy", "equinox")
    }
    device = jax.local_devices()[0].device_kind
    return {"python": platform.python_version(), **packages, "device": f"{device} ({platform.machine()})"}


def environment() -> dict[str, str]:
    """The versions of Python and of the packages, and the device."""
    return dict(_environment())
