"""Fit the gate's models of an answer, and score it on written cases that they have not seen.

python -m benchmarks.gate DATA [--work FOLDER] [--write] [--plot FILE] [--model FOLDER]
"""

import argparse
import json
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks._banks import KeepingEmbedder
from benchmarks._figures import Outcome, figures, table
from benchmarks._fitting import fit
from benchmarks._situations import BASELINE_FLOORS, Situation, in_banks, situations
from brain_inject.bank.settings import Settings
from brain_inject.recall._gate import CUT_OFFS, Candidate, judge
from brain_inject.recall._models import WEIGHTS, WEIGHTS_FILE, Weights
from fragments_indexer import DEFAULT_MODEL

FOLDS = 5
MAIN = ("reference, full", "reference, small")
_LABEL_OFFSETS = {"quiet": (-8, -10), "balanced": (22, 16), "eager": (-6, -14)}


def fold_of(situation: Situation) -> int:
    """Keep all the plays of one case together."""
    return zlib.crc32(situation.case.id.encode()) % FOLDS


def fit_both(played: Sequence[Situation], without: str = "") -> Weights:
    """Fit `meaning` and `words` on the features that `gate.json` names for them."""
    played = [each for each in played if not each.group.startswith("40 turns")]
    return dict(WEIGHTS) | {
        model: fit(played, [name for name in WEIGHTS[model] if name not in ("bias", without)])
        for model in ("meaning", "words")
    }


def fit_folds(played: Sequence[Situation], without: str = "") -> list[Weights]:
    """Give, for each fold, the weights fitted on the others."""
    return [fit_both([s for s in played if fold_of(s) != k], without) for k in range(FOLDS)]


def judged(situation: Situation, folds: Sequence[Weights], level: str) -> list[Candidate]:
    """Run the product's gate with weights that have not seen the case."""
    if situation.pool is None:
        return []
    weights = folds[fold_of(situation)]
    return judge(situation.pool, situation.evidence, Settings(eagerness=level), weights)


def outcomes(
    played: Sequence[Situation],
    folds: Sequence[Weights],
    groups: Sequence[str],
    level: str = "balanced",
) -> list[Outcome]:
    """Say what surfaces in some groups of situations."""
    return [
        (s, set([c.passage.path for c in judged(s, folds, level) if not c.barred_by][:3]))
        for s in played
        if s.group in groups
    ]


def baseline(played: Sequence[Situation], name: str, group: str, floor: float) -> list[Outcome]:
    """Say what a simpler strategy shows."""
    return [
        (s, {path for path, score in s.baselines[name] if score >= floor})
        for s in played
        if s.group == group
    ]


def plot(played: Sequence[Situation], folds: Sequence[Weights], file: Path) -> None:
    """Draw hit against quiet as each strategy's threshold moves."""
    from matplotlib.figure import Figure

    full = [(s, judged(s, folds, "eager")) for s in played if s.group == MAIN[0] and s.last]

    def drift(cut: float) -> list[Outcome]:
        return [(s, {c.passage.path for c in found[:3] if c.score >= cut}) for s, found in full]

    def point(shown: list[Outcome]) -> tuple[float, float]:
        found = figures(shown)
        return found["quiet"][0], found["hit"][0]

    curves: dict[str, Callable[[float], list[Outcome]]] = {"drift": drift} | {
        name: lambda cut, name=name: baseline(played, name, MAIN[0], cut)
        for name in BASELINE_FLOORS
    }
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        cuts = np.geomspace(1e-4, 1, 60) if name == "drift" else np.linspace(0, 0.8, 60)
        axes.plot(*zip(*(point(curve(cut)) for cut in cuts), strict=True), label=name)
    for level, cut in CUT_OFFS.items():
        axes.plot(*(at := point(drift(cut))), "o", color="C0")
        axes.annotate(level, at, _LABEL_OFFSETS[level], textcoords="offset points", ha="right")
    axes.set(xlabel="quiet", ylabel="hit", xlim=(0, 1.05), ylim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower left")
    figure.savefig(file, dpi=110)


def report(data: Path, work: Path, *, write: bool = False, picture: Path | None = None) -> None:
    """Print every figure of the gate."""
    embedder = KeepingEmbedder(DEFAULT_MODEL, work)
    played = list(situations(data, embedder))
    if write:
        WEIGHTS_FILE.write_text(json.dumps(fit_both(played), indent=2) + "\n")
    folds = fit_folds(played)
    for group in MAIN:
        ours = {f"drift, {level}": outcomes(played, folds, [group], level) for level in CUT_OFFS}
        simpler = {name: baseline(played, name, group, at) for name, at in BASELINE_FLOORS.items()}
        print(table(group, ours | simpler), flush=True)
    others = sorted({each.group for each in played}.difference(MAIN))
    print(table("other cases", {group: outcomes(played, folds, [group]) for group in others}))
    if picture:
        plot(played, folds, picture)

    both = ["reference, full", "notes, full"]
    ablation = {
        name: outcomes(played, fit_folds(played, name), both)
        for name in WEIGHTS["meaning"]
        if name != "bias"
    }
    print(table("without", {"nothing": outcomes(played, folds, both)} | ablation), flush=True)

    embedder.ready = False
    played = [s for size in ("full", "small") for s in in_banks(data, embedder, "reference", size)]
    print(table("keywords only", {group: outcomes(played, folds, [group]) for group in MAIN}))


def report_on_model(data: Path, work: Path, model: str) -> None:
    """Score the shipped weights with another embedding model, on the small banks."""
    played = list(in_banks(data, KeepingEmbedder(model, work), "reference", "small"))
    print(table(model, {MAIN[1]: outcomes(played, [WEIGHTS] * FOLDS, MAIN[1:])}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--write", action="store_true", help="save the weights in the package")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--model", help="another model: its name, or its folder")
    asked = parser.parse_args()
    if asked.model:
        report_on_model(asked.data, asked.work, asked.model)
    else:
        report(asked.data, asked.work, write=asked.write, picture=asked.plot)
