"""Is recall too strict, too lax, or taken over by one fragment?"""

import shlex
from collections.abc import Iterator

import msgspec

from brain_inject._decisions import Decision, Span
from brain_inject._settings import Settings
from brain_inject._stats import Stats
from brain_inject.cli._doctor._finding import Finding, Patient, SkippedError
from brain_inject.cli._terminal import counted
from brain_inject.errors import UsageError

_USUAL = Settings()
_LIMITS = ("min_similarity", "turn_tokens", "context_tokens", "eagerness")
_LATEST_TURNS, _LEAST_TURNS = 50, 3
_HIGHEST_FLOOR = 0.7
"""Few prompts are this near to the very note that answers them."""


def threshold(patient: Patient) -> Iterator[Finding]:
    """Look for a setting that silences everything, and then for one that lets everything in."""
    settings = patient.settings
    if strict := _too_strict(patient):
        for name, evidence in strict.items():
            value = getattr(settings, name)
            yield Finding("problem", f"`{name}` is {value}, and {evidence}", _unset(patient, name))
    elif settings.strategy == "classic" and settings.min_similarity <= _USUAL.min_similarity:
        message = "`classic` has no gate, so at this floor something surfaces in nearly every turn"
        yield Finding("note", message, _unset(patient, "strategy"))
    elif settings.eagerness == "eager":
        message = "`eagerness` is eager, which lets doubtful matches through"
        yield Finding("note", message, _unset(patient, "eagerness"))
    else:
        cadence = f", once in {settings.every} turns" if (settings.every or 1) > 1 else ""
        floor = f"floor {settings.min_similarity:g}"
        yield Finding("ok", f"{settings.strategy}, {settings.eagerness}, {floor}{cadence}")


def repeats(patient: Patient) -> Iterator[Finding]:
    """Look in the log for fragments that win wherever the conversation goes."""
    if not set(patient.settings.tiers) <= patient.examination.tiers.keys():
        raise SkippedError("content")
    try:
        stats = patient.client.call("insight.stats", None, Stats)
    except UsageError:
        raise SkippedError("back ends") from None
    for each in stats.everywhere:
        name = shlex.quote(each.address)
        yield Finding(
            "problem",
            f"{each.address} has surfaced in {each.conversations} of the latest conversations",
            f"`brain-inject feedback mute {name}` stops that, and `brain-inject tidy` shows whether"
            f" to split it; if it belongs there, run `brain-inject feedback useful {name}`",
        )
    if not stats.everywhere:
        yield Finding("ok", f"no fragment wins everywhere in {counted(stats.turns, 'logged turn')}")


def _too_strict(patient: Patient) -> dict[str, str]:
    """Give the evidence against each setting that is to blame."""
    settings = patient.settings
    changed = [name for name in _LIMITS if getattr(settings, name) != getattr(_USUAL, name)]
    if changed and set(settings.tiers) <= patient.examination.tiers.keys():
        if not _any_surfaces(patient, []) and _any_surfaces(patient, changed):
            blamed = [n for n in changed if not _any_surfaces(patient, list({*changed} - {n}))]
            evidence = "not even a prompt that quotes a fragment makes it surface"
            return dict.fromkeys(blamed or changed, evidence)
        if "min_similarity" in changed and (lost := _lost_to_the_floor(patient)):
            return {"min_similarity": f"it alone has silenced {lost} of the latest turns"}
    if settings.min_similarity > _HIGHEST_FLOOR:
        return {"min_similarity": "few real matches are that close"}
    return {}


def _any_surfaces(patient: Patient, reset: list[str]) -> bool:
    """Try the samples as prompts, with some settings put back to their defaults."""
    usual = {name: getattr(_USUAL, name) for name in reset}
    settings = msgspec.structs.replace(patient.settings, every=1, **usual)
    for sample in patient.examination.samples:
        talk = {"prompt": sample, "exchanges": [{"prompt": "", "reply": sample}]}
        decision, _ = patient.client.call(
            "insight.rehearse", (talk, settings), tuple[Decision, dict[str, int]]
        )
        if decision.shown:
            return True
    return False


def _lost_to_the_floor(patient: Patient) -> int:
    """Count the turns that only the present floor kept silent, if it lets hardly any through."""
    floor = patient.settings.min_similarity
    try:
        logged = patient.client.call("log.read", Span(_LATEST_TURNS), list[Decision])
    except UsageError:
        return 0
    turns = [each for each in logged if each.floor == floor and each.candidates]
    lost = sum(
        best.outcome == "floor"
        and best.score >= (each.gate or 1)
        and (best.similarity or 0) >= _USUAL.min_similarity
        for each in turns
        for best in each.candidates[:1]
    )
    return lost if lost >= max(_LEAST_TURNS, 2 * sum(bool(each.shown) for each in turns)) else 0


def _unset(patient: Patient, name: str) -> str:
    file = patient.file_that_sets(name)
    return f"take `{name}` out of {file} (the default is {getattr(_USUAL, name)})"
