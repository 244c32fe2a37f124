"""The types of the models' structured output.

Each class's title, docstring and fields are sent to the model as a JSON Schema, so editing them
changes the prompt.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from brain_inject.synthesis._config import NonEmptyText, ZeroToOne
from brain_inject.synthesis._records import Significance

# A small model runs on for ever unless its grammar bounds it. A large one that writes past a
# bound has done no harm, so the bounds are in the schema and are not enforced.
Line = Annotated[str, Field(json_schema_extra={"maxLength": 300})]
Paragraph = Annotated[str, Field(json_schema_extra={"maxLength": 1500})]
Brief = Annotated[NonEmptyText, Field(json_schema_extra={"maxLength": 1500})]
Lines = Annotated[list[Line], Field(json_schema_extra={"maxItems": 5})]
Ids = Annotated[list[Line], Field(json_schema_extra={"maxItems": 20})]
Numbers = Annotated[list[int], Field(json_schema_extra={"maxItems": 20})]


class NeuronDesign(BaseModel, title="Design"):
    """A neuron to be made."""

    name: Annotated[NonEmptyText, Field(json_schema_extra={"maxLength": 60})]
    description: Line = ""
    type: Literal["text", "list"] = "text"
    instructions: Brief


class NeuronDesigns(BaseModel, title="Designs"):
    """The neurons to be made."""

    neurons: Annotated[list[NeuronDesign], Field(min_length=1, json_schema_extra={"maxItems": 7})]


class ReplacementDesign(NeuronDesign, title="Successor"):
    """A neuron that takes over knowledge from others."""

    observe_prompt: Paragraph = ""
    understand_prompt: Paragraph = ""
    item_ids: list[str] = []


class SplitDesigns(BaseModel, title="Successors"):
    """The parts of a split neuron."""

    neurons: Annotated[list[ReplacementDesign], Field(min_length=2)]


class ItemField(BaseModel):
    """One field of a list's items."""

    name: NonEmptyText
    type: Literal["string", "number", "boolean", "array"]
    description: Line = ""
    required: bool = False


class StageBrief(BaseModel, title="Identity"):
    """The brief for one stage of a neuron."""

    brief: Brief


class ListBrief(StageBrief, title="ListIdentity"):
    """The brief for keeping a list, and the fields of its items."""

    fields: Annotated[list[ItemField], Field(min_length=1, json_schema_extra={"maxItems": 12})]


class Adjustment(BaseModel):
    """A neuron after a directive."""

    name: Line = ""
    description: Line = ""
    instructions: Brief
    rewrite_understanding: bool = False


class ObservationOutput(BaseModel, title="Noticed"):
    """One observation."""

    text: Brief
    importance: ZeroToOne
    items: Numbers = []


class ObserverOutput(BaseModel, title="Noticing"):
    """What matters in a batch."""

    reasoning: Line = ""
    observations: list[ObservationOutput]
    gaps: Lines = []


class SharedObservation(ObservationOutput, title="Noticed"):
    """One observation."""

    neuron: str = ""


class SharedObserverOutput(BaseModel, title="Noticing"):
    """What matters in a batch."""

    reasoning: Line = ""
    observations: list[SharedObservation]
    gaps: Lines = []


class PassageEdit(BaseModel, title="Edit"):
    """One change to a text."""

    relation: Literal["new", "confirms", "extends", "contradicts", "retracts"]
    passage_id: Line = ""
    text: Paragraph
    observations: Numbers = []


class PassageEdits(BaseModel, title="Edits"):
    """The changes to a text."""

    reasoning: Line = ""
    edits: list[PassageEdit]
    summary: Line = ""
    significance: Significance = "routine"


class QueryOutput(BaseModel, title="Reply"):
    """A neuron's answer to a question."""

    reasoning: Line = ""
    insight: Paragraph
    relevance: ZeroToOne
    confidence: ZeroToOne
    item_ids: Ids = []
    gaps: Lines = []


class NeuronSelection(BaseModel, title="Selection"):
    """The neurons worth asking."""

    neuron_ids: Ids
