"""The verdicts of all experiments: as a table, as figures/claims.json and as the page figures/README.md."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from experiments.suite.page import Entry, page
from experiments.suite.steps import FIGURES, RESULTS
from experiments.suite.titles import position
from rates.files.atomic import write_text
from rates.files.records import read_record


def _entries() -> list[Entry]:
    """Experiments that have not been run here keep their committed entries."""
    kept = json.loads(listing.read_bytes()) if (listing := FIGURES / "claims.json").exists() else []
    entries = []
    for script in sorted(Path("experiments").glob("[!_]*.py")):
        if (saved := RESULTS / f"{script.stem}.claims").exists():
            entries += read_record(saved, "rates-claims")["claims"]
        else:
            entries += [entry for entry in kept if Path(entry["figure"]).stem == script.stem]
    # Within a result, the cases in which it holds come before those in which it stops.
    return sorted(entries, key=lambda entry: (position(entry["id"]), entry["verdict"] != "holds"))


def report(names: Sequence[str]) -> int:
    """Write both files, print the verdicts of the experiments `names`, and return the exit status."""
    entries = _entries()
    write_text(FIGURES / "claims.json", json.dumps(entries, indent=1, ensure_ascii=False) + "\n")
    write_text(FIGURES / "README.md", page(entries))
    shown = [entry for entry in entries if Path(entry["figure"]).stem in names]
    print(
        tabulate(
            [[entry[k] for k in ("id", "verdict", "case")] for entry in shown], ["claim", "verdict", "case"]
        )
    )
    print(
        "\n"
        + ", ".join(f"{count} {verdict}" for verdict, count in Counter(e["verdict"] for e in shown).items())
    )
    print(f"The figures and the evidence are in {FIGURES / 'README.md'}.")
    bad = [entry for entry in shown if entry["verdict"] in ("fails", "inconclusive")]
    for entry in bad:
        print(f"{entry['id']} {entry['verdict']} ({entry['case']}): {entry['evidence']}")
    return int(bool(bad))
