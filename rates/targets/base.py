"""A target: the function f(x) = ∫ σ(Kx) da(K) of a signed measure `a` on operators."""

import abc
import math
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from rates.activations import Activation, ActivationLike, as_activation
from rates.errors import InputError, finite_array
from rates.namespaces import namespace
from rates.spaces import Lip, Lq, Space, SpaceLike, as_space
from rates.targets.evaluation import exact_moments
from rates.targets.laws import AbstractLaw, Component, Draw, Law
from rates.targets.trials import check_law, trial_draws


class AbstractTarget(eqx.Module):
    """What sweeps and samplers need from a target.

    With `bias`, operators act on (x, 1), and `dim` does not count the 1. `offset` is a constant added to
    f; samplers copy it, and it is no part of the measure. `minimal` says that ‖a‖ is known to be the
    F₁ norm of f, and not only an upper bound on it.
    """

    dim: int = eqx.field(static=True)
    outputs: int = eqx.field(static=True)
    domain: Lq
    codomain: Space
    activation: Activation
    bias: bool = eqx.field(static=True)
    minimal: bool = eqx.field(static=True)
    offset: Float[np.ndarray, " outputs"] | None

    def __init__(
        self,
        shape: Sequence[int],
        domain: SpaceLike,
        codomain: SpaceLike,
        activation: ActivationLike,
        bias: bool,
        minimal: bool = False,
        offset: Float[ArrayLike, " outputs"] | None = None,
    ) -> None:
        """`shape` is that of an operator."""
        self.outputs, self.dim, self.bias, self.minimal = shape[0], shape[1] - bool(bias), bool(bias), minimal
        self.codomain, self.activation = as_space(codomain), as_activation(activation)
        self.offset = None if offset is None else np.array(finite_array(offset, "the output bias", "outputs"))
        if not isinstance(inputs := as_space(domain), Lq):
            raise InputError("the input space must be an ℓ^q; give domain an exponent")
        self.domain = inputs
        if self.dim < 1:
            raise InputError("with a bias, operators need at least two columns: the last one is the bias")
        if self.offset is not None and len(self.offset) != self.outputs:
            raise InputError(f"the output bias has {len(self.offset)} entries; give it {self.outputs}")
        if isinstance(self.codomain, Lip) and len(self.codomain.points) != self.outputs:
            raise InputError(f"Lip has {len(self.codomain.points)} points; give it {self.outputs}, one a row")

    @abc.abstractmethod
    def components(self) -> tuple[Component, ...]:
        """The mutually singular parts of the measure, none with zero mass."""

    @property
    def mass(self) -> float:
        """The total variation ‖a‖."""
        return math.fsum(abs(mass) for mass, _ in self.components())

    @property
    def default_inputs(self) -> str | Float[np.ndarray, "points dim"]:
        """Where a sweep measures the error when it is given no inputs."""
        return "sphere"

    def __repr__(self) -> str:
        return describe(self)

    def checked_inputs(self, x: Float[ArrayLike, "points dim"]) -> Float[np.ndarray, "points dim"]:
        x = finite_array(x, "the array of inputs", "points", "dim")
        if x.shape[1] != self.dim:
            raise InputError(
                f"the inputs have {x.shape[1]} columns but the network takes {self.dim}; "
                f"give one input of dimension {self.dim} in each row"
            )
        return x

    def lift(self, x: Any) -> Any:
        """What operators act on: (x, 1) with a bias, and otherwise x. NumPy stays NumPy."""
        xp = namespace(x)
        return xp.concatenate([x, xp.ones_like(x[:, :1])], axis=1) if self.bias else x

    def __call__(self, x: Float[ArrayLike, "*points dim"]) -> Float[Any, "*points outputs"]:
        """The exact f, in float64 NumPy. Under `jit`, `grad` or `vmap` it is pure JAX in the dtype of x."""
        if np.ndim(x) == 1:
            return self(x[None] if hasattr(x, "ndim") else [x])[0]  # type: ignore[index, arg-type]
        if any(isinstance(leaf, jax.core.Tracer) for leaf in (x, *jax.tree.leaves(self))):
            values = self._traced(self.lift(jnp.asarray(x)))
            return values if self.offset is None else values + jnp.asarray(self.offset, values.dtype)[None]
        with jax.ensure_compile_time_eval():
            values = self._exact(self.lift(self.checked_inputs(x)))
        return values if self.offset is None else values + np.asarray(self.offset)

    def variance(self, x: Float[ArrayLike, "points dim"]) -> Float[np.ndarray, "points outputs"]:
        """The exact variance of one neuron ±‖a‖ σ(Kx) drawn from |a|; n of them leave 1/n of it."""
        lifted, mass = self.lift(self.checked_inputs(x)), self.mass
        parts = [(m, exact_moments(law, lifted, self.activation)) for m, law in self.components()]
        f = sum(m * _known(part.mean) for m, part in parts)
        spread = sum(
            abs(m)
            * (mass * _known(part.variance, "variance") + (np.sign(m) * mass * part.mean - f) ** 2 / mass)
            for m, part in parts
        )
        return spread + np.zeros((len(lifted), self.outputs))

    def _traced(self, x: Float[Array, "points dim"]) -> Float[Any, "points outputs"]:
        return sum(mass * _known(law.moments(x, self.activation).mean) for mass, law in self.components())

    def _exact(self, x: Float[np.ndarray, "points dim"]) -> Float[Any, "points outputs"]:
        return sum(
            mass * _known(exact_moments(law, x, self.activation).mean) for mass, law in self.components()
        )


def describe(target: AbstractTarget) -> str:
    parts = [f"{target.dim} → {target.outputs}", f"{target.domain.name} → {target.codomain.name}"]
    parts += [f"{target.width} neurons"] if hasattr(target, "width") else []
    return f"{type(target).__name__}({', '.join([*parts, target.activation.name, *['bias'] * target.bias])})"


def not_a(kind: str, value: Any, remedy: str) -> InputError:
    """For a value that was given in place of a target or a network."""
    if isinstance(value, type):
        return InputError(f"{value.__name__} is a class, and no {kind}; call it, as in {value.__name__}(...)")
    remedy = "give its `network`" if hasattr(value, "network") else remedy
    return InputError(f"a {type(value).__name__} is no {kind}; {remedy}")


def _known(moment: Any, name: str = "mean") -> Any:
    if moment is None:
        raise InputError(
            f"this target's {name} is not known; give its law a `{name}`, or use a wide `rates.sample`"
        )
    return moment


LawLike = AbstractLaw | Draw


class Target(AbstractTarget):
    """A target of your own: one law of mass 1, or a list of mutually singular (signed mass, law) pairs.

    A law is a `Law`, any other `AbstractLaw`, or just a JAX function from a key to an (outputs, dim) matrix.
    """

    parts: tuple[Component, ...] = eqx.field(repr=False)

    def __init__(
        self,
        components: LawLike | Sequence[tuple[float, LawLike]],
        *,
        domain: SpaceLike = 2,
        codomain: SpaceLike = math.inf,
        activation: ActivationLike = "relu",
        bias: bool = False,
        minimal: bool = False,
        shape: tuple[int, int] | None = None,
    ) -> None:
        """Giving the operators' `shape` vouches for the laws; otherwise they are tried on some draws."""
        pairs = components if isinstance(components, Sequence) else [(1.0, components)]
        masses = finite_array([mass for mass, _ in pairs], "the list of masses", "components")
        laws = [law if isinstance(law, AbstractLaw) else Law(law) for _, law in pairs]
        self.parts = tuple(Component(float(m), law) for m, law in zip(masses, laws, strict=True) if m)
        trials = [] if shape else [trial_draws(law) for law in laws]
        super().__init__(shape or trials[0].shape[1:], domain, codomain, activation, bias, minimal)
        self.activation.require_leak()
        for law, operators in zip(laws, trials, strict=False):
            check_law(law, operators, trials[0].shape[1:], self.domain, self.codomain, self.activation)

    def components(self) -> tuple[Component, ...]:
        return self.parts
