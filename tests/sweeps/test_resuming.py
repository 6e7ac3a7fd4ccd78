import json
import subprocess
import sys
import time

import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest
from filelock import FileLock

import rates
from rates.engine.stream import Streamed
from rates.targets import Atoms, Law, Sphere, Target
from tests import plain

OPTIONS = {"points": 8, "widths": [8, 32, 16], "p": [2, np.inf], "replicates": 4}


@pytest.fixture
def measured(monkeypatch):
    """The replicates that the engine is asked for."""
    asked, measure = [], Streamed.measure
    monkeypatch.setattr(
        Streamed, "measure", lambda self, *given: asked.extend(given[1]) or measure(self, *given)
    )
    return asked


def test_only_missing_replicates_are_computed_and_none_is_lost(tmp_path, measured):
    whole = rates.sweep(Sphere(3, 2), **OPTIONS | {"replicates": 7})
    for replicates, new in [(4, [0, 1, 2, 3]), (7, [4, 5, 6]), (2, []), (7, [])]:
        measured.clear()
        result = rates.sweep(Sphere(3, 2), out=tmp_path, **OPTIONS | {"replicates": replicates})
        assert sorted(measured) == new
        np.testing.assert_array_equal(result.errors, whole.errors[:replicates])
        np.testing.assert_array_equal(result.squares, whole.squares[:replicates])
    assert str(rates.load_sweep(tmp_path)) == str(whole)


def coin(chance):
    return Target(
        Law(lambda key: jr.bernoulli(key, chance, (1, 1)), lambda x: x.clip(0) / 2, jnp.square), shape=(1, 1)
    )


def first_atoms(factor):
    return lambda key, target, n: Atoms(target.operators[:2], factor * target.weights[:2])


def atoms(seed=0):
    return Atoms(plain.normal(3, 2, 3, seed=seed), np.ones(3))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ({}, {"seed": 1}, "seed 0"),
        ({}, {"dtype": "float64"}, "dtype float32"),
        ({}, {"widths": [8, 16]}, "widths"),
        ({}, {"norm": "strong"}, "norm weak-star"),
        ({}, {"sampler": "iid"}, "sampler hahn-jordan"),
        ({}, {"target": atoms(1)}, "other arrays or functions"),
        ({"x": plain.normal(8, 3)}, {"x": plain.normal(8, 3, seed=1)}, "other arrays or functions"),
        ({"target": coin(0.5)}, {"target": coin(0.50001)}, "other arrays or functions"),
        ({"sampler": first_atoms(1)}, {"sampler": first_atoms(2)}, "other arrays or functions"),
    ],
)
def test_other_settings_neither_reuse_nor_replace_saved_work(tmp_path, old, new, cause):
    usual = {"target": atoms(), "out": tmp_path, **OPTIONS}
    rates.sweep(**usual | old)
    saved = (tmp_path / "sweep.json").read_bytes()
    rates.sweep(**usual | old)
    with pytest.raises(rates.InputError, match=cause):
        rates.sweep(**usual | new)
    assert (tmp_path / "sweep.json").read_bytes() == saved


@pytest.mark.parametrize(
    "damage", [lambda text: text[:100], lambda text: text.replace('"errors": [[[0.', '"errors": [[[1.')]
)
def test_a_damaged_file_is_named_and_kept(tmp_path, damage):
    rates.sweep(Sphere(3, 2), out=tmp_path, **OPTIONS)
    file = tmp_path / "sweep.json"
    file.write_text(damaged := damage(file.read_text()))
    with pytest.raises(rates.InputError, match=r"sweep\.json is damaged"):
        rates.sweep(Sphere(3, 2), out=tmp_path, **OPTIONS)
    assert file.read_text() == damaged


def test_a_second_run_is_kept_out_of_the_folder(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(rates.InputError, match="another sweep is writing"):
        rates.sweep(Sphere(3, 2), out=tmp_path, **OPTIONS)


def test_a_killed_sweep_resumes_to_the_same_numbers(tmp_path, measured):
    options = {"points": 512, "widths": [64, 4096], "p": 2}
    program = f"import rates; rates.sweep(rates.targets.Sphere(3, 2), replicates=10**6, out='.', **{options})"
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=tmp_path, stderr=subprocess.DEVNULL
    ) as running:
        while running.poll() is None and not (tmp_path / "sweep.json").exists():
            time.sleep(0.02)
        running.kill()
    done = len(json.loads((tmp_path / "sweep.json").read_text())["errors"])
    resumed = rates.sweep(Sphere(3, 2), replicates=done + 3, out=tmp_path, **options)
    assert sorted(measured) == [done, done + 1, done + 2]
    np.testing.assert_array_equal(
        resumed.errors, rates.sweep(Sphere(3, 2), replicates=done + 3, **options).errors
    )
