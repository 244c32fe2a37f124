"""The two ways from a conversation to candidates."""

from collections.abc import Sequence, Set

from brain_inject._agent import address_of
from brain_inject._messages import Query
from brain_inject._settings import Settings
from brain_inject.recall._conversation import Conversation
from brain_inject.recall._cues import Cue, cues_of, weigh
from brain_inject.recall._evidence import Scene, measure
from brain_inject.recall._gate import Candidate, judge
from brain_inject.walker import Walker
from fragments_indexer import Filter, Passage

_POOL, _POOL_OF_A_REPLY = 8, 2


def drift(
    conversation: Conversation, walker: Walker, settings: Settings, muted: Set[str] = frozenset()
) -> tuple[list[Cue], list[Candidate]]:
    """Search with the prompt and with each recent reply, and let the gate decide."""
    cues = cues_of(conversation.prompt, conversation.exchanges[-settings.replies :])
    scene = gather(cues, walker, Filter(walker.collections_in(settings.tiers)), muted)
    return cues, judge(scene, measure(scene), settings) if scene else []


def gather(
    cues: Sequence[Cue], walker: Walker, within: Filter, muted: Set[str] = frozenset()
) -> Scene | None:
    """Look up each cue, and the replies as a whole. Only the prompt's part cannot be primed."""
    if not (cues and walker.chunks):
        return None
    texts, first_reply = [cue.text for cue in cues], sum(cue.age == 0 for cue in cues)
    walker.expect(texts)
    replies = walker.probe(texts[first_reply:], within, _POOL_OF_A_REPLY)
    found: list[int] = []
    if replies:
        weighted = zip(replies, weigh(cues[first_reply:], replies), strict=True)
        found += walker.blend(dict(weighted), within, _POOL).found
    probes = walker.probe(texts[:first_reply], within, _POOL) + replies
    found += [passage for probe in probes for passage in probe.found]
    passages, weights = _unmuted(walker.passages(found), muted), weigh(cues, probes)
    if not (passages and weights.any()):
        return None
    profiles = [walker.profile(passage) for passage in passages]
    return Scene(cues, probes, weights / weights.max(), passages, profiles, walker.chunks)


def classic(
    conversation: Conversation, walker: Walker, settings: Settings, muted: Set[str] = frozenset()
) -> tuple[list[Cue], list[Candidate]]:
    """Join the last replies into one semantic query, and take the top matches above the floor."""
    replies = [each.reply for each in conversation.exchanges if each.reply][-settings.replies :]
    if not replies or not walker.has_model:
        return [], []
    query = Query("\n\n".join(replies), limit=settings.top_k, mode="vector")
    probe, passages = walker.candidates(query, Filter(walker.collections_in(settings.tiers)))
    best: dict[tuple[str, str], Candidate] = {}
    for passage in sorted(
        _unmuted(passages, muted), key=lambda each: -(probe.similarity(each) or 0)
    ):
        similarity = probe.similarity(passage) or 0
        low, late = similarity < settings.min_similarity, len(best) >= settings.top_k
        barred_by = "floor" if low else "top_k" if late else None
        best.setdefault(
            (passage.collection, passage.path),
            Candidate(passage, similarity, similarity, barred_by),
        )
    return [Cue(query.text, 1)], list(best.values())


def _unmuted(passages: list[Passage], muted: Set[str]) -> list[Passage]:
    """A muted fragment does not compete either, or it would go on silencing its rivals."""
    if not muted:
        return passages
    return [each for each in passages if address_of(each.collection, each.path) not in muted]


STRATEGIES = {"drift": drift, "classic": classic}
