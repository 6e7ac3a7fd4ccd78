"""The verdicts of all experiments: as a table, as figures/claims.json and as the page figures/README.md."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from tabulate import tabulate

from experiments.suite.steps import FIGURES, RESULTS
from rates.files.atomic import write_text
from rates.files.records import read_record

Entry = dict[str, str]
_SECTIONS = {
    "banach-[23]": "Two-layer neural networks with values in a Banach space: approximation",
    "beyond": "Beyond the paper: sharp constants, limits and better samplers",
    "banach-4": "Two-layer neural networks with values in a Banach space: training",
    "rkbs": "Decomposition of one-layer neural networks via the infinite sum of reproducing kernel Banach spaces",
}
_INTRODUCTION = """# Results, figures and verdicts

`make` writes this page and `claims.json` from the numbers that it computes.

| Verdict | Meaning |
|---|---|
| `holds` | The numbers agree with the statement. That is not a proof. |
| `counterexample` | In this case, the statement as printed is false. |
| `inconclusive` | The numbers are too noisy to tell. |
| `fails` | The numbers contradict what was expected, which points to a fault in the code. |

The counterexamples, and every statement whose name starts with `beyond`, are this project's own derivations.
They are checked numerically here, and have not been peer reviewed.
"""


def _section(entry: Entry) -> int:
    return next(index for index, start in enumerate(_SECTIONS) if re.match(start, entry["id"]))


def _position(entry: Entry) -> tuple:
    numbers = [int(part) for part in re.findall(r"\d+", entry["id"])]
    return _section(entry), numbers, entry["id"], entry["verdict"] != "holds", entry["figure"]


def _entries() -> list[Entry]:
    """Experiments that have not been run here keep their committed entries."""
    kept = json.loads(listing.read_bytes()) if (listing := FIGURES / "claims.json").exists() else []
    entries = []
    for script in sorted(Path("experiments").glob("[!_]*.py")):
        if (saved := RESULTS / f"{script.stem}.claims").exists():
            entries += read_record(saved, "rates-claims")["claims"]
        else:
            entries += [entry for entry in kept if Path(entry["figure"]).stem == script.stem]
    return sorted(entries, key=_position)


def _page(entries: list[Entry]) -> str:
    def text(value: str) -> str:
        return re.sub(r"([|*_<])", r"\\\1", value)

    lines = [_INTRODUCTION]
    for section, members in groupby(entries, _section):
        lines.append(f"## {list(_SECTIONS.values())[section]}\n")
        for name, group in groupby(members, lambda entry: entry["id"]):
            cases = list(group)
            lines += [
                f"### {name}\n",
                *(f"{text(said)}\n" for said in dict.fromkeys(c["statement"] for c in cases)),
            ]
            lines += ["| Case | Verdict | Evidence |", "|---|---|---|"]
            lines += [f"| {text(c['case'])} | `{c['verdict']}` | {text(c['evidence'])} |" for c in cases]
            for figure, command in {case["figure"]: case["command"] for case in cases}.items():
                lines.append(f"\n![{Path(figure).stem}]({Path(figure).name})\n\nRegenerate with `{command}`.")
            lines.append("")
    return "\n".join(lines)


def report(names: Sequence[str]) -> int:
    """Write both files, print the verdicts of the experiments `names`, and return the exit status."""
    entries = _entries()
    write_text(FIGURES / "claims.json", json.dumps(entries, indent=1, ensure_ascii=False) + "\n")
    write_text(FIGURES / "README.md", _page(entries))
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
