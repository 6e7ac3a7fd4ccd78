"""An input that a narrow network cannot see, found by one linear program."""

import numpy as np
from jaxtyping import Float

from rates.errors import InputError
from rates.targets.networks import AbstractNetwork
from rates.targets.tables import Dense

MAX_NONZEROS = 2**20


def blind_spot(network: AbstractNetwork) -> Float[np.ndarray, " dim"]:
    """A vertex v of {‖v‖_∞ ≤ 1, K v = 0 for every neuron}, so that network(x + v) = network(x) for all x.

    With r different rows in the neurons' operators, at least dim − r entries of v are ±1.
    """
    from scipy.optimize import linprog
    from scipy.sparse import csr_array

    if not isinstance(network, AbstractNetwork):
        raise InputError("only a finite network has a blind spot; draw one with rates.sample")
    atoms, dim = network.neurons()[0], network.dim
    rows = np.asarray(atoms.operators if isinstance(atoms, Dense) else atoms.right, np.float64)
    rows = rows[..., :dim].reshape(-1, dim)
    # The solver's tolerances are absolute, so a small row would otherwise be no constraint at all.
    sizes = np.abs(rows).max(axis=1)
    equations = csr_array(rows[sizes > 0] / sizes[sizes > 0, None])
    if equations.nnz > MAX_NONZEROS:
        raise InputError(
            f"the neurons have {equations.nnz:,} nonzero weights, past the limit of {MAX_NONZEROS:,} for the "
            "linear program; use a smaller network, or rates.worst_input"
        )
    # Any objective will do, as the simplex method ends at a vertex.
    solved = linprog(
        -np.ones(dim),
        A_eq=equations,
        b_eq=np.zeros(equations.shape[0]),
        bounds=(-1, 1),
        method="highs-ds",
        options={"presolve": False},
    )
    if not solved.success:
        raise InputError(f"the linear program failed ({solved.message}); use rates.worst_input")
    if np.abs(solved.x).max() < 0.5:
        raise InputError(
            f"the neurons' rows span all {dim} input dimensions, so the network has no blind spot"
        )
    return solved.x.clip(-1, 1)
