"""The two ways from a conversation to candidates."""

from brain_inject._messages import Query
from brain_inject._settings import Settings
from brain_inject.recall._conversation import Conversation
from brain_inject.recall._cues import Cue, cues_of
from brain_inject.recall._gate import Candidate, judge
from brain_inject.walker import Walker
from fragments_indexer import Filter

_POOL = 8


def drift(
    conversation: Conversation, walker: Walker, settings: Settings
) -> tuple[list[Cue], list[Candidate]]:
    """Search with the prompt and with each recent reply, and let the gate decide."""
    cues = cues_of(conversation.prompt, conversation.exchanges[-settings.replies :])
    within = Filter(walker.collections_in(settings.tiers))
    probes = walker.probe([cue.text for cue in cues], within, _POOL)
    passages = walker.passages(found for probe in probes for found in probe.found)
    return cues, judge(cues, probes, passages, settings)


def classic(
    conversation: Conversation, walker: Walker, settings: Settings
) -> tuple[list[Cue], list[Candidate]]:
    """Join the last replies into one semantic query, and take the top matches above the floor."""
    replies = [each.reply for each in conversation.exchanges if each.reply][-settings.replies :]
    if not replies or not walker.has_model:
        return [], []
    query = Query("\n\n".join(replies), limit=settings.top_k, mode="vector")
    probe, passages = walker.candidates(query, Filter(walker.collections_in(settings.tiers)))
    best: dict[tuple[str, str], Candidate] = {}
    for passage in sorted(passages, key=lambda each: -(probe.similarity(each) or 0)):
        similarity = probe.similarity(passage) or 0
        low, late = similarity < settings.min_similarity, len(best) >= settings.top_k
        barred_by = "floor" if low else "top_k" if late else None
        best.setdefault(
            (passage.collection, passage.path),
            Candidate(passage, similarity, similarity, barred_by),
        )
    return [Cue(query.text, 1)], list(best.values())


STRATEGIES = {"drift": drift, "classic": classic}
