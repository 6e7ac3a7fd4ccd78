"""Finding the two-layer blocks of a checkpoint by the names of its tensors."""

from collections.abc import Collection
from dataclasses import dataclass

from rates.activations import ActivationLike
from rates.errors import InputError
from rates.files.arrays import Tensors
from rates.targets.networks import Layer


@dataclass(frozen=True)
class Block:
    """The names of one block's tensors. `transposed` weights are stored as (inputs, outputs)."""

    w_in: str
    w_out: str
    b_in: str | None = None
    b_out: str | None = None
    transposed: bool = False
    usual_activation: str = "relu"
    gate: str | None = None


# The first and second linear maps, and the activation that models with those names use.
_PAIRS = [
    ("wi", "wo", "relu"),
    ("fc1", "fc2", "relu"),
    ("linear1", "linear2", "relu"),
    ("0", "2", "relu"),
    ("c_fc", "c_proj", "gelu-tanh"),
    ("lin1", "lin2", "gelu"),
    ("intermediate.dense", "output.dense", "gelu"),
    ("dense_h_to_4h", "dense_4h_to_h", "gelu"),
    ("wi_1", "wo", "gelu-tanh"),
    ("up_proj", "down_proj", "gelu"),
]
_GATES = {"wi_1": "wi_0", "up_proj": "gate_proj"}


def find_blocks(names: Collection[str]) -> dict[str, Block]:
    """The blocks among these tensor names, by prefix."""
    names = set(names)

    def present(name: str) -> str | None:
        return name if name in names else None

    blocks = {}
    if {"w_in", "w_out"} <= names:
        blocks[""] = Block("w_in", "w_out", present("b_in"), present("b_out"))
    for name in sorted(names):
        for first, second, activation in _PAIRS:
            stem = name.removesuffix(f"{first}.weight")
            if stem != name and stem[-1:] in ("", ".") and f"{stem}{second}.weight" in names:
                biases = present(f"{stem}{first}.bias"), present(f"{stem}{second}.bias")
                gate = present(f"{stem}{_GATES[first]}.weight") if first in _GATES else None
                blocks[stem.removesuffix(".")] = Block(
                    name, f"{stem}{second}.weight", *biases, first == "c_fc", activation, gate
                )
    return blocks


def choose_block(tensors: Tensors, prefix: str | None) -> Block:
    """The block at `prefix`, or the only block that starts with it."""
    blocks = find_blocks(tensors)
    if not blocks:
        shown = ", ".join(list(tensors)[:8]) or "no arrays"
        raise InputError(
            f"{tensors.path} has no two-layer block (it holds {shown}); "
            "name the arrays operators and weights, or w_in and w_out"
        )
    wanted = (prefix or "").removesuffix(".")
    matches = [name for name in blocks if not wanted or f"{name}.".startswith(f"{wanted}.")]
    if prefix is not None and wanted in blocks:
        matches = [wanted]
    if len(matches) != 1:
        cause = "has several blocks" if matches else f"has no block {prefix!r}"
        candidates = ", ".join(name or '""' for name in matches or blocks)
        raise InputError(f"{tensors.path} {cause}; choose a layer from {candidates}")
    return blocks[matches[0]]


def read_layer(tensors: Tensors, block: Block, activation: ActivationLike | None = None) -> Layer:
    """A checkpoint does not record its activation, so ReLU is assumed only where the names suggest it."""
    if block.gate:
        raise InputError(
            f"{block.gate} gates this block, so it is no two-layer network; choose another layer"
        )
    if activation is None and block.usual_activation != "relu":
        raise InputError(
            f"models with a tensor named {block.w_in} usually use {block.usual_activation}, not relu; "
            "state the activation"
        )
    w_in, w_out = (
        tensors[name].T if block.transposed else tensors[name] for name in (block.w_in, block.w_out)
    )
    b_in, b_out = (None if name is None else tensors[name] for name in (block.b_in, block.b_out))
    return Layer(w_in, w_out, b_in, b_out, activation=activation or "relu")
