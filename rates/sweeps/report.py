"""A sweep in words and a table, for a terminal or a notebook."""

import html
import textwrap

import numpy as np
from tabulate import tabulate

from rates.stats import RateFit
from rates.sweeps.result import HIGHEST_SAMPLED_P, SweepResult


def _heading(result: SweepResult) -> list[str]:
    settings, widths = result.settings, result.widths
    relation = "its F₁ norm" if result.minimal else "an upper bound on its F₁ norm"
    return [
        f"target   {settings['target']}; ‖a‖ = {result.mass:.6g}, {relation}",
        f"inputs   {settings['inputs']}, {settings['points']} points; norm {settings['norm']}",
        f"sampler  {settings['sampler']}; {result.replicates} replicates of {len(widths)} widths from "
        f"{widths.min()} to {widths.max()}; seed {settings['seed']}, {settings['dtype']}",
    ]


def _table(result: SweepResult, style: str) -> str:
    widest, rows = result.widths.argmax(), []
    for k, (p, fit) in enumerate(zip(result.p, result.fits, strict=True)):
        row = {"p": f"{p:g}", "slope": "–", "95% interval": "–"}
        if isinstance(fit, RateFit):
            row |= {"slope": f"{fit.slope:.4f}", "95% interval": f"{fit.low:.4f} to {fit.high:.4f}"}
        row["constant"] = f"{result.constants[widest, k]:.4g}" + "*" * bool(p > HIGHEST_SAMPLED_P)
        sharp = result.sharp_constants[widest, k]
        row["sampler's bound"] = "–" if np.isnan(sharp) else f"{sharp:.4g}"
        row["paper's bound"] = "–"
        if result.paper_constant and p < np.inf:
            share = np.mean(result.normalised[:, :, k] <= result.paper_constant, axis=0).min()
            row["paper's bound"] = f"{result.paper_constant:.4g}, met by {np.floor(100 * share):.0f}%"
        rows.append(row)
    return tabulate(rows, "keys", style, disable_numparse=True)


def _mean_square(result: SweepResult) -> str | None:
    if (check := result.mean_square) is None:
        return None
    kind = "exact" if result.expectation_is_exact else "estimated"
    ratio = f"Mean square / {kind} expectation = {check.ratio:.4f}"
    if np.isnan(check.stderr):
        return f"{ratio}; a standard error needs replicates that differ."
    # Squares are skewed to the right, so chance seldom gives a large score of this sign.
    wrong = " Check that the law's `mean` and `variance` match its draws." * (
        check.z > 6 and result.replicates >= 16
    )
    return f"{ratio} ± {check.stderr:.4f}, {check.z:+.2f} standard errors from 1.{wrong}"


def _notes(result: SweepResult) -> list[str]:
    if result.exact:
        return [
            "Every network equals the target on these inputs: the error is exactly 0, and there is no slope."
        ]
    notes = [
        _mean_square(result),
        f"Constants are √n · error / (‖a‖ · m_p^(1/p)) at n = {result.widths.max()}.",
    ]
    if (result.p > HIGHEST_SAMPLED_P).any():
        notes.append(f"* Sampled: above p = {HIGHEST_SAMPLED_P}, sampling underestimates the true moment.")
    norms = result.weight_norms.mean(axis=0)[result.widths.argmax()] / result.mass
    if abs(norms - 1) > 1e-6:
        notes.append(f"The widest networks have Σ|α| = {norms:.4g} ‖a‖ on average.")
    if result.floor is not None:
        notes.append(
            f"f is a wide sample, not exact. That puts a floor of {result.floor.max():.3g} under the errors."
        )
    if result.tail:
        notes.append(
            f"d* leaves out coordinates of weight below round-off, which add at most {result.tail:.3g}."
        )
    for p, fit in zip(result.p, result.fits, strict=True):
        if not isinstance(fit, RateFit):
            notes.append(f"No slope: {fit}.")
        elif fit.excluded:
            left_out = ", ".join(f"{n} ({reason})" for n, reason in fit.excluded.items())
            notes.append(f"The fit for p = {p:g} leaves out n = {left_out}.")
    return [note for note in dict.fromkeys(notes) if note]


def as_text(result: SweepResult) -> str:
    notes = [textwrap.fill(note, 110) for note in _notes(result)]
    return "\n".join([*_heading(result), "", _table(result, "simple"), "", *notes])


def as_html(result: SweepResult) -> str:
    heading, notes = ("<br>".join(map(html.escape, lines)) for lines in (_heading(result), _notes(result)))
    return f"<p>{heading}</p>{_table(result, 'html')}<p>{notes}</p>"
