"""Synthesis for text neurons. The model edits single passages, so each keeps its own sources."""

from collections.abc import Sequence
from dataclasses import replace

from brain_inject.synthesis._config import Learning, NeuronConfig
from brain_inject.synthesis._draft import RevisionDraft
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._llm import LLMClient, build_request, schema_of
from brain_inject.synthesis._outputs import PassageEdit, PassageEdits
from brain_inject.synthesis._prompts import estimate_tokens, item_for_prompt
from brain_inject.synthesis._records import Item, unique

SUMMARY_TOKENS = 500
DECAY_FROM = 0.8  # decay compresses above this share of max_tokens
DECAY_KEEPS = 0.4  # the newest passages, up to this share of max_tokens, are not compressed
COMPRESSED = "compressed"
SLOT = "learning.understand"


async def revise_text(
    llm: LLMClient, config: NeuronConfig, settings: Learning, draft: RevisionDraft
) -> None:
    """Apply the draft's observations or directive to its passages, then compress if needed."""
    request = build_request(
        "understand_text",
        SLOT,
        settings.understand.model or settings.model,
        f"{config.instructions}\n\n{config.understand_prompt}",
        passages=[item_for_prompt(item) for item in draft.items.values()],
        **draft.prompt_data(),
    )
    schema = schema_of(PassageEdits)
    if draft.observations and not settings.skip_observation:
        # A small model repeats edits for ever. Each passage needs one at most, and each finding
        # one of its own and one for a pattern. Raw items and directives can call for any number.
        schema["properties"]["edits"]["maxItems"] = len(draft.items) + 2 * len(draft.observations)
    answer = await llm.structured(replace(request, schema=schema), PassageEdits)
    for edit in answer.edits:
        _apply_edit(edit, draft)
    draft.reasoning, draft.significance = answer.reasoning, answer.significance
    draft.summary = answer.summary or draft.summary
    await _compress_if_needed(llm, config, settings, draft)


def _apply_edit(edit: PassageEdit, draft: RevisionDraft) -> None:
    text = edit.text.strip()
    passage = None if edit.relation == "new" else draft.items.get(edit.passage_id)
    passage = passage or next((p for p in draft.items.values() if p.data["text"] == text), None)
    if edit.relation == "retracts":
        draft.items.pop(edit.passage_id, None)
    elif passage is None:
        if text:
            draft.add({"text": text}, edit.observations)
    elif edit.relation == "confirms" or not text:
        draft.touch(passage, passage.data, edit.observations)
    else:
        signal = "contradicted" if edit.relation == "contradicts" else ""
        draft.touch(passage, {"text": text}, edit.observations, signal)


def _total_tokens(passages: Sequence[Item]) -> int:
    return sum(estimate_tokens(passage.data["text"]) for passage in passages)


async def _compress_if_needed(
    llm: LLMClient, config: NeuronConfig, settings: Learning, draft: RevisionDraft
) -> None:
    strategy, limit = settings.governance.strategy, settings.governance.max_tokens
    decay = strategy == "decay"
    old = sorted(draft.items.values(), key=lambda p: (COMPRESSED not in p.signals, p.last_updated))
    if strategy == "continuous" or _total_tokens(old) <= (limit * DECAY_FROM if decay else limit):
        return
    keep_tokens = limit * DECAY_KEEPS if decay else 0
    while (keep_tokens := keep_tokens - _total_tokens(old[-1:])) >= 0:
        old.pop()
    request = build_request(
        "compress",
        SLOT,
        settings.understand.model or settings.model,
        config.instructions,
        passages=[item_for_prompt(passage) for passage in old],
        target_tokens=max(1, limit // 5 if decay else min(SUMMARY_TOKENS, limit // 2)),
    )
    summary = Item(
        id=new_id(),
        data={"text": await llm.text(request)},
        sources=unique(source for passage in old for source in passage.sources),
        first_seen=min(passage.first_seen for passage in old),
        last_updated=max(passage.last_updated for passage in old),
        signals=(COMPRESSED,),
    )
    for passage in old:
        del draft.items[passage.id]
    draft.items[summary.id] = summary


def render_text(passages: Sequence[Item], settings: Learning) -> str:
    """The passages as one text. Under decay it has a section for each age."""
    if settings.governance.strategy != "decay":
        return "\n\n".join(passage.data["text"] for passage in passages)
    latest = max((passage.last_updated for passage in passages), default=None)
    current, recent, history = [], [], []
    for passage in passages:
        if COMPRESSED in passage.signals:
            history.append(passage.data["text"])
        elif passage.last_updated == latest:
            current.append(passage.data["text"])
        else:
            recent.append(passage.data["text"])
    sections = {
        "Current State": current,
        "Recent Developments": recent,
        "Historical Context": history,
    }
    return "\n\n".join("\n\n".join([f"## {name}", *t]) for name, t in sections.items() if t)
