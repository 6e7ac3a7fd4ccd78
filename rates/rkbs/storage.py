"""Model files: arrays and a versioned header, in .npz or .safetensors. They hold no code."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from rates import activations
from rates.errors import InputError, finite_array
from rates.files.arrays import Tensors, write_tensors
from rates.files.atomic import PathLike
from rates.files.kinds import KERNEL_MODEL, header_of
from rates.files.records import VERSION, check_header
from rates.rkbs.functions import Kernels, Model, Neurons, Part
from rates.rkbs.learning import Learned
from rates.rkbs.solution import Solution
from rates.rkbs.spaces import MEASURES, Lp


def save(
    model: Model | Solution | Learned, path: PathLike, *, notes: Mapping[str, str] | None = None
) -> None:
    """Write the function and any `notes`, as safetensors if the name ends so and otherwise as .npz."""
    if not isinstance(model, Model | Solution | Learned):
        raise InputError(f"a {type(model).__name__} is no model of rates.rkbs; use rates.save for a network")
    model = model if isinstance(model, Model) else model.model
    arrays = {"centre": model.centre + np.zeros(model.dim), "factor": model.factor + np.zeros(model.dim)}
    parts = []
    for k, (name, part) in enumerate(zip(model.names, model.parts, strict=True)):
        settings, own = _described(part)
        parts.append({"name": name, **settings})
        arrays |= {f"{k}.{key}": array for key, array in own.items()}
    header = {"format": KERNEL_MODEL, "version": VERSION, "offset": model.offset, "parts": parts}
    write_tensors(path, arrays, {**(notes or {}), "rates": json.dumps(header)})


def _described(part: Part) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if isinstance(part, Neurons):
        arrays = {"w_in": part.w_in, "b_in": part.b_in, "weights": part.weights}
        return {"activation": part.activation.saved_name()}, arrays
    space, measure = part.space, part.space.measure
    law = next(name for name, kind in MEASURES.items() if isinstance(measure, kind))
    kernel = {"measure": law, "scale": measure.scale, "coordinates": measure.coordinates, "bias": space.bias}
    arrays = {"centres": part.centres, "weights": part.weights}
    return {"activation": space.activation.name, "kernel": kernel}, arrays


def load(path: PathLike) -> Model:
    tensors = Tensors(path)
    check_header(header := header_of(tensors), KERNEL_MODEL, path)
    try:
        centre, factor = (finite_array(tensors[name], name, "dim") for name in ("centre", "factor"))
        parts = tuple(_part(tensors, k, settings) for k, settings in enumerate(header["parts"]))
        names = tuple(str(settings["name"]) for settings in header["parts"])
        model = Model(parts, names, centre, factor, float(header["offset"]))
        finite_array(model(centre[None]), "its value", "points")
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error!r}); train or save it again") from error
    return model


def _part(tensors: Tensors, k: int, settings: dict[str, Any]) -> Part:
    activation, weights = activations.as_activation(settings["activation"]), tensors[f"{k}.weights"]
    if (kernel := settings.get("kernel")) is None:
        return Neurons(activation, tensors[f"{k}.w_in"], tensors[f"{k}.b_in"], weights)
    measure = MEASURES[kernel["measure"]](kernel["scale"], kernel["coordinates"])
    return Kernels(Lp(2, activation, measure, bias=kernel["bias"]), tensors[f"{k}.centres"], weights)
