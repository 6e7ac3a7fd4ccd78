"""The time and error of `rates.compress`, beside pruning."""

import time

import numpy as np

import rates
from experiments.benchmarks.timing import DATA, run_sections, show
from rates.targets import Layer

REAL_INPUTS = DATA / "t5_small_block2_inputs.npy"
SIZES = [(64, 256, 2048), (200, 800, 20480)]


def random_problem(dim: int, neurons: int, rows: int) -> tuple[Layer, np.ndarray]:
    generator = np.random.default_rng(0)
    w_in, w_out = generator.normal(size=(2, neurons, dim)) / np.sqrt(dim)
    x = generator.normal(size=(rows + 2048, dim)) / np.arange(1, dim + 1) ** 0.4
    return Layer(w_in, w_out.T * generator.lognormal(0, 0.5, neurons)), x.astype(np.float32)


def _row(layer: Layer, x: np.ndarray, width: int) -> dict[str, float | str]:
    """The last 2,048 rows are for scoring, and `compress` never sees them."""
    wanted = layer(x[-2048:])
    row: dict[str, float | str] = {"case": f"{layer.width} → {width}, {len(x) - 2048} rows"}
    for method in ("magnitude", "activation", "greedy", "greedy+move"):
        start = time.perf_counter()
        small = rates.compress(layer, x[:-2048], width=width, method=method)
        if "greedy" in method:
            row[f"{method}, seconds"] = time.perf_counter() - start
        row[method] = np.linalg.norm(small(x[-2048:]) - wanted) / np.linalg.norm(wanted)
    return row


def real() -> None:
    if not REAL_INPUTS.exists():
        print("The inputs of the real layer are not beside this checkout; skipped.\n")
        return
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("google-t5/t5-small", "model.safetensors")
    layer = rates.load(path, "encoder.block.2.layer.1.DenseReluDense")
    show("t5-small, encoder block 2", [_row(layer, np.load(REAL_INPUTS), width) for width in (256, 512)])


def sizes() -> None:
    show("Random layers", [_row(*random_problem(*size), size[1] // 4) for size in SIZES])


if __name__ == "__main__":
    run_sections(real, sizes)
