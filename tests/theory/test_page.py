"""The page of results."""

import re

from experiments.suite.page import page
from experiments.suite.titles import position


def entry(name, figure, verdict="holds"):
    source = {"figure": f"figures/{figure}.svg", "command": f"make ONLY={figure}"}
    return {
        "id": name,
        "statement": "d* ≤ 1",
        "case": "|y|\n<b>",
        "verdict": verdict,
        "evidence": "so",
    } | source


def test_results_come_in_the_order_of_the_papers():
    names = [
        "banach-3.2",
        "banach-3.14",
        "beyond-sharp-constants",
        "beyond-a",
        "banach-4.2",
        "rkbs-3.5",
        "mine",
    ]
    assert sorted(names[3:] + names[2::-1], key=position) == names


def test_each_result_has_its_link_verdicts_figure_and_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments" / "waves.py").write_text('"""Two\nwaves."""\nraise SystemExit')
    text = page([entry("banach-3.14", "waves"), entry("banach-3.17", "waves", "counterexample")])
    assert (
        set(re.findall(r"\]\(#(.*?)\)", text))
        == set(re.findall('id="(.*?)"', text))
        == {"banach-3.14", "banach-3.17"}
    )
    assert "| 1 **`counterexample`** |" in text and r"| \|y\| \<b> | `holds` | so |" in text
    assert text.count("](waves.svg)") == text.count("`make ONLY=waves`") == 2
    assert text.count("![") == text.count("Two waves.") == 1
