"""What the page of results calls each section and each result. An id that is not listed names itself."""

import re
from typing import NamedTuple


class Section(NamedTuple):
    short: str
    preface: str


# Each key matches the start of an id. The first that matches wins, so the empty one takes the rest.
SECTIONS = {
    "banach-[23]": Section(
        "Approximation",
        """Sections 2 and 3 of *Two-layer neural networks with values in a Banach space*.

| Notation | Meaning |
|---|---|
| f(x) = ∫ σ(Kx) da(K) | The target, given by a signed measure a on operators of norm at most 1 |
| ‖a‖, ‖f‖ | The total variation of a, and its least value for this f: the F₁ norm |
| d\\* | The weak-\\* metric Σ 2^-j \\|y\\_j\\| over coordinates or point values; \\|y\\|/2 for a scalar |
| n | The number of neurons, counting both signs |
| m\\_p | The p-th moment of ‖x‖ under the input measure |
| Constant | √n · error / (‖a‖ m\\_p^(1/p)), which Theorem 3.24 bounds by any c > 2√2 |
| Slope | The exponent of n in the error, which Theorem 3.24 puts at −1/2 |""",
    ),
    "beyond": Section("Beyond the papers", "Sharp constants, the limits of sampling, and better samplers."),
    "banach-4": Section(
        "Training", "Section 4 of *Two-layer neural networks with values in a Banach space*."
    ),
    "rkbs": Section(
        "Reproducing kernel Banach spaces",
        "*Decomposition of one-layer neural networks via the infinite sum of reproducing kernel "
        "Banach spaces*.",
    ),
    "": Section("Other results", "Claims whose ids name neither paper."),
}

TITLES = {
    "banach-3.2": "Proposition 3.2: scalar networks are Lipschitz",
    "banach-3.14": "Remark 3.14: positive parts in L^p",
    "banach-3.15": "Proposition 3.15: positive parts in sequence spaces",
    "banach-3.16": "Theorem 3.16: vector-valued networks are Lipschitz",
    "banach-3.17": "Theorem 3.17: weak-* continuity",
    "banach-3.20": "Remark 3.20: networks lie in Bochner spaces",
    "banach-3.22": "Theorem 3.22: inverse approximation",
    "banach-3.24.1": "Theorem 3.24, part 1: the rate at each input",
    "banach-3.24.2": "Theorem 3.24, part 2: the rate in Bochner spaces",
    "banach-3.26": "Remark 3.26: the rate for p > 2",
    "banach-3.29": "Theorem 3.29: positive parts in Lipschitz spaces",
    "beyond-sharp-constants": "Sharp constants",
    "beyond-limiting-constants": "Constants from the central limit theorem",
    "beyond-hilbert-inputs": "One network for all inputs in a Hilbert space",
    "beyond-sampler-limits": "Limits of the sampler",
    "beyond-negative-control": "A negative control",
    "beyond-neyman": "Sharing out neurons by variance",
    "beyond-trained": "Trained against sampled networks",
    "beyond-atoms": "The number of atoms for vector outputs",
    "beyond-f1-f2": "Trained neurons against random features",
    "beyond-multiple-kernels": "Choosing among activations and measures",
    "banach-4.2": "Proposition 4.2: compactness",
    "banach-4.4": "Proposition 4.4: bounds on the norm",
    "banach-4.7": "Proposition 4.7: the certificate",
    "banach-4.8": "Proposition 4.8: separation of the signs",
    "banach-4.12": "Lemma 4.12: the deviation of a sample",
    "banach-4.13": "Theorem 4.13: the rate in Bregman distance",
    "banach-4.14": "Remark 4.14: the choice of the penalty",
    "banach-4.16": "Remark 4.16: debiasing",
    "banach-4.17": "Remark 4.17: the number of atoms",
    "rkbs-3.5": "Proposition 3.5: compactness",
    "rkbs-3.6": "Definition 3.6: the p-norm spaces",
    "rkbs-3.7": "Proposition 3.7: sums of spaces",
    "rkbs-4.2": "Proposition 4.2: sums of feature spaces",
    "rkbs-4.4": "Theorem 4.4: the decomposition",
    "rkbs-5.1": "Proposition 5.1: finitely many singular measures",
    "rkbs-5.2": "Proposition 5.2: several activations",
    "rkbs-5.7": "Proposition 5.7: the predual",
    "rkbs-5.8": "Theorem 5.8: a minimiser exists",
    "rkbs-5.10": "Proposition 5.10: minimising over features",
    "rkbs-5.11": "Proposition 5.11: minimising over sums of features",
    "rkbs-5.12": "Theorem 5.12: the representer theorem",
}


def section(name: str) -> str:
    return next(start for start in SECTIONS if re.match(start, name))


def title(name: str) -> str:
    plain = (
        name.removeprefix("beyond-").replace("-", " ").capitalize() if name.startswith("beyond-") else name
    )
    return TITLES.get(name, plain)


def position(name: str) -> tuple:
    """The papers' results go by their numbers, and the others as listed above, or else by name."""
    numbers = [] if section(name) == "beyond" else [int(part) for part in re.findall(r"\d+", name)]
    return list(SECTIONS).index(section(name)), numbers, [*TITLES, name].index(name), name
