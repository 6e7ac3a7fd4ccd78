"""Telling the two kinds of model file apart, without importing the code that evaluates them."""

import json
from contextlib import suppress
from typing import Any

from rates.files.arrays import Tensors
from rates.files.atomic import PathLike

KERNEL_MODEL = "rates-rkbs-model"


def header_of(tensors: Tensors) -> Any:
    """What rates wrote about a file of arrays, or None."""
    with suppress(KeyError, ValueError):
        return json.loads(tensors.metadata["rates"])
    return None


def holds_kernel_model(path: PathLike) -> bool:
    return isinstance(header := header_of(Tensors(path)), dict) and header.get("format") == KERNEL_MODEL
