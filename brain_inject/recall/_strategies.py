"""The two strategies that turn a conversation into scored candidates: `drift` and `classic`."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

import numpy as np

from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation
from brain_inject.protocol.search import Query
from brain_inject.recall._call_cues import cues_of_calls
from brain_inject.recall._cues import Cue, cues_of, weigh
from brain_inject.recall._evidence import measure
from brain_inject.recall._firing import fired_by
from brain_inject.recall._gate import Candidate, judge
from brain_inject.recall._pool import CandidatePool
from brain_inject.walker.addresses import address
from brain_inject.walker.probe import Probe
from brain_inject.walker.walker import Walker
from fragments_indexer import Filter, Passage

_HITS_PER_CUE, _HITS_PER_REPLY_CUE = 8, 2


@dataclass(frozen=True, slots=True)
class Strategy:
    """The first three stages of recall: cut cues, search with them, and judge what was found."""

    cues: Callable[[Conversation, Settings], list[Cue]]
    search: Callable[[Sequence[Cue], Walker, Settings, Set[str]], CandidatePool | None]
    """Its last argument is the muted fragments' addresses. It gives None if it finds nothing."""
    judge: Callable[[CandidatePool, Settings], list[Candidate]]


def drift_cues(conversation: Conversation, settings: Settings) -> list[Cue]:
    """Cut the latest tool calls, the prompt and each recent exchange into cues."""
    talk = cues_of(conversation.prompt, conversation.exchanges[-settings.replies :])
    if not conversation.calls:
        return talk
    actions = cues_of_calls(conversation.calls)
    return actions and [*actions, *(Cue(cue.text, cue.age + 1) for cue in talk)]


def drift_search(
    cues: Sequence[Cue], walker: Walker, settings: Settings, muted: Set[str] = frozenset()
) -> CandidatePool | None:
    """Look up each cue, and add the fragments whose triggers the cues fire."""
    within = Filter(walker.collections_in(settings.tiers))
    if not (cues and walker.chunks):
        return None
    walker.prefetch([cue.text for cue in cues if cue.is_prose])
    look_up = _look_up_actions if cues[0].from_call else _look_up_talk
    probes, found = look_up(cues, walker, within)
    table = walker.triggers
    fired = [
        each
        for each in fired_by(cues, probes, table)
        if each.match.file.collection in within.collections
    ]
    found += [each.match.file.chunks[0] for each in fired]
    passages, weights = _without_muted(walker.passages(found), muted), weigh(cues, probes)
    if not (passages and (weights.any() or fired)):
        return None
    collections = {each.collection for each in passages}
    return CandidatePool(
        cues=cues,
        probes=probes,
        weights=weights / (weights.max() or 1),
        passages=passages,
        profiles=[walker.profile(passage) for passage in passages],
        chunks=walker.chunks,
        triggers=[table.of(passage) for passage in passages],
        fired=fired,
        files_with_triggers=table.files_that_say_when,
        samples={name: sample for name in collections if (sample := walker.sample(name))},
    )


def _look_up_talk(
    cues: Sequence[Cue], walker: Walker, within: Filter
) -> tuple[list[Probe], list[int]]:
    """Give each cue's probe, and the passages that they and the replies as a whole find."""
    texts, first_reply = [cue.text for cue in cues], sum(cue.age == 0 for cue in cues)
    replies = walker.probe(texts[first_reply:], within, _HITS_PER_REPLY_CUE)
    blends = []
    if replies:
        weighted = zip(replies, weigh(cues[first_reply:], replies), strict=True)
        blends.append(walker.blend(dict(weighted), within, _HITS_PER_CUE))
    probes = walker.probe(texts[:first_reply], within, _HITS_PER_CUE) + replies
    return probes, walker.found(*blends, *probes)


def _look_up_actions(
    cues: Sequence[Cue], walker: Walker, within: Filter
) -> tuple[list[Probe], list[int]]:
    """Give each cue's probe, and what the calls find. The talk had its turn at the prompt."""
    probes = [
        # The same lookups as at the prompt, so that those of the talk are cached.
        walker.probe([cue.text], within, _HITS_PER_CUE if cue.age <= 1 else _HITS_PER_REPLY_CUE)[0]
        if cue.is_prose
        else walker.probe_words(cue.text, within, _HITS_PER_CUE)
        for cue in cues
    ]
    of_calls = (probe for cue, probe in zip(cues, probes, strict=True) if cue.from_call)
    return probes, walker.found(*of_calls)


def drift_judge(pool: CandidatePool, settings: Settings) -> list[Candidate]:
    """Measure the evidence for each passage, and let the gate decide."""
    return judge(pool, measure(pool), settings)


def classic_cues(conversation: Conversation, settings: Settings) -> list[Cue]:
    """Join the last replies into one cue."""
    replies = [each.reply for each in conversation.exchanges if each.reply][-settings.replies :]
    return [Cue("\n\n".join(replies), age=1)] if replies else []


def classic_search(
    cues: Sequence[Cue], walker: Walker, settings: Settings, muted: Set[str] = frozenset()
) -> CandidatePool | None:
    """Look the one cue up by meaning alone."""
    if not (cues and walker.has_model):
        return None
    query = Query(cues[0].text, limit=settings.top_k, mode="vector")
    probe, passages = walker.candidates(query, Filter(walker.collections_in(settings.tiers)))
    passages = _without_muted(passages, muted)
    return CandidatePool(cues, [probe], np.ones(1), passages, profiles=(), chunks=walker.chunks)


def classic_judge(pool: CandidatePool, settings: Settings) -> list[Candidate]:
    """Pass the nearest `top_k` fragments that reach the floor. There is no gate."""
    (probe,) = pool.probes
    best: dict[tuple[str, str], Candidate] = {}
    for passage in sorted(pool.passages, key=lambda each: -(probe.similarity(each) or 0)):
        similarity = probe.similarity(passage) or 0
        under_floor, past_top_k = similarity < settings.min_similarity, len(best) >= settings.top_k
        barred_by = "floor" if under_floor else "top_k" if past_top_k else None
        best.setdefault(
            (passage.collection, passage.path),
            Candidate(passage, score=similarity, similarity=similarity, barred_by=barred_by),
        )
    return list(best.values())


def _without_muted(passages: list[Passage], muted: Set[str]) -> list[Passage]:
    """Leave out muted fragments. One that still competed would go on silencing its rivals."""
    if not muted:
        return passages
    return [each for each in passages if address(each) not in muted]


STRATEGIES = {
    "drift": Strategy(drift_cues, drift_search, drift_judge),
    "classic": Strategy(classic_cues, classic_search, classic_judge),
}
