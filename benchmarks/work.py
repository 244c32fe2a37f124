"""Fit the gate on real work, and score each project with weights fitted on the others.

python -m benchmarks.work DATA [--work FOLDER] [--write | --model MODEL]
"""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks._banks import KeepingEmbedder
from benchmarks._real_work import Place, Project, figures, projects
from benchmarks._situations import BASELINE_FLOORS, Situation, nearest_to_prompt, situations
from benchmarks._work_fitting import Moment, fit_project, fit_work
from brain_inject.bank.settings import Settings
from brain_inject.recall._evidence import measure
from brain_inject.recall._gate import CUT_OFFS, judge
from brain_inject.recall._models import WEIGHTS, WEIGHTS_FILE, Weights, answer_and_need
from brain_inject.recall._strategies import drift_cues, drift_search
from fragments_indexer import DEFAULT_MODEL

NOISE = {False: 8.3, True: 9.4}
"""The noise for which the bias is set, without triggers and with them. Projects that the fit has
not seen make more, and these keep theirs within 10."""
VARIANTS = {"notes as they are": False, "with triggers": True}
_NEVER = -100
_SEARCH_STEPS = 12

Shown = list[tuple[Place, str]]


def measured(real: Sequence[Project], embedder: KeepingEmbedder) -> Iterator[Moment]:
    """Search and measure at every moment, without triggers and with them."""
    settings = Settings()
    for project in real:
        for with_triggers in VARIANTS.values():
            for place, talk, walker in project.moments(embedder, with_triggers=with_triggers):
                if pool := drift_search(drift_cues(talk, settings), walker, settings):
                    yield Moment(place, with_triggers, pool, measure(pool))


def shown(moments: Sequence[Moment], weights: Weights, level: str = "balanced") -> Shown:
    """Run the product's gate. Tokens are not counted."""
    settings, found = Settings(eagerness=level), {}
    for moment in moments:
        at, candidates = moment.place, judge(moment.pool, moment.evidence, settings, weights)
        keys = [(at.project, at.session, c.passage.path) for c in candidates if not c.barred_by]
        found |= dict.fromkeys([key for key in keys if key not in found][: settings.top_k], at)
    return [(at, path) for (*_, path), at in found.items()]


def prompt_only(real: Sequence[Project], embedder: KeepingEmbedder) -> Shown:
    """Show what the usual recipe would: the three notes nearest to each prompt, above a floor."""
    return [
        (place, path)
        for project in real
        for place, talk, walker in project.moments(embedder, with_triggers=False)
        if not place.call
        for path, similarity in nearest_to_prompt(talk, walker)
        if similarity >= BASELINE_FLOORS["prompt only"]
    ]


def fitted(
    real: Sequence[Project], moments: Sequence[Moment], written: Sequence[Situation]
) -> Weights:
    """Fit on some projects the features that `gate.json` names."""
    own = [each for each in moments if each.place.project in {project.name for project in real}]
    project, work = ([n for n in WEIGHTS[model] if n != "bias"] for model in ("project", "work"))
    weights = dict(WEIGHTS) | {"project": fit_project(own, written, project)}
    weights["work"] = fit_work(own, real, weights, work)
    plain, triggered = (
        _bias(real, _variant(own, with_triggers=each), weights) for each in VARIANTS.values()
    )
    # In the second run every note has triggers, so that their weight can set its noise apart.
    has_triggers = round(weights["work"]["has_triggers"] + triggered - plain, 3)
    weights["work"] |= {"has_triggers": has_triggers, "bias": round(plain, 3)}
    return weights


def _bias(real: Sequence[Project], moments: Sequence[Moment], weights: Weights) -> float:
    """Find the highest bias of the `work` model at which the noise stays within `NOISE`."""
    anyway, fitted_bias = shown(moments, _with_bias(weights, _NEVER)), weights["work"]["bias"]
    places = [(each.place, passage.path) for each in moments for passage in each.pool.passages]
    needs = np.concatenate([answer_and_need(each.evidence, weights)[1] for each in moments])
    to_pass = np.log(CUT_OFFS["balanced"] / (1 - CUT_OFFS["balanced"]))
    low, high, allowed = -10.0, 0.0, NOISE[moments[0].with_triggers]
    for _ in range(_SEARCH_STEPS):
        middle = (low + high) / 2
        passed = anyway + [places[at] for at in np.flatnonzero(needs + middle >= to_pass)]
        passed.sort(key=lambda pair: (pair[0].turn, pair[0].call))
        low, high = (middle, high) if figures(real, passed)["noise"] <= allowed else (low, middle)
    return fitted_bias + low


def _with_bias(weights: Weights, bias: float) -> Weights:
    return dict(weights) | {"work": dict(weights["work"]) | {"bias": bias}}


def _variant(moments: Sequence[Moment], *, with_triggers: bool) -> list[Moment]:
    return [each for each in moments if each.with_triggers == with_triggers]


def _table(title: str, rows: Mapping[str, Mapping[str, float]]) -> str:
    lines = [f"| {title} | caught | on time | precision | noise |", "|---|---|---|---|---|"]
    cells = "{:.3f} | {:.3f} | {:.3f} | {:.1f}"
    lines += [f"| {name} | {cells.format(*row.values())} |" for name, row in rows.items()]
    return "\n".join(lines) + "\n"


def report(data: Path, work: Path, *, write: bool = False) -> None:
    """Print the figures for unseen projects, and those of the weights that are shipped."""
    embedder, real = KeepingEmbedder(DEFAULT_MODEL, work), projects(data)
    moments, written = list(measured(real, embedder)), list(situations(data, embedder))
    shipped = fitted(real, moments, written) if write else WEIGHTS
    if write:
        WEIGHTS_FILE.write_text(json.dumps(shipped, indent=2) + "\n")
    unseen = {p.name: fitted([o for o in real if o is not p], moments, written) for p in real}
    for title, with_triggers in VARIANTS.items():
        played, rows, everything = _variant(moments, with_triggers=with_triggers), {}, []
        for project in real:
            own = [each for each in played if each.place.project == project.name]
            everything += (found := shown(own, unseen[project.name]))
            rows[f"{project.name}, unseen"] = figures([project], found)
        rows["all, each unseen"] = figures(real, everything)
        for level in CUT_OFFS:
            rows[f"all, as shipped, {level}"] = figures(real, shown(played, shipped, level))
        if not with_triggers:
            rows["all, prompt only"] = figures(real, prompt_only(real, embedder))
        print(_table(title, rows), flush=True)


def report_on_model(data: Path, work: Path, model: str) -> None:
    """Score the shipped weights with another embedding model."""
    real = projects(data)
    moments = list(measured(real, KeepingEmbedder(model, work)))
    played = {title: _variant(moments, with_triggers=each) for title, each in VARIANTS.items()}
    print(
        _table(model, {title: figures(real, shown(own, WEIGHTS)) for title, own in played.items()})
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--write", action="store_true", help="save the weights in the package")
    parser.add_argument("--model", help="another model: its name, or its folder")
    asked = parser.parse_args()
    if asked.model:
        report_on_model(asked.data, asked.work, asked.model)
    else:
        report(asked.data, asked.work, write=asked.write)
