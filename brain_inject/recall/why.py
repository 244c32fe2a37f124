"""Explain why a fragment did or did not surface in a turn."""

import datetime as dt
from collections.abc import Callable, Sequence
from functools import partial

from brain_inject.bank.agent import address_of
from brain_inject.bank.settings import Settings
from brain_inject.history.decisions import SILENCES, RecallDecision
from brain_inject.protocol.conversation import Conversation
from brain_inject.protocol.why import Explanation
from brain_inject.recall.packages import of_other_packages
from brain_inject.recall.pipeline import Sources
from brain_inject.walker.addresses import address
from brain_inject.walker.library import Library
from brain_inject.walker.walker import Walker
from fragments_indexer import Filter, Outline


def explain(
    name: str,
    moments: Sequence[RecallDecision],
    library: Library,
    sources: Sources,
    settings: Callable[[], Settings],
) -> Explanation:
    """Say why the fragment of this name did or did not surface at some logged moments.

    `settings` is called only if the log does not tell, so this works while they are broken.
    """
    found = library.find(name)
    wanted = address(found) if found else name
    decision = max(moments, key=partial(_how_near_it_came, wanted))
    answer = partial(
        Explanation,
        address=wanted,
        turn=decision.id,
        prompt=decision.occasion,
        audience=library.walker.audience_of(found) if found else None,
    )
    for each in decision.candidates:
        is_still_muted = each.outcome == "muted" and wanted in sources.feedback.muted
        if each.address == wanted and not is_still_muted:  # of which `_obstacle` says more
            return answer(
                outcome="late" if decision.outcome == "late" else each.outcome,
                reason=decision.reason(each),
                score=each.score,
                similarity=each.similarity,
            )
    if found and found.chunks:
        if obstacle := _obstacle(found, decision, library, sources, settings()):
            return answer(outcome=obstacle[0], reason=obstacle[1])
        similarity = _similarity(found, decision, library.walker)
        reason = _why_not_found(decision, similarity)
        return answer(outcome="not found", reason=reason, similarity=similarity)
    for collection, path, cause in library.index.census().problems:
        if (left_out := address_of(collection, path)) in (wanted, f"{wanted}.md"):
            reason = f"it is left out of the index: {cause}"
            return answer(address=left_out, outcome="not indexed", reason=reason)
    if found:
        return answer(outcome="not indexed", reason="it holds no text")
    raise library.not_found_error(name)


def _how_near_it_came(wanted: str, decision: RecallDecision) -> tuple[bool, float]:
    scores = [each.score for each in decision.candidates if each.address == wanted]
    return wanted in decision.shown, max(scores, default=-1)


def _obstacle(
    fragment: Outline,
    decision: RecallDecision,
    library: Library,
    sources: Sources,
    settings: Settings,
) -> tuple[str, str] | None:
    """Give the outcome and the reason, if something kept a fragment from competing at all."""
    changed = dt.datetime.fromtimestamp(library.file_of(fragment).stat().st_mtime, dt.UTC)
    if fragment.collection not in library.walker.collections_in(settings.tiers):
        return "tier", f"recall does not search the collection {fragment.collection} (`tiers`)"
    if address(fragment) in sources.feedback.muted:
        return "muted", "it is muted; `brain-inject feedback clear` ends that"
    if decision.outcome == "cadence":
        return "cadence", SILENCES["cadence"].format(every=decision.every)
    moment = Conversation(" ".join((decision.prompt, *decision.calls)), folder=decision.folder)
    if address(fragment) in of_other_packages(moment, library.walker.triggers, sources.root):
        return (
            "package",
            f"the agent was in {decision.folder}, and its `paths` are another package's",
        )
    if changed > decision.time:
        return "newer", "it was no candidate, and its file has been written since that turn"
    return None


def _similarity(fragment: Outline, decision: RecallDecision, walker: Walker) -> float | None:
    probes = walker.probe([cue.text for cue in decision.cues], Filter(), 1)
    passages = walker.passages(fragment.chunks)
    known = [s for probe in probes for p in passages if (s := probe.similarity(p)) is not None]
    return round(max(known), 4) if known else None


def _why_not_found(decision: RecallDecision, similarity: float | None) -> str:
    if not decision.cues:
        return "that turn held nothing to search with"
    if similarity is None:
        return "only words could be compared, and it shares too few with the cues"
    if similarity < decision.floor:
        return f"it was no candidate, and its similarity is under the floor of {decision.floor:g}"
    return f"it was no candidate: {len(decision.candidates)} other fragments matched better"
