"""figures/README.md: the results in the papers' order, each with its statement, verdicts and figures."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from experiments.suite.titles import SECTIONS, section, title

Entry = dict[str, str]
_INTRODUCTION = """# Results, figures and verdicts

Read this page beside the papers: it takes their results in order, and tests each on computed cases. `make`
writes it, and `claims.json`, from the numbers that it computes.

| Verdict | Meaning |
|---|---|
| `holds` | The numbers agree with the statement. That is not a proof. |
| `counterexample` | In this case, the statement as printed is false. |
| `inconclusive` | The numbers are too noisy to tell. |
| `fails` | The numbers contradict what was expected, which points to a fault in the code. |

The counterexamples, and the results beyond the papers, are this project's own
[derivations](../docs/theory.md). They are checked numerically here, and have not been peer reviewed.
In the figures, coloured marks are computed from networks, and broken black lines are theory.
"""


def _text(value: str) -> str:
    """One paragraph that Markdown shows as it is."""
    return re.sub(r"([|*_<$])", r"\\\1", " ".join(value.split()))


def _grouped(entries: Sequence[Entry], key: Callable[[Entry], str]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups


def _verdict(entry: Entry) -> str:
    return "`holds`" if entry["verdict"] == "holds" else f"**`{entry['verdict']}`**"


def _contents(entries: Sequence[Entry]) -> Iterator[str]:
    rows = ["| Result | Cases |", "|---|---|"]
    for start, members in _grouped(entries, lambda entry: section(entry["id"])).items():
        rows.append(f"| **{SECTIONS[start].short}** | |")
        for name, cases in _grouped(members, lambda entry: entry["id"]).items():
            tally = ", ".join(
                f"{count} {verdict}" for verdict, count in Counter(map(_verdict, cases)).items()
            )
            rows.append(f"| [{_text(title(name))}](#{name}) | {tally} |")
    yield "## At a glance"
    yield "\n".join(rows)


def _caption(name: str) -> str:
    """The experiment's docstring, read without running it."""
    return _text(ast.get_docstring(ast.parse(Path("experiments", f"{name}.py").read_bytes())) or "")


def _result(name: str, entries: Sequence[Entry], shown: dict[str, str]) -> Iterator[str]:
    """`shown` holds the result under which each figure first appeared, and is brought up to date."""
    statement, figures = entries[0]["statement"], _grouped(entries, lambda entry: entry["figure"])
    yield f'<a id="{name}"></a>\n\n### {_text(title(name))}'
    yield f"> {_text(statement)}"
    for path, members in figures.items():
        figure = Path(path)
        if len(figures) > 1:
            yield f"#### {figure.stem.replace('_', ' ').capitalize()}"
        for said, cases in _grouped(members, lambda entry: entry["statement"]).items():
            if said != statement:
                yield f"> {_text(said)}"
            rows = [
                f"| {_text(case['case'])} | {_verdict(case)} | {_text(case['evidence'])} |" for case in cases
            ]
            yield "\n".join(["| Case | Verdict | Evidence |", "|---|---|---|", *rows])
        command = f"Regenerate `{name}` with `{members[0]['command']}`."
        if (first := shown.setdefault(path, name)) == name:
            yield f"![{figure.stem.replace('_', ' ')}]({figure.name})"
            yield f"{_caption(figure.stem)} {command}".strip()
        else:
            yield f"[The figure]({figure.name}) is shown under [{_text(title(first))}](#{first}). {command}"


def page(entries: Sequence[Entry]) -> str:
    paragraphs, shown = [_INTRODUCTION.strip(), *_contents(entries)], dict[str, str]()
    for start, members in _grouped(entries, lambda entry: section(entry["id"])).items():
        paragraphs += [f"## {SECTIONS[start].short}", SECTIONS[start].preface]
        for name, cases in _grouped(members, lambda entry: entry["id"]).items():
            paragraphs += _result(name, cases, shown)
    return "\n\n".join(paragraphs) + "\n"
