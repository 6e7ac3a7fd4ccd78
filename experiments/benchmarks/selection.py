"""Greedy selection from a Gram matrix, beside two ways to write it in NumPy."""

from functools import partial

import numpy as np

from experiments.benchmarks.timing import run_sections, show, warm_seconds
from rates.solvers.greedy import select


def textbook(gram: np.ndarray, cross: np.ndarray, width: int) -> list[int]:
    """Orthogonal greedy selection as it is usually written: each step updates every residual."""
    residual, remainder = cross.copy(), np.diagonal(gram).copy()
    basis, order = np.zeros((width, len(gram))), []
    for step in range(width):
        gains = np.einsum("fo,fo->f", residual, residual) / np.maximum(remainder, 1e-300)
        gains[order] = 0
        best = int(gains.argmax())
        length = np.sqrt(remainder[best])
        basis[step] = (gram[best] - basis[:step, best] @ basis[:step]) / length
        residual -= np.outer(basis[step], residual[best] / length)
        remainder -= basis[step] ** 2
        order.append(best)
    return order


def recurrent(gram: np.ndarray, cross: np.ndarray, width: int) -> list[int]:
    """The same choices with no residual stored: a step is four matrix-vector products.

    Its scores lose their digits once the relative error nears 1e-4, so it cannot follow the rate on a circle.
    """
    squares, remainder = np.einsum("fo,fo->f", cross, cross), np.diagonal(gram).copy()
    basis, coordinates, order = np.zeros((width, len(gram))), np.zeros((width, cross.shape[1])), []
    for step in range(width):
        gains = squares / np.maximum(remainder, 1e-300)
        gains[order] = 0
        best = int(gains.argmax())
        along, length = basis[:step, best], np.sqrt(remainder[best])
        basis[step] = direction = (gram[best] - along @ basis[:step]) / length
        coordinates[step] = coordinate = (cross[best] - along @ coordinates[:step]) / length
        image = cross @ coordinate - (coordinates[:step] @ coordinate) @ basis[:step]
        squares += direction * (direction * (coordinate @ coordinate) - 2 * image)
        remainder -= direction**2
        order.append(best)
    return order


def inner_products(neurons: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """Those of a random ReLU layer from `dim` to `dim`, with correlated inputs and uneven neurons."""
    generator = np.random.default_rng(0)
    x = generator.standard_normal((3 * neurons, dim), np.float32) / np.sqrt(np.arange(1, dim + 1, dtype="f4"))
    h = np.maximum(x @ generator.standard_normal((dim, neurons), np.float32), 0)
    gram = (h.T @ h).astype(float)
    return gram, gram @ (
        generator.standard_normal((neurons, dim)) * generator.lognormal(0, 0.3, (neurons, 1))
    )


def selection() -> None:
    rows = []
    for neurons, outputs, width in [(512, 128, 128), (2048, 512, 512), (3072, 768, 1024)]:
        problem = *inner_products(neurons, outputs), width
        peers = {"NumPy, recurrences": recurrent} | ({"NumPy, textbook": textbook} if neurons <= 2048 else {})
        times = warm_seconds({name: partial(f, *problem) for name, f in {"rates": select, **peers}.items()})
        same = select(*problem).order.tolist() == recurrent(*problem)
        ratio = min(times[name] for name in peers) / times["rates"]
        case = f"{width} of {neurons}, {outputs} outputs"
        rows.append({"case": case, **times, "fastest peer / rates": ratio, "same choices": same})
    show("Greedy selection from a Gram matrix, warm seconds", rows)


if __name__ == "__main__":
    run_sections(selection)
