"""Networks of norm at most 1 that alternate between two targets.

Each has one more neuron, in an ever later coordinate of ℓ^∞. Each half of the sequence converges in d*, the
whole does not, and no part converges in norm.
"""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

STEPS, DIM = np.arange(1, 15), 4
WIDTHS = 2**STEPS
STATEMENT = (
    "If networks have Σ|α_i| ≤ C, then one subsequence converges, weakly-* at every x and in each Bochner "
    "space L^p of d*, to some f with ‖f‖ ≤ C."
)


def compute(run: Run) -> Numbers:
    limits = [rates.targets.TwoSubspaces(DIM, len(STEPS), positive=share) for share in (0.875, 0.125)]
    x = np.random.default_rng(run.seed).normal(size=(run.size(64, 1024), DIM))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    errors, masses = [], []
    for k, n in zip(STEPS, WIDTHS, strict=True):
        drawn = rates.sample(limits[k % 2], n, seed=run.seed, replicate=k, dtype=run.dtype)
        runaway = np.zeros((1, len(STEPS), DIM))
        runaway[0, k - 1, 0] = 1
        network = rates.targets.Atoms(np.vstack([drawn.operators, runaway]), np.append(drawn.weights, 1) / 2)
        values = network(x)
        errors.append([np.abs(values - limit(x) / 2) for limit in limits])
        masses.append(network.weight_norm)
    weak = np.array(errors) @ rates.spaces.weak_star.square_weights(len(STEPS))
    return {
        "weak": np.sqrt(np.mean(weak**2, axis=2)),
        "weak at worst": weak.max(axis=2),
        "strong": np.sqrt(np.mean(np.max(errors, axis=3) ** 2, axis=2)),
        "masses": np.array(masses),
        "limit masses": np.array([limit.mass / 2 for limit in limits]),
        # Theorem 3.24 for the sampled half of the mass, and the weight in d* of the runaway neuron's half.
        "bound": (rates.theory.PAPER_CONSTANT / np.sqrt(WIDTHS) + 0.5**STEPS) / 2,
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7, 3.7)
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, kind in ((left, "weak"), (right, "strong")):
        axes.plot(STEPS, numbers[kind][:, 0], color="0.75", label="the whole sequence")
        for parity, name in enumerate(["even", "odd"]):
            chosen = parity == STEPS % 2
            axes.plot(STEPS[chosen], numbers[kind][chosen, 0], label=f"{name} $k$", **measured(parity))
        axes.set(yscale="log", xlabel="$k$, with $2^k + 1$ neurons")
    left.plot(STEPS, numbers["bound"], label="bound for even $k$", **predicted())
    left.set(title="in $d_*$", ylabel="$L^2$ distance from the limit of the even $k$")
    right.set(title=r"in the norm of $\ell^\infty$")
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def judge(numbers: Numbers) -> list[Claim]:
    own, other = (STEPS - 1, STEPS % 2), (STEPS - 1, 1 - STEPS % 2)
    weak, apart, strong = numbers["weak"][own], numbers["weak"][other], numbers["strong"][own]
    bounded = holds_if(numbers["masses"] <= 1 + 1e-6, numbers["limit masses"] <= 1) == "holds"
    converges = numbers["weak at worst"][own] <= numbers["bound"]
    return [
        Claim(
            "banach-3.22",
            STATEMENT,
            "ℓ² → ℓ^∞, C = 1: a sequence with two limits, each of norm 1/2",
            holds_if(bounded, converges, weak[-2:] < apart[-2:] / 10),
            f"in L² of d*, the last two networks are {weak[-2]:.1e} and {weak[-1]:.1e} from their own "
            f"limits, and at least {apart[-2:].min():.2f} from the other",
        ),
        Claim(
            "banach-3.22",
            STATEMENT,
            "The same sequence converges in d* and not in norm",
            holds_if(converges, strong[-4:] > 0.1, weak[-2:] < strong[-2:] / 10),
            f"the last network is {weak[-1]:.1e} from its limit in d*, and {strong[-1]:.2f} in norm",
        ),
    ]
