"""`make`, on a copy of the project with two tiny experiments; and the built wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXPERIMENT = """
import rates

def compute(run):
    return {{"value": {value}}}

def draw(numbers, figure):
    figure.subplots().plot([0, numbers["value"]])

def judge(numbers):
    verdict = rates.claims.holds_if(numbers["value"] < 10)
    return [rates.claims.Claim("banach-3.2", "It is small.", "{name}", verdict, "seen")]
"""


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_redoes_what_changed_and_only_that(tmp_path):
    for folder in ("rates", "experiments/suite"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ("Makefile", "experiments/__init__.py"):
        shutil.copy(ROOT / file, tmp_path / file)
    for name, value in {"seeded": "run.seed", "exact": "float(rates.spaces.Lq(2).dual.q)"}.items():
        (tmp_path / f"experiments/{name}.py").write_text(EXPERIMENT.format(name=name, value=value))

    def make(*arguments):
        settings = {
            name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))
        }
        command = ["make", f"BIN={Path(sys.executable).parent}", "READY=", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=settings, capture_output=True, text=True, check=False
        )

    def would_redo(*arguments, changed=None):
        planned = make("--dry-run", *arguments, *[f"--what-if={changed}"] * bool(changed)).stdout
        return set(re.findall(r"suite (compute|draw) (\w+)", planned))

    first = make()
    assert (first.returncode, first.stdout.count("holds")) == (0, 3), first.stderr
    assert make("--question").returncode == 0
    assert json.loads((tmp_path / "results/seeded.json").read_text()).keys() >= {
        "version",
        "settings",
        "environment",
    }

    assert would_redo(changed="rates/spaces.py") == {("compute", "exact"), ("draw", "exact")}
    assert would_redo(changed="rates/plots/style.py") == {("draw", "exact"), ("draw", "seeded")}
    assert would_redo(changed="rates/cli/sweep.py") == set()
    assert would_redo("DTYPE=float64") == set()

    figures = {path: path.read_bytes() for path in (tmp_path / "figures").iterdir()}
    (tmp_path / "figures/exact.svg").unlink()
    assert "computing" not in make("figures").stdout
    assert {path: path.read_bytes() for path in (tmp_path / "figures").iterdir()} == figures

    failing = make("SEED=11")
    assert re.findall(r"computing (\w+)", failing.stdout) == ["seeded"]
    assert failing.returncode != 0
    assert make("SEED=11").returncode != 0
    assert make("SEED=11", "ONLY=exact").returncode == 0
    verdicts = {
        entry["case"]: entry["verdict"]
        for entry in json.loads((tmp_path / "figures/claims.json").read_bytes())
    }
    assert verdicts == {"exact": "holds", "seeded": "fails"}


def test_the_built_wheel_runs_the_main_job_elsewhere(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("banach_rates-*.whl"))).extractall(tmp_path / "site")
    program = "import rates.cli; print(rates.__file__); rates.cli.main()"
    arguments = ["sweep", "--dim", "4", "--outputs", "2", "--points", "8", "--widths", "8", "16", "32"]
    settings = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output(
        [sys.executable, "-c", program, *arguments], cwd=tmp_path, env=settings, text=True
    )
    assert printed.startswith(str(tmp_path / "site"))
    assert "slope" in printed
    assert list(tmp_path.glob("results/*/sweep.svg"))
