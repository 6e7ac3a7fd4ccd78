"""Finding the two-layer blocks of a checkpoint by their names, and reading and replacing them."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rates.activations import ActivationLike
from rates.errors import InputError
from rates.files.arrays import Tensors
from rates.targets.networks import Layer


@dataclass(frozen=True)
class Block:
    """The names of one block's tensors.

    `transposed` weights are stored as (inputs, outputs); None means that the shapes must tell. `obstacle`
    says which tensor makes the block something other than a two-layer network, and how.
    """

    w_in: str
    w_out: str
    b_in: str | None = None
    b_out: str | None = None
    transposed: bool | None = False
    usual_activation: str = "relu"
    obstacle: str | None = None

    @property
    def names(self) -> dict[str, str]:
        """The name of each of a `Layer`'s arrays that the block has."""
        roles = "w_in", "w_out", "b_in", "b_out"
        return {role: name for role in roles if (name := getattr(self, role))}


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
    ("gate_up_proj", "down_proj", "gelu"),
    ("w1", "w2", "gelu"),
]
_GATES = {
    "wi_0": "wi_1",
    "wi_1": "wi_0",
    "up_proj": "gate_proj",
    "gate_proj": "up_proj",
    "gate_up_proj": "gate_up_proj",
    "w1": "w3",
    "w3": "w1",
}
# What sits between the two maps, if it has weights: a norm or a learned activation.
_BETWEEN = {"0": "1", "fc1": "ffn_layernorm"}
_CONFIG_KEYS = "dense_act_fn", "activation_function", "hidden_act", "hidden_activation", "activation"
_CONFIG_NAMES = {"gelu_new": "gelu-tanh", "gelu_fast": "gelu-tanh", "gelu_pytorch_tanh": "gelu-tanh"}


def block_of(names: Collection[str], w_in: str, w_out: str) -> Block:
    """The block with these two weights, and whatever their names say of it."""
    stem, _, first = w_in.removesuffix(".weight").rpartition(".")
    stem += "." if stem else ""

    def bias(weight: str) -> str | None:
        name = {"w_in": "b_in", "w_out": "b_out"}.get(weight, weight.removesuffix("weight") + "bias")
        return name if name in names else None

    obstacle = None
    for siblings, effect in ((_GATES, "gates this block"), (_BETWEEN, "acts inside this block")):
        if first in siblings and (name := f"{stem}{siblings[first]}.weight") in names:
            obstacle = f"{name} {effect}"
    usual = next((usual for start, _, usual in _PAIRS if f".{w_in}".endswith(f".{start}.weight")), "relu")
    return Block(w_in, w_out, bias(w_in), bias(w_out), None if first == "c_fc" else False, usual, obstacle)


def find_blocks(names: Collection[str]) -> dict[str, Block]:
    """The blocks among these tensor names, by prefix."""
    names = set(names)
    blocks = {"": block_of(names, "w_in", "w_out")} if {"w_in", "w_out"} <= names else {}
    for name in sorted(names):
        for first, second, _ in _PAIRS:
            stem = name.removesuffix(f"{first}.weight")
            if stem != name and stem[-1:] in ("", ".") and f"{stem}{second}.weight" in names:
                blocks[stem.removesuffix(".")] = block_of(names, name, f"{stem}{second}.weight")
    return blocks


def _listed(blocks: Collection[str]) -> str:
    return ", ".join(name or '""' for name in blocks)


def blocks_under(tensors: Tensors, prefixes: Sequence[str] | None) -> dict[str, Block]:
    """The block at each prefix, or all the blocks that start with it. None gives every block."""
    blocks = find_blocks(tensors)
    if not blocks:
        shown = ", ".join(list(tensors)[:8]) or "no arrays"
        raise InputError(
            f"{tensors.path} has no two-layer block (it holds {shown}); name the arrays w_in and w_out, "
            "or operators and weights, or give `rates compress` their names "
            "with --w-in, --w-out, --b-in and --b-out"
        )
    chosen = {} if prefixes is not None else blocks
    for prefix in prefixes or ():
        wanted = prefix.removesuffix(".")
        under = [name for name in blocks if not wanted or name.startswith(f"{wanted}.")]
        if wanted not in blocks and not under:
            raise InputError(f"{tensors.path} has no block {prefix!r}; choose a layer from {_listed(blocks)}")
        chosen |= {name: blocks[name] for name in ([wanted] if wanted in blocks else under)}
    return chosen


def choose_block(tensors: Tensors, prefix: str | None) -> Block:
    """The block at `prefix`, or the only block that starts with it."""
    blocks = blocks_under(tensors, None if prefix is None else [prefix])
    if len(blocks) > 1:
        raise InputError(f"{tensors.path} has several blocks; choose a layer from {_listed(blocks)}")
    return next(iter(blocks.values()))


def _is_transposed(tensors: Tensors, block: Block) -> bool:
    """GPT-2 transposes `c_fc`; GPT-Neo and nanoGPT do not. Without a bias, the wider side is hidden."""
    if block.transposed is not None:
        return block.transposed
    shape = tensors[block.w_in].shape
    return shape[-1:] == (tensors[block.b_in].shape if block.b_in else (max(shape, default=0),))


def _configured_activation(path: Path) -> str | None:
    """What a Hugging Face config.json beside the checkpoint says."""
    try:
        config = json.loads(path.with_name("config.json").read_bytes())
        name = next(config[key] for key in _CONFIG_KEYS if key in config)
        return _CONFIG_NAMES.get(name, str(name))
    except (OSError, ValueError, TypeError, StopIteration):
        return None


def _require_relu(tensors: Tensors, block: Block) -> None:
    """A checkpoint does not record its activation, so assume ReLU only if nothing speaks against it."""
    configured = None if block.w_in == "w_in" else _configured_activation(Path(tensors.path))
    if configured not in (None, "relu"):
        raise InputError(
            f"the config.json beside {tensors.path} says {configured}, not relu; state the activation"
        )
    if configured is None and block.usual_activation != "relu":
        raise InputError(
            f"models with a tensor named {block.w_in} usually use {block.usual_activation}, not relu; "
            "state the activation"
        )


def read_layer(tensors: Tensors, block: Block, activation: ActivationLike | None = None) -> Layer:
    if block.obstacle:
        raise InputError(f"{block.obstacle}, so it is no two-layer network; choose another layer")
    if activation is None:
        _require_relu(tensors, block)
    w_in, w_out, b_in, b_out = (
        None if name is None else tensors[name] for name in (block.w_in, block.w_out, block.b_in, block.b_out)
    )
    if _is_transposed(tensors, block):
        w_in, w_out = np.transpose(w_in), np.transpose(w_out)  # type: ignore[arg-type]
    if np.ndim(w_in) == np.ndim(w_out) == 2 and np.shape(w_in)[0] == 2 * np.shape(w_out)[1]:  # type: ignore[arg-type]
        raise InputError(
            f"{block.w_in} has twice as many neurons as {block.w_out} reads, so it is gated or transposed; "
            "choose another layer, or say that it is transposed"
        )
    return Layer(w_in, w_out, b_in, b_out, activation=activation or "relu")  # type: ignore[arg-type]


def layer_tensors(tensors: Tensors, block: Block, layer: Layer) -> dict[str, np.ndarray]:
    """`layer` under the block's names, in its layout and dtypes."""
    transposed = _is_transposed(tensors, block)
    return {
        name: (getattr(layer, role).T if transposed else getattr(layer, role)).astype(tensors[name].dtype)
        for role, name in block.names.items()
    }
