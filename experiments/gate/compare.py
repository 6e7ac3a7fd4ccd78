"""Holding measurements against their references, and reporting the outcome as JUnit XML."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from scipy.stats import t as student

from experiments.gate.cases import Case, Measurement
from rates.files.atomic import write_text
from rates.files.records import read_record, write_record

BASELINE = Path(__file__).with_name("baseline.json")
# Bonferroni: up to 1,000 comparisons at this level give an overall false-alarm rate of at most 0.1%.
LEVEL, MOST_COMPARISONS = 1e-6, 1000
# The baseline has its own draws, and more of them, so it is independent of any run that is held against it.
BASELINE_SEED, BASELINE_EFFORT = 2**40, 3


@dataclass(frozen=True)
class Outcome:
    case: str
    name: str
    passed: bool
    message: str


def _compare(found: Measurement, stored: Sequence[float] | None) -> tuple[bool, str]:
    if found.exact is None and stored is None:
        return False, "there is no baseline for it; run `make baseline`"
    source = "baseline" if found.exact is None else "exact"
    expected, stderr = stored if found.exact is None and stored else (found.exact, 0.0)
    allowed = found.stderr
    if found.replicates:
        # The constant term is round-off, for samplers that do not vary between replicates.
        allowed = student.isf(LEVEL / 2, found.replicates - 1) * math.hypot(found.stderr, stderr) + 1e-6
    return abs(
        found.value - expected
    ) <= allowed, f"measured {found.value:.5g}, {source} {expected:.5g} ± {allowed:.2g}"


def check(case: Case, seed: int) -> list[Outcome]:
    baseline = read_record(BASELINE, "rates-baseline")["cases"].get(case.name, {})
    try:
        measurements = case.measure(seed)
    except Exception as error:
        return [Outcome(case.name, "runs", False, f"{type(error).__name__}: {error}")]
    return [
        Outcome(case.name, found.name, *_compare(found, baseline.get(found.name))) for found in measurements
    ]


def accept(cases: Sequence[Case]) -> None:
    """Exact values are never stored, so no baseline can excuse a departure from theory."""
    stored = {}
    for case in cases:
        found = case.measure(BASELINE_SEED, BASELINE_EFFORT)
        stored[case.name] = {
            m.name: [round(m.value, 7), round(m.stderr, 7)] for m in found if m.exact is None
        }
    write_record(
        BASELINE,
        "rates-baseline",
        {"cases": {name: values for name, values in stored.items() if values}},
        indent=1,
    )


def write_junit(path: Path, outcomes: Sequence[Outcome]) -> None:
    failures = sum(not outcome.passed for outcome in outcomes)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name="rates", tests=str(len(outcomes)), failures=str(failures)
    )
    for outcome in outcomes:
        element = ElementTree.SubElement(suite, "testcase", classname=outcome.case, name=outcome.name)
        if not outcome.passed:
            ElementTree.SubElement(element, "failure", message=outcome.message)
    write_text(path, ElementTree.tostring(root, "unicode", xml_declaration=False) + "\n")
