"""Saving and loading finite networks."""

import json
from collections.abc import Mapping
from typing import Any

from rates.activations import ActivationLike, as_activation
from rates.errors import InputError
from rates.files.arrays import Tensors, write_tensors
from rates.files.atomic import PathLike
from rates.files.checkpoints import choose_block, read_layer
from rates.files.kinds import header_of
from rates.files.records import VERSION, check_header
from rates.spaces import Lip
from rates.targets.base import not_a
from rates.targets.networks import AbstractNetwork, Atoms, Layer

_FORMAT = "rates-network"


def save(network: AbstractNetwork, path: PathLike, *, notes: Mapping[str, str] | None = None) -> None:
    """Write a network, as safetensors if the name ends so and else as .npz. `notes` join its metadata."""
    if not isinstance(network, Atoms | Layer):
        raise not_a("finite network", network, "save a `rates.sample` of it")
    codomain = network.codomain
    options: dict[str, Any] = {
        "domain": network.domain.name,
        "codomain": codomain.points if isinstance(codomain, Lip) else codomain.name,
        "activation": network.activation.saved_name(),
    }
    if isinstance(network, Atoms):
        arrays = {"operators": network.operators, "weights": network.weights, "offset": network.offset}
        options |= {"bias": network.bias, "minimal": network.minimal}
    else:
        arrays = {"w_in": network.w_in, "w_out": network.w_out, "b_in": network.b_in, "b_out": network.b_out}
    header = json.dumps({"format": _FORMAT, "version": VERSION, "options": options})
    write_tensors(
        path,
        {name: array for name, array in arrays.items() if array is not None},
        {**(notes or {}), "rates": header},
    )


def load(
    path: PathLike, layer: str | None = None, *, activation: ActivationLike | None = None
) -> Atoms | Layer:
    """A saved network, a file with `operators` and `weights`, or the block `layer` of a checkpoint."""
    tensors = Tensors(path)
    options = _saved_options(tensors)
    if activation is not None:
        if options and options["activation"] != as_activation(activation).name:
            raise InputError(f"{path} was saved with {options['activation']}; leave the activation out")
        options["activation"] = activation
    if "operators" in tensors and "weights" in tensors:
        if layer is not None:
            raise InputError(f"{path} holds atoms, and has no layer {layer!r}; leave the layer out")
        return Atoms(tensors["operators"], tensors["weights"], offset=tensors.get("offset"), **options)
    read = read_layer(tensors, choose_block(tensors, layer), options.get("activation"))
    return Layer(read.w_in, read.w_out, read.b_in, read.b_out, **options) if "domain" in options else read


def _saved_options(tensors: Tensors) -> dict[str, Any]:
    if "rates" not in tensors.metadata:
        return {}
    check_header(header := header_of(tensors), _FORMAT, tensors.path)
    options = header["options"]
    if isinstance(options["codomain"], list):
        options["codomain"] = Lip(options["codomain"])
    return options
