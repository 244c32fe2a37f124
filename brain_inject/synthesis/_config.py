"""Every setting, with its default. A group can be given as a plain dictionary."""

import re
from typing import Annotated, Any, Literal, Self

import pydantic
from jsonschema import Draft202012Validator, SchemaError
from pydantic import Field, PositiveInt, StringConstraints

from brain_inject.synthesis._settings import ModelSetting, SettingsGroup, explicit_values, overlay

ZeroToOne = Annotated[float, Field(ge=0, le=1)]
NonEmptyText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# Ids are fit for file names, because `neuron_store` is likely to make one from them.
NeuronId = Annotated[str, StringConstraints(pattern=re.compile(r"^[^\W_][\w.-]{0,79}\Z"))]


class Slot(SettingsGroup, frozen=True):
    """Settings of a stage that can have a model of its own."""

    model: ModelSetting = None


class Observer(Slot, frozen=True):
    """Settings of the stage that decides what in a batch matters to a neuron."""

    blueprint_model: ModelSetting = None


class Thresholds(SettingsGroup, frozen=True):
    """Settings for what enters a neuron's buffer, and when the buffer is synthesized."""

    max_observations: PositiveInt = 10
    max_tokens: PositiveInt = 8000
    min_importance: ZeroToOne = 0.5


class Understand(Observer, frozen=True):
    """Settings of the stage that works observations into understanding."""

    thresholds: Thresholds = Thresholds()


class Governance(SettingsGroup, frozen=True):
    """Limits on the size of a neuron's understanding: two for text, then three for lists."""

    strategy: Literal["continuous", "cumulative", "decay"] = "cumulative"
    max_tokens: PositiveInt = 16000
    deduplication: Literal["strict", "none"] = "strict"
    max_items: PositiveInt = 200
    pruning: Literal["oldest", "least-confident", "none"] = "oldest"


class Learning(SettingsGroup, frozen=True):
    """Settings for how neurons learn. A neuron's own settings win over its brain's."""

    model: ModelSetting = None
    blueprint_model: ModelSetting = None
    observer: Observer = Observer()
    understand: Understand = Understand()
    query: Slot = Slot()
    governance: Governance = Governance()
    skip_observation: bool = False
    skip_understand: bool = False


class NeuronConfig(Learning, frozen=True):
    """One neuron's settings. A model writes whichever of the last three fields is left out."""

    instructions: NonEmptyText
    id: NeuronId | None = None
    type: Literal["text", "list"] = "text"
    name: str = ""
    description: str = ""
    observe_prompt: str = ""
    understand_prompt: str = ""
    item_schema: dict[str, Any] | None = None

    @pydantic.model_validator(mode="after")
    def _check_schema(self) -> Self:
        if self.item_schema is None:
            return self
        if self.type != "list" or self.item_schema.get("type") != "object":
            raise ValueError("item_schema is for list neurons, and describes an object")
        try:
            Draft202012Validator.check_schema(self.item_schema)
        except SchemaError as error:
            raise ValueError(f"item_schema is not JSON Schema: {error.message}") from None
        return self

    def learning(self) -> dict[str, Any]:
        """The learning settings that this neuron overrides."""
        return {
            name: value
            for name, value in explicit_values(self).items()
            if name in Learning.model_fields
        }


class Ingest(SettingsGroup, frozen=True):
    """Settings for how injected items are grouped into batches."""

    batch_size: PositiveInt = 20
    shared_observer: bool = False


class CoverageGap(SettingsGroup, frozen=True):
    """Settings for when unanswered questions or dismissed batches become a signal."""

    relevance_threshold: ZeroToOne = 0.3
    gap_count_threshold: PositiveInt = 5
    window_size: PositiveInt = 20


class Evolution(Slot, frozen=True):
    """Settings for whether and when the brain restructures itself."""

    enabled: bool = True
    evaluator_signal_threshold: PositiveInt = 5
    auto_evaluate: bool = True
    coverage_gap: CoverageGap = CoverageGap()


class InternalNeurons(SettingsGroup, frozen=True):
    """A switch for each internal neuron. `Learning` settings in its place also turn it on."""

    global_understanding: bool | Learning = True
    global_query_understanding: bool | Learning = True
    injection_gaps: bool | Learning = True
    query_gaps: bool | Learning = True


class DismissedBatchBuffer(SettingsGroup, frozen=True):
    """Settings for keeping the batches that every neuron dismissed."""

    max_size: pydantic.NonNegativeInt = 100


class Limits(SettingsGroup, frozen=True):
    """Bounds on model calls. The caps count from `create` or `restore`."""

    max_concurrency: PositiveInt = 16
    max_calls: pydantic.NonNegativeInt | None = None
    max_tokens: pydantic.NonNegativeInt | None = None


class BrainConfig(SettingsGroup, frozen=True):
    """A brain's settings, as `Brain.create`, `restore` and `update` take them."""

    prompt: NonEmptyText
    model: ModelSetting
    blueprint_model: ModelSetting = None
    init: Slot = Slot()
    query: Slot = Slot()
    ingest: Ingest = Ingest()
    learning: Learning = Learning()
    evolution: Evolution = Evolution()
    internal_neurons: InternalNeurons = InternalNeurons()
    dismissed_batch_buffer: DismissedBatchBuffer = DismissedBatchBuffer()
    limits: Limits = Limits()

    @pydantic.field_validator("model")
    @classmethod
    def _check_model(cls, model: object) -> object:
        if not model:
            raise ValueError("give a model object or a 'provider:name' string")
        return model

    def inherited(self) -> Learning:
        """Return the learning settings that every neuron inherits, with the models filled in."""
        models = {
            "model": self.learning.model or self.model,
            "blueprint_model": self.learning.blueprint_model or self.blueprint_model,
        }
        return overlay(self.learning, models)
