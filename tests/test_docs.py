"""Every Python example in the README and the manual runs, and prints what the page says it prints."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"[-+]?\d+\.\d+(?:e[-+]?\d+)?")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        if shown:
            # The last digit shown can round differently on another processor.
            assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split()
            for found, stated in zip(NUMBER.findall(printed), NUMBER.findall(shown), strict=True):
                last_digit = 0 if "e" in stated else 10.0 ** -len(stated.partition(".")[2])
                assert float(found) == pytest.approx(float(stated), rel=0.01, abs=1.5 * last_digit)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "figures" / "README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
