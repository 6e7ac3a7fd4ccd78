"""Coverage, false alarms and power of the slope fit, on seeded simulations.

    python -m experiments.benchmarks.fitting [straight|bent|faint|single|checks] [--trials 1000]

Widths are 16, 32, ..., 4096 and the true slope is -1/2. A replicate's error at width n is the size of a mean
of n standard normal draws, in one coordinate ("scalar", the noisiest case) or as the root mean square of 32
("vector"), or it is lognormal. Nested widths share their first draws.
"""

import argparse
import zlib
from collections.abc import Iterator
from itertools import product

import numpy as np
from tabulate import tabulate

import rates

WIDTHS = 2 ** np.arange(4, 13)
SHAPES = {
    "straight": WIDTHS**-0.5,
    "hard floor": np.minimum(WIDTHS, 600) ** -0.5,
    "soft floor": np.sqrt(1 / WIDTHS + 1 / 1500),
    "flat start": np.maximum(WIDTHS, 64) ** -0.5,
    "slow start": (WIDTHS + 48) ** -0.5,
    "start and floor": np.clip(WIDTHS, 45, 1400) ** -0.5,
}
BENT = list(SHAPES)[1:]
DESIGNS = list(product(("independent", "nested"), (8, 32, 128)))
HEADERS = [f"{sharing}, {replicates}" for sharing, replicates in DESIGNS]


def noise(kind: str, sharing: str, replicates: int, trials: int, case: str) -> Iterator[np.ndarray]:
    """Errors divided by the true curve, with the same law at every width. Each case has its own seed."""
    rng = np.random.default_rng(zlib.crc32(f"{case} {kind} {sharing} {replicates}".encode()))
    for _ in range(trials):
        z = rng.standard_normal((32 if kind == "vector" else 1, replicates, len(WIDTHS)))
        if sharing == "nested":
            z = np.cumsum(z * np.sqrt(np.diff(WIDTHS, prepend=0)), axis=-1) / np.sqrt(WIDTHS)
        yield np.exp(0.7 * z[0] - 0.49) if kind == "lognormal" else np.sqrt((z**2).mean(axis=0))


def coverage(cases: list[tuple[str, str]], trials: int) -> None:
    print("Percent of 95% intervals that hold the slope / the constant (percent of fits that were trimmed)")
    table = []
    for shape, kind in cases:
        table.append([f"{shape}, {kind}"])
        for design in DESIGNS:
            fits = [
                rates.fit_rate(WIDTHS, SHAPES[shape] * each) for each in noise(kind, *design, trials, shape)
            ]
            hits = [
                (f.low <= -0.5 <= f.high, f.constant_low <= 1 <= f.constant_high, bool(f.excluded))
                for f in fits
            ]
            table[-1].append("{:.1f} / {:.1f} ({:.1f})".format(*100 * np.mean(hits, axis=0)))
    print(tabulate(table, ["", *HEADERS], "github"))


def single(trials: int) -> None:
    print("Without replicates: percent of 95% intervals that hold the slope (percent trimmed)")
    table = []
    for shape, curve in SHAPES.items():
        table.append([shape])
        for spread in (0.02, 0.1):
            rng = np.random.default_rng(zlib.crc32(f"{shape} {spread}".encode()))
            fits = [
                rates.fit_rate(WIDTHS, curve * rng.lognormal(0, spread, len(WIDTHS))) for _ in range(trials)
            ]
            hits = [(fit.low <= -0.5 <= fit.high, bool(fit.excluded)) for fit in fits]
            table[-1].append("{:.1f} ({:.1f})".format(*100 * np.mean(hits, axis=0)))
    print(tabulate(table, ["", "2% noise", "10% noise"], "github"))


def checks(trials: int) -> None:
    print("With 128 replicates: percent failed + percent inconclusive")
    testing = rates.testing
    claims = {
        "true -0.5 claimed as -0.5": lambda e: testing.assert_rate(WIDTHS, e * WIDTHS**-0.5, -0.5),
        "true -0.4 claimed as -0.5": lambda e: testing.assert_rate(WIDTHS, e * WIDTHS**-0.4, -0.5),
    }
    designs = [("scalar", "nested"), ("scalar", "independent"), ("vector", "nested")]
    table = []
    for claim, check in claims.items():
        table.append([claim])
        for design in designs:
            failed = unsure = 0
            for errors in noise(*design, 128, trials, claim):
                try:
                    check(errors)
                except testing.Inconclusive:
                    unsure += 1
                except AssertionError:
                    failed += 1
            table[-1].append(f"{100 * failed / trials:.2f} + {100 * unsure / trials:.2f}")
    print(tabulate(table, ["", *map(", ".join, designs)], "github"))


def main() -> None:
    parts = {
        "straight": lambda trials: coverage(
            [("straight", kind) for kind in ("scalar", "vector", "lognormal")], trials
        ),
        "bent": lambda trials: coverage([(shape, "vector") for shape in BENT], trials),
        "faint": lambda trials: coverage([(shape, "scalar") for shape in BENT], trials),
        "single": single,
        "checks": checks,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    for part in [arguments.part] if arguments.part else parts:
        parts[part](arguments.trials)


if __name__ == "__main__":
    main()
