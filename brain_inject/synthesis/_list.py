"""Synthesis for list neurons, in which a model uses tools to edit items that fit a schema."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry

from brain_inject.synthesis._agent import AgentTool, make_tool, run_agent
from brain_inject.synthesis._config import Governance, Learning, NeuronConfig
from brain_inject.synthesis._draft import RevisionDraft
from brain_inject.synthesis._errors import UsageError
from brain_inject.synthesis._llm import LLMClient, build_request
from brain_inject.synthesis._prompts import item_for_prompt, most_similar, words
from brain_inject.synthesis._records import Item, Significance, unique

PREVIEW_TOKENS = 8000  # the budget for existing items in the prompt; the tools reach the rest
PAGE_SIZE = 50
NEAR_DUPLICATE = 0.8  # the share of their words that two items have in common


def check_item(data: dict[str, Any], schema: dict[str, Any] | None) -> None:
    """Refuse data that does not fit a list's schema."""
    # An empty registry keeps a `$ref` from being fetched over the network.
    for error in Draft202012Validator(schema or {}, registry=Registry()).iter_errors(data):
        raise UsageError(f"The item does not fit the schema at {error.json_path}: {error.message}")


async def revise_list(
    llm: LLMClient, config: NeuronConfig, settings: Learning, draft: RevisionDraft
) -> None:
    """Apply the draft's observations or directive to its items, then deduplicate and prune."""
    subject = " ".join([draft.directive, *(o.text for o in draft.observations)])
    request = build_request(
        "understand_list",
        "learning.understand",
        settings.understand.model or settings.model,
        f"{config.instructions}\n\n{config.understand_prompt}",
        item_count=len(draft.items),
        items=[
            item_for_prompt(item)
            for item in most_similar(draft.items.values(), subject, PREVIEW_TOKENS)
        ],
        **draft.prompt_data(),
    )
    tools = _ListTools(draft, config.item_schema or {}, settings.governance).as_tools()
    draft.reasoning = await run_agent(llm, request, tools, finish="done")
    draft.items = {item.id: item for item in govern_list(draft.items.values(), settings.governance)}


class _ListTools:
    """The tools that edit a list. Their names and docstrings are sent to the model."""

    def __init__(
        self, draft: RevisionDraft, schema: dict[str, Any], governance: Governance
    ) -> None:
        self._draft = draft
        self._schema = schema
        self._strict = governance.deduplication == "strict"

    def as_tools(self) -> list[AgentTool]:
        schema = dict(self._schema)
        definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
        add, update = make_tool(self.add_item), make_tool(self.update_item)
        for writer, data in ((add, schema), (update, schema | {"required": []})):
            writer.spec.parameters["properties"]["data"] = data
            writer.spec.parameters.update(definitions)
        others = (self.remove_item, self.get_item, self.list_items, self.search_items, self.done)
        return [add, update, *(make_tool(method) for method in others)]

    def add_item(
        self, data: dict[str, Any], observations: Sequence[int] = (), *, distinct: bool = False
    ) -> object:
        """Add an item. Set `distinct` only after a refusal, if it really is another thing."""
        check_item(data, self._schema)
        items = list(self._draft.items.values()) if self._strict else []
        if same := next((item for item in items if item.data == data), None):
            return item_for_prompt(self._draft.touch(same, data, observations))
        new_words = words(data)
        for item in [] if distinct else items:
            item_words = words(item.data)
            if len(new_words & item_words) > NEAR_DUPLICATE * len(new_words | item_words):
                raise UsageError(f"Not added: nearly the same as item {item.id}. Update that one.")
        return item_for_prompt(self._draft.add(data, observations))

    def update_item(
        self, item_id: str, data: dict[str, Any], observations: Sequence[int] = (), signal: str = ""
    ) -> object:
        """Change the given fields of an item, or with empty `data` record that it was confirmed.

        `signal` is a word to label it with, such as "contradicted".
        """
        item = self._draft.get(item_id)
        check_item(item.data | data, self._schema)
        return item_for_prompt(self._draft.touch(item, item.data | data, observations, signal))

    def remove_item(self, item_id: str) -> object:
        """Remove an item that is wrong or was withdrawn."""
        return {"removed": self._draft.items.pop(self._draft.get(item_id).id).id}

    def get_item(self, item_id: str) -> object:
        """Read one item."""
        return item_for_prompt(self._draft.get(item_id))

    def list_items(self, offset: int = 0) -> object:
        """Read 50 items, starting from `offset`."""
        return [
            item_for_prompt(item)
            for item in list(self._draft.items.values())[offset : offset + PAGE_SIZE]
        ]

    def search_items(self, query: str) -> object:
        """Find the items that share most words with the query."""
        hits = [item for item in self._draft.items.values() if words(query) & words(item.data)]
        return [item_for_prompt(item) for item in most_similar(hits, query, PREVIEW_TOKENS)[:10]]

    def done(self, summary: str, significance: Significance = "routine") -> object:
        """Finish, saying in a sentence what changed. If another call failed, mend it and repeat."""
        self._draft.summary, self._draft.significance = summary, significance
        return "Noted."


def govern_list(items: Iterable[Item], governance: Governance) -> list[Item]:
    """Merge identical items, then prune to the cap."""
    merged: dict[str, Item] = {}
    for item in items:
        strict = governance.deduplication == "strict"
        key = json.dumps(item.data, sort_keys=True) if strict else item.id
        merged[key] = _combine(merged[key], item) if key in merged else item
    if governance.pruning == "none":
        return list(merged.values())
    worst_first = sorted(merged.values(), key=lambda item: item.first_seen)
    if governance.pruning == "least-confident":
        worst_first.sort(key=lambda item: item.touch_count)
    return worst_first[-governance.max_items :]


def _combine(one: Item, other: Item) -> Item:
    return replace(
        one,
        sources=unique(one.sources + other.sources),
        first_seen=min(one.first_seen, other.first_seen),
        last_updated=max(one.last_updated, other.last_updated),
        touch_count=one.touch_count + other.touch_count,
        signals=unique(one.signals + other.signals),
    )
