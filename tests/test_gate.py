"""`make check` can fail: each planted fault is caught."""

from dataclasses import replace
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from experiments.gate import __main__ as gate
from experiments.gate import compare
from experiments.gate.cases import Case, all_cases
from rates.engine import stream, tiles
from rates.samplers import Plan, montecarlo
from rates.samplers.catalogue import NAMED
from rates.spaces import WeakStar

CASE = Case("subspaces", "hahn-jordan", "weak-star")


def wrap(patch, owner, name, change):
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments: change(original(*arguments), *arguments))


def biased_weights(patch):
    wrap(patch, Plan, "tally", lambda tally, *_: tally._replace(weights=1.02 * tally.weights))


def reused_key(patch):
    draw = montecarlo.draw_operators
    for module in (tiles, montecarlo):
        patch.setattr(module, "draw_operators", lambda law, key, c, indices: draw(law, key, c, 0 * indices))


def dropped_negative_part(patch):
    wrap(patch, Plan, "tally", lambda tally, *_: tally._replace(weights=np.maximum(tally.weights, 0)))


def wasted_draws(patch):
    wrap(patch, montecarlo.HahnJordan, "plan", lambda plan, *_: replace(plan, counts=plan.counts // 2))


def weights_from_one(patch):
    wrap(patch, WeakStar, "square_weights", lambda weights, *_: 2 * weights)


def float16_accumulator(patch):
    def rounded(sums, *_):
        return jax.tree.map(lambda total: jax.lax.reduce_precision(total, 5, 10).astype(jnp.float32), sums)

    wrap(patch, stream, "add_neurons", rounded)


@pytest.fixture
def patch(monkeypatch):
    """Compiled code would hide a planted fault, or keep it for later tests."""
    jax.clear_caches()
    yield monkeypatch
    jax.clear_caches()


@pytest.mark.parametrize(
    ("plant", "caught_by"),
    [
        (biased_weights, "the same at the widest"),
        (reused_key, "p = 2: slope"),
        (dropped_negative_part, "mean square over its expectation"),
        (wasted_draws, "p = 2: log constant"),
        (weights_from_one, "p = 1: log constant"),
        (float16_accumulator, "error over its float64 value"),
    ],
)
def test_a_planted_fault_is_caught(patch, plant, caught_by):
    plant(patch)
    assert caught_by in {outcome.name for outcome in compare.check(CASE, seed=0) if not outcome.passed}


def test_exit_status_and_junit_before_and_after_a_fault(monkeypatch, tmp_path):
    report = tmp_path / "check.xml"
    assert gate.main(only=CASE.name, junit=report) == 0
    assert ElementTree.parse(report).findall(".//testcase")
    assert not ElementTree.parse(report).findall(".//failure")
    biased_weights(monkeypatch)
    assert gate.main(only=CASE.name, junit=report) == 1
    assert ElementTree.parse(report).findall(".//failure")


def test_a_new_baseline_accepts_a_changed_constant_but_no_departure_from_theory(monkeypatch, tmp_path):
    monkeypatch.setattr(compare, "BASELINE", tmp_path / "baseline.json")
    monkeypatch.setattr(compare, "BASELINE_EFFORT", 1)
    biased_weights(monkeypatch)
    compare.accept([CASE])
    passed = {outcome.name: outcome.passed for outcome in compare.check(CASE, seed=0)}
    assert passed["p = 2: log constant"]
    assert not passed["the same at the widest"]


def test_every_sampler_is_checked_in_both_norms():
    checked = {(case.sampler, case.norm) for case in all_cases()}
    assert checked >= {(sampler, norm) for sampler in NAMED for norm in ("weak-star", "strong")}
