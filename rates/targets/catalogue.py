"""The built-in targets by name, as the command line knows them."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from rates.errors import InputError, lookup
from rates.targets.base import AbstractTarget
from rates.targets.coordinates import Coordinates
from rates.targets.extremal import Extremal
from rates.targets.lipschitz import Lipschitz
from rates.targets.singular import SingularParts
from rates.targets.spherical import Haar, Sphere, TwoSubspaces
from rates.targets.zonal import Zonal

NAMED: dict[str, Callable[..., AbstractTarget]] = {
    "sphere": Sphere,
    "two-subspaces": TwoSubspaces,
    "haar": Haar,
    "singular-parts": SingularParts,
    "extremal": Extremal,
    "extremal-iid": partial(Extremal, iid=True),
    "lipschitz": Lipschitz,
    "coordinates": Coordinates,
    "zonal": Zonal,
    "zonal-absolute": partial(Zonal, density="absolute"),
    "zonal-step": partial(Zonal, density="step"),
}


def named(name: str, **options: Any) -> AbstractTarget:
    build = lookup(NAMED, name, "target")
    if unused := sorted(options.keys() - inspect.signature(build).parameters.keys()):
        raise InputError(f"the target {name} takes no {' or '.join(unused)}; leave that out")
    return build(**options)
