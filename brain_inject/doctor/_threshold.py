"""Checks that recall is not too strict, too lax, or dominated by one fragment."""

import shlex
from collections.abc import Iterator

import msgspec

from brain_inject.bank.settings import Settings
from brain_inject.doctor._context import CheckContext, SkippedError
from brain_inject.doctor.findings import Finding
from brain_inject.errors import UsageError
from brain_inject.history.recall_log import LogQuery
from brain_inject.protocol import operations
from brain_inject.protocol.conversation import Conversation, Exchange, Rehearsal
from brain_inject.text.printing import counted

_DEFAULTS = Settings()
_LIMITS = ("min_similarity", "turn_tokens", "context_tokens", "eagerness")
_RECENT_TURNS, _MIN_SILENCED_TURNS = 50, 3
_MAX_FLOOR = 0.7
"""Few prompts are this near to the very note that answers them."""


def threshold(context: CheckContext) -> Iterator[Finding]:
    """Look for a setting that silences everything, and then for one that lets everything in."""
    settings = context.settings
    if strict := _too_strict_settings(context):
        for name, evidence in strict.items():
            message = f"`{name}` is {getattr(settings, name)}, and {evidence}"
            yield Finding("problem", message, _reset_hint(context, name))
    elif settings.strategy == "classic" and settings.min_similarity <= _DEFAULTS.min_similarity:
        message = "`classic` has no gate, so at this floor something surfaces in nearly every turn"
        yield Finding("note", message, _reset_hint(context, "strategy"))
    elif settings.eagerness == "eager":
        message = "`eagerness` is eager, which lets doubtful matches through"
        yield Finding("note", message, _reset_hint(context, "eagerness"))
    else:
        cadence = f", once in {settings.every} turns" if (settings.every or 1) > 1 else ""
        floor = f"floor {settings.min_similarity:g}"
        yield Finding("ok", f"{settings.strategy}, {settings.eagerness}, {floor}{cadence}")


def repeats(context: CheckContext) -> Iterator[Finding]:
    """Look in the log for fragments that win wherever the conversation goes."""
    if not context.tiers_exist:
        raise SkippedError("content")
    try:
        stats = context.client.call(operations.STATS, None)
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


def _too_strict_settings(context: CheckContext) -> dict[str, str]:
    """Map each setting that silences recall to the evidence against it."""
    settings = context.settings
    changed = [name for name in _LIMITS if getattr(settings, name) != getattr(_DEFAULTS, name)]
    if changed and context.tiers_exist:
        if not _any_surfaces(context, []) and _any_surfaces(context, changed):
            blamed = [n for n in changed if not _any_surfaces(context, list({*changed} - {n}))]
            evidence = "not even a prompt that quotes a fragment makes it surface"
            return dict.fromkeys(blamed or changed, evidence)
        if "min_similarity" in changed and (silenced := _turns_silenced_by_floor(context)):
            return {"min_similarity": f"it alone has silenced {silenced} of the latest turns"}
    if settings.min_similarity > _MAX_FLOOR:
        return {"min_similarity": "few real matches are that close"}
    return {}


def _any_surfaces(context: CheckContext, reset: list[str]) -> bool:
    """Try the samples as prompts, with some settings put back to their defaults."""
    defaults = {name: getattr(_DEFAULTS, name) for name in reset}
    settings = msgspec.structs.replace(context.settings, every=1, **defaults)
    for sample in context.index_report.samples:
        conversation = Conversation(sample, (Exchange(prompt="", reply=sample),))
        decision, _ = context.client.call(operations.REHEARSE, Rehearsal(conversation, settings))
        if decision.shown:
            return True
    return False


def _turns_silenced_by_floor(context: CheckContext) -> int:
    """Count the turns that only the present floor kept silent, if it lets hardly any through."""
    floor = context.settings.min_similarity
    try:
        logged = context.client.call(operations.READ_LOG, LogQuery(limit=_RECENT_TURNS))
    except UsageError:
        return 0
    turns = [each for each in logged if each.floor == floor and each.candidates]
    turns = [each for each in turns if each.moment == "prompt"]
    silenced = sum(
        best.outcome == "floor"
        and best.score >= (each.gate or 1)
        and (best.similarity or 0) >= _DEFAULTS.min_similarity
        for each in turns
        for best in each.candidates[:1]
    )
    spoke = sum(bool(each.shown) for each in turns)
    return silenced if silenced >= max(_MIN_SILENCED_TURNS, 2 * spoke) else 0


def _reset_hint(context: CheckContext, name: str) -> str:
    file = context.file_that_sets(name)
    return f"take `{name}` out of {file} (the default is {getattr(_DEFAULTS, name)})"
