"""`rates.sweep`, with default settings, beside tiled PyTorch, plain `vmap` and a bare matrix product."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import jax.numpy as jnp
import numpy as np
import torch

import rates
from experiments.benchmarks import sweep_peers as peers
from experiments.benchmarks.timing import DATA, run_sections, seconds, show, warm_seconds

WIDTHS, P = [2**k for k in range(4, 13)], [1, 2, 4, 8]
Works = dict[str, Callable[[], Any]]


def _ours(target: Any, x: np.ndarray, widths: list[int], replicates: int, **options: Any) -> np.ndarray:
    return rates.sweep(target, x, widths=widths, p=P, replicates=replicates, progress=False, **options).errors


def _products() -> tuple[Works, float]:
    """A large float32 product in each library, and its flops. The fastest stands for the machine's limit."""
    a = np.random.default_rng(0).random((3072, 3072), np.float32)
    b, c = jnp.asarray(a), torch.tensor(a)
    return {
        "NumPy @": lambda: a @ a,
        "JAX @": lambda: (b @ b).block_until_ready(),
        "torch @": lambda: c @ c,
    }, 2 * 3072**3


def _row(name: str, works: Works, flops: float | None = None) -> dict[str, Any]:
    cold = seconds(works["rates"])
    # Timings mean nothing unless all compute the same thing.
    sizes = {side: np.sqrt(np.mean(works[side]()[:, -3:, 1] ** 2)) for side in works if side != "vmap"}
    if not all(0.8 < sizes["rates"] / size < 1.25 for size in sizes.values()):
        raise SystemExit(f"{name}: the errors of rates and PyTorch disagree: {sizes}")
    products, product_flops = _products() if flops else ({}, 0)
    plain = {"vmap": works.pop("vmap")} if "vmap" in works else {}
    times = warm_seconds(works | products) | warm_seconds(plain, repeats=1)
    row = {"workload": name, "cold s": cold, "rates s": times["rates"], "PyTorch s": times["torch"]}
    row |= {
        "× PyTorch": times["torch"] / times["rates"],
        "× fused": times.get("fused", 0) / times["rates"] or None,
        "× vmap": times.get("vmap", 0) / times["rates"] or None,
    }
    if flops:
        speed = flops / times["rates"] / product_flops
        row["GFLOP/s"] = flops / times["rates"] / 1e9
        row["% of best product"] = 100 * speed * min(times[name] for name in products)
        row["% of JAX's"] = 100 * speed * times["JAX @"]
        row["% of PyTorch's"] = 100 * speed * times["torch @"]
    return row


def _sphere(
    dim: int,
    replicates: int,
    outputs: int = 16,
    points: int = 1024,
    widths: list[int] = WIDTHS,
    vmap: bool = False,
) -> dict:
    target, x = rates.targets.Sphere(dim, outputs), peers.unit_inputs(points, dim)
    arguments = x, target(x).astype(np.float32), widths, P, replicates
    works = {
        "rates": partial(_ours, target, x, widths, replicates),
        "torch": partial(
            peers.torch_tiled, [peers.Part(1, 1, partial(peers.unit_rows, outputs, dim))], *arguments
        ),
    }
    works |= {"fused": partial(works["torch"], fused=True)} if torch.backends.mkldnn.is_available() else {}
    works |= {"vmap": partial(peers.plain_vmap, *arguments)} if vmap else {}
    name = f"Sphere({dim}, {outputs}), {points} points, {replicates} replicates"
    return _row(name, works, 2 * replicates * widths[-1] * outputs * dim * points)


def _atoms() -> dict:
    generator, x, widths = np.random.default_rng(1), peers.unit_inputs(1024, 64), [2**k for k in range(4, 21)]
    target = rates.targets.Atoms(generator.normal(size=(512, 16, 64)), generator.normal(size=512))
    peer = partial(peers.torch_atoms, target.operators, target.weights, x, widths, P, 32)
    return _row(
        "512 dense atoms to n = 2^20, 32 replicates",
        {"rates": partial(_ours, target, x, widths, 32), "torch": peer},
    )


def t5_layer() -> tuple[str, Any, np.ndarray]:
    """A layer of google-t5/t5-small and its inputs, or random ones if those inputs are absent."""
    if (inputs := DATA / "t5_small_block2_inputs.npy").exists():
        from huggingface_hub import hf_hub_download

        file = hf_hub_download("google-t5/t5-small", "model.safetensors")
        return "t5-small layer", rates.load(file, "encoder.block.2.layer.1.DenseReluDense"), np.load(inputs)
    w_in, w_out = np.random.default_rng(2).normal(size=(2, 2048, 512))
    return "random 512 × 2048 × 512 layer", rates.targets.Layer(w_in, w_out.T), peers.unit_inputs(8192, 512)


def _layer() -> dict:
    name, layer, x = t5_layer()
    peer = partial(peers.torch_layer, layer.w_in, layer.w_out, x, WIDTHS, P, 8)
    return _row(
        f"{name}, 8 replicates", {"rates": partial(_ours, layer, x, WIDTHS, 8, norm="strong"), "torch": peer}
    )


def workloads() -> None:
    rows = [_sphere(4, 8, vmap=True), _sphere(64, 8, vmap=True), _sphere(512, 2, vmap=True)]
    means = [geometric_mean(row[peer] for row in rows) for peer in ("× PyTorch", "× vmap")]
    rows += [_atoms(), _layer()]
    show("Sweeps over widths 16, 32, ..., 4096 and p = 1, 2, 4, 8; warm unless marked", rows)
    print(f"Geometric mean over the spheres: {means[0]:.2f} × PyTorch, {means[1]:.1f} × vmap")
    print(f"Geometric mean over all five: {geometric_mean(row['× PyTorch'] for row in rows):.2f} × PyTorch\n")


def shapes() -> None:
    odd = [10, 30, 100, 300, 1000, 3000]
    sizes = [(2, 64, 1, 300), (11, 16, 5, 777), (23, 8, 7, 5000), (200, 8, 3, 50), (1500, 2, 20, 700)]
    show("Other shapes, over widths 10, 30, ..., 3000", [_sphere(*size, widths=odd) for size in sizes])


if __name__ == "__main__":
    run_sections(workloads, shapes)
