"""Narrowing the blocks of a checkpoint, and writing it out with everything else as it was."""

import difflib
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rates.activations import ActivationLike
from rates.compression.calibration import as_rows
from rates.compression.layer import check_request, checked_rows, compress
from rates.compression.report import CheckpointReport
from rates.errors import InputError, lookup, require_memory
from rates.files.arrays import Tensors, write_tensors
from rates.files.atomic import FIGURES, PathLike, check_destination
from rates.files.checkpoints import Block, block_of, blocks_under, find_blocks, layer_tensors, read_layer
from rates.files.data import read_model_inputs
from rates.files.networks import load
from rates.targets.networks import Layer

_FORMATS = (".safetensors", ".npz")


def compress_checkpoint(
    path: PathLike,
    out: PathLike,
    *,
    layers: str | Sequence[str] | None = None,
    names: Mapping[str, str] | None = None,
    transposed: bool = False,
    activation: ActivationLike | None = None,
    inputs: Any = None,
    held_out: Any = None,
    width: int | None = None,
    tolerance: float | None = None,
    method: str = "greedy+move",
    plot: PathLike | None = None,
    seed: int = 0,
    progress: bool = True,
) -> CheckpointReport:
    """Write the checkpoint at `path` to `out` with narrower blocks. Other options are as in `compress`.

    Args:
        layers: Prefixes, each of which selects every block under it, or "all". By default, the only block.
        names: In place of `layers`, the tensors that are "w_in", "w_out" and perhaps "b_in" and "b_out".
        transposed: The weights are stored as (inputs, outputs).
        inputs: An array, a mapping from each block's prefix to its array, or a file that holds either.
        held_out: The same, for the inputs on which errors are reported.
        plot: Where to save error against width.
    """
    files = [source for source in (path, inputs, held_out) if isinstance(source, str | os.PathLike)]
    check_destination(out, *files, suffixes=_FORMATS)
    if plot is not None:
        check_destination(plot, *files, suffixes=FIGURES)
    tensors = Tensors(path)
    require_memory(3 * Path(path).stat().st_size, f"rewriting {path}", "save it in shards, and narrow each")
    blocks = _chosen_blocks(tensors, layers, names)
    if transposed:
        blocks = {name: replace(block, transposed=True) for name, block in blocks.items()}
    calibration, scoring = (_Inputs(source, blocks, tensors) for source in (inputs, held_out))

    # Every block is checked before time is spent on the first.
    for name, block in blocks.items():
        layer = _read(tensors, block, activation)
        try:
            check_request(layer, width, tolerance, method)
            if inputs is not None:
                checked_rows(layer, calibration[name], width)
            if held_out is not None:
                as_rows(scoring[name], layer, "held-out", 2)
        except InputError as error:
            raise InputError(f"{name}: {error}" if name else str(error)) from error

    written, reports = dict(tensors), {}
    for name, block in tqdm(
        blocks.items(), unit=" blocks", leave=False, disable=not progress or len(blocks) < 2
    ):
        small = compress(
            _read(tensors, block, activation),
            calibration[name],
            width=width,
            tolerance=tolerance,
            method=method,
            held_out=scoring[name],
            dtype={role: tensors[tensor].dtype for role, tensor in block.names.items()},
            seed=seed,
        )
        written |= layer_tensors(tensors, block, small)
        notes = list(small.report.notes)
        if activation is None and "rates" not in tensors.metadata:
            notes.append("The activation was assumed to be relu, since a checkpoint does not record it.")
        if calibration.shared and len(blocks) > 1:
            notes.append("One set of inputs was assumed for every block; in a model, each sees its own.")
        reports[name] = replace(small.report, notes=tuple(notes))
    write_tensors(out, written, tensors.metadata)
    report = CheckpointReport(reports)
    if plot is not None:
        report.plot(plot)
    return report


def _chosen_blocks(
    tensors: Tensors, layers: str | Sequence[str] | None, names: Mapping[str, str] | None
) -> dict[str, Block]:
    if names:
        return {"": _named_block(tensors, names, layers)}
    prefixes = [layers] if isinstance(layers, str) else list(layers or ())
    blocks = blocks_under(tensors, None if prefixes in ([], ["all"]) else prefixes)
    if not prefixes and len(blocks) > 1:
        raise InputError(
            f"{tensors.path} has several blocks; choose as layers all, or from {', '.join(blocks)}"
        )
    return blocks


def _named_block(tensors: Tensors, names: Mapping[str, str], layers: Any) -> Block:
    if layers:
        raise InputError("the tensors are named, so leave the layer out")
    stated, names = names, {role: name for role, name in names.items() if (role, name) != ("b_in", "none")}
    for role, name in names.items():
        lookup(dict.fromkeys(("w_in", "w_out", "b_in", "b_out")), role, "part of a block")
        if name not in tensors:
            close = difflib.get_close_matches(name, list(tensors), 5, 0)
            raise InputError(f"{tensors.path} has no tensor {name!r}; the nearest are {', '.join(close)}")
    if not {"w_in", "w_out"} <= names.keys() or len(set(names.values())) < len(names):
        raise InputError("name both weights, w_in and w_out, and a different tensor for each part")
    block = replace(block_of(tensors, names["w_in"], names["w_out"]), **names)  # type: ignore[arg-type]
    if block.b_in is None and "b_in" not in stated and (stray := _stray_bias(tensors, block)):
        raise InputError(
            f"{stray} may be this block's first bias, and would no longer fit; "
            "name the biases with --b-in and --b-out, or say --b-in none"
        )
    return block


def _stray_bias(tensors: Tensors, block: Block) -> str | None:
    """A vector stored beside the first weight, of a size that both weights have."""
    folder = block.w_in.rpartition(".")[0]
    sizes = {(size,) for size in tensors[block.w_in].shape if size in tensors[block.w_out].shape}
    beside = (name for name in tensors if name.rpartition(".")[0] == folder and name != block.b_out)
    return next((name for name in beside if tensors[name].shape in sizes), None)


def _read(tensors: Tensors, block: Block, activation: ActivationLike | None) -> Layer:
    for name in block.names.values():
        if (dtype := tensors[name].dtype).name not in ("float64", "float32", "float16", "bfloat16"):
            raise InputError(f"{name} is {dtype.name}, so the block is quantised; convert it to floats first")
    if "rates" in tensors.metadata:
        # A saved network does record its activation.
        activation = load(tensors.path, activation=activation).activation
    return read_layer(tensors, block, activation)


class _Inputs:
    """The inputs of each block, read when they are asked for. `shared` says that all get the same ones."""

    def __init__(self, source: Any, blocks: Collection[str], tensors: Tensors) -> None:
        all_blocks = find_blocks(tensors)
        if isinstance(source, str | os.PathLike):
            named = Path(source).suffix.lower() in _FORMATS
            source = Tensors(source) if named else read_model_inputs(source, tensors.path)[0]
        self.source, self.name = source, None
        self.shared = source is not None and not isinstance(source, Mapping)
        if not isinstance(source, Mapping) or not (missing := [b for b in blocks if b not in source]):
            return
        # An array named after one block must never stand in for those of another.
        lone = [name for name in source if len(source) == 1 and "." not in name and name not in all_blocks]
        if len(missing) < len(blocks) or not ("x" in source or lone):
            raise InputError(
                f"none of the inputs ({', '.join(source)}) is for {missing[0] or 'this block'}; "
                "name each array after its block's prefix, or name a single one x"
            )
        self.name, self.shared = "x" if "x" in source else lone[0], True

    def __getitem__(self, prefix: str) -> Any:
        return self.source[self.name or prefix] if isinstance(self.source, Mapping) else self.source
