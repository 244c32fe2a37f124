"""The shapes in which models answer."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from brain_inject.synthesis._config import Share, Words
from brain_inject.synthesis._records import Significance

# A small model runs on for ever unless its grammar bounds it. A large one that writes past a
# bound has done no harm, so the bounds are in the schema and are not enforced.
Line = Annotated[str, Field(json_schema_extra={"maxLength": 300})]
Paragraph = Annotated[str, Field(json_schema_extra={"maxLength": 1500})]
Brief = Annotated[Words, Field(json_schema_extra={"maxLength": 1500})]
Lines = Annotated[list[Line], Field(json_schema_extra={"maxItems": 5})]
Ids = Annotated[list[Line], Field(json_schema_extra={"maxItems": 20})]
Numbers = Annotated[list[int], Field(json_schema_extra={"maxItems": 20})]


class Design(BaseModel):
    """A neuron to be made."""

    name: Annotated[Words, Field(json_schema_extra={"maxLength": 60})]
    description: Line = ""
    type: Literal["text", "list"] = "text"
    instructions: Brief


class Designs(BaseModel):
    """The neurons to be made."""

    neurons: Annotated[list[Design], Field(min_length=1, json_schema_extra={"maxItems": 7})]


class Successor(Design):
    """A neuron that takes over knowledge from others."""

    observe_prompt: Paragraph = ""
    understand_prompt: Paragraph = ""
    item_ids: list[str] = []


class Successors(BaseModel):
    """The parts of a split neuron."""

    neurons: Annotated[list[Successor], Field(min_length=2)]


class ItemField(BaseModel):
    """One field of a list's items."""

    name: Words
    type: Literal["string", "number", "boolean", "array"]
    description: Line = ""
    required: bool = False


class Identity(BaseModel):
    """The brief for one stage of a neuron."""

    brief: Brief


class ListIdentity(Identity):
    """The brief for keeping a list, and the fields of its items."""

    fields: Annotated[list[ItemField], Field(min_length=1, json_schema_extra={"maxItems": 12})]


class Adjustment(BaseModel):
    """A neuron after a directive."""

    name: Line = ""
    description: Line = ""
    instructions: Brief
    rewrite_understanding: bool = False


class Noticed(BaseModel):
    """One observation."""

    text: Brief
    importance: Share
    items: Numbers = []


class Noticing(BaseModel):
    """What matters in a batch."""

    reasoning: Line = ""
    observations: list[Noticed]
    gaps: Lines = []


class Edit(BaseModel):
    """One change to a text."""

    relation: Literal["new", "confirms", "extends", "contradicts", "retracts"]
    passage_id: Line = ""
    text: Paragraph
    observations: Numbers = []


class Edits(BaseModel):
    """The changes to a text."""

    reasoning: Line = ""
    edits: list[Edit]
    summary: Line = ""
    significance: Significance = "routine"


class Reply(BaseModel):
    """A neuron's answer to a question."""

    reasoning: Line = ""
    insight: Paragraph
    relevance: Share
    confidence: Share
    item_ids: Ids = []
    gaps: Lines = []


class Selection(BaseModel):
    """The neurons worth asking."""

    neuron_ids: Ids
