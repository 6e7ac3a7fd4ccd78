"""Imports point one way: each part uses only parts that come before it here."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "rates"
MATHEMATICS = [
    *[
        "errors",
        "precision",
        "provenance",
        "namespaces",
        "blocks",
        "randomness",
        "activations",
        "spaces",
        "stats",
    ],
    *["inputs", "targets", "solvers", "samplers", "theory", "worst", "engine"],
]


def part(names):
    """Each file format and each figure is a part of its own."""
    return ".".join(names[:2]) if names[0] in ("files", "plots") else names[0]


def imports():
    """What each part imports when it loads. A result's `plot` may reach for its figure later."""
    graph = {}
    for file in PACKAGE.rglob("*.py"):
        own = part(file.relative_to(PACKAGE).with_suffix("").parts)
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "rates":
                used = {part([*node.module.split(".")[1:], alias.name]) for alias in node.names}
                graph.setdefault(own, set()).update(used - {own})
    return graph


def test_the_mathematics_is_layered_and_knows_nothing_of_files_figures_or_commands():
    graph = imports()
    assert "samplers" in graph["engine"]
    for index, name in enumerate(MATHEMATICS):
        assert graph.get(name, set()) <= set(MATHEMATICS[:index]), name


def test_there_is_no_cycle_and_nothing_imports_the_command_line():
    graph = imports()
    TopologicalSorter(graph).prepare()
    assert [name for name, used in graph.items() if "cli" in used] == ["__main__"]


def test_fits_tables_and_saved_sweeps_do_not_start_jax():
    program = "import sys, rates.files.tables; rates.testing, rates.load_sweep; exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
