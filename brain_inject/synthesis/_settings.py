"""Validation, merging and serialization of groups of settings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import pydantic
from pydantic import BeforeValidator, PlainSerializer

from brain_inject.synthesis._errors import UsageError


@dataclass(frozen=True)
class ModelReference:
    """The stored form of a model object: its `provider:name`, with no key or address."""

    name: str

    @classmethod
    def to(cls, model: object) -> "ModelReference":
        """Return the reference for a model object."""
        if isinstance(model, ModelReference):
            return model
        kind = type(model).__name__
        name = str(getattr(model, "model_id", kind))
        if kind == "OpenAIChatModel":
            # Under `openai:` it would come back speaking the Responses API, which few servers do.
            name = re.sub("^openai:", "openai-chat:", name)
        return cls(name)


def _save_model(model: object) -> object:
    if model is None or isinstance(model, str):
        return model
    return {"reference": ModelReference.to(model).name}


def _load_model(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    if set(value) != {"reference"}:
        raise ValueError("a model is an object or a 'provider:name' string")
    return ModelReference(value["reference"])


ModelSetting = Annotated[Any, BeforeValidator(_load_model), PlainSerializer(_save_model)]


class SettingsGroup(pydantic.BaseModel, frozen=True, extra="forbid"):
    """Base class for a group of settings. It remembers which of them were set explicitly."""

    def saved(self) -> dict[str, Any]:
        """Return the explicitly set values as JSON data, with models as references."""
        return self.model_dump(mode="json", exclude_unset=True)


S = TypeVar("S", bound=SettingsGroup)
SettingsInput = SettingsGroup | Mapping[str, Any]


def explicit_values(settings: SettingsInput) -> dict[str, Any]:
    """Return the settings that were set explicitly, and not left at their default."""
    if isinstance(settings, SettingsGroup):
        return {name: getattr(settings, name) for name in settings.model_fields_set}
    if not isinstance(settings, Mapping):
        raise UsageError(f"Settings are given as a dictionary, not as {type(settings).__name__}.")
    return dict(settings)


def describe_errors(error: pydantic.ValidationError) -> str:
    """Describe a validation error on one line, without the values, which may be private."""
    return "; ".join(
        f"{'.'.join(map(str, e['loc'])) or 'value'}: {e['msg']}" for e in error.errors()[:8]
    )


def parse(kind: type[S], values: SettingsInput) -> S:
    """Validate settings as `kind`, or raise a `UsageError` that names what is wrong."""
    fields = explicit_values(values)
    try:
        return kind.model_validate(fields)
    except pydantic.ValidationError as error:
        raise UsageError(f"Bad {kind.__name__}: {describe_errors(error)}") from None


def overlay(base: S, changes: SettingsInput) -> S:
    """Return `base` with `changes` applied. Nested groups are merged, not replaced."""
    merged = explicit_values(base)
    for name, value in explicit_values(changes).items():
        old = getattr(base, name, None)
        nested = isinstance(old, SettingsGroup) and isinstance(value, SettingsGroup | Mapping)
        merged[name] = overlay(getattr(base, name), value) if nested else value
    return parse(type(base), merged)


def filled_in(own: S, in_force: SettingsGroup) -> S:
    """Return `own` with the values of `in_force`, none of which thereby counts as set."""
    values = dict(own)
    for name, value in in_force:
        nested = isinstance(value, SettingsGroup) and isinstance(values[name], SettingsGroup)
        values[name] = filled_in(values[name], value) if nested else value
    return type(own).model_construct(set(own.model_fields_set), **values)


def flatten(settings: SettingsGroup, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting's dotted name and value."""
    for name, value in settings:
        if isinstance(value, SettingsGroup):
            yield from flatten(value, f"{path}{name}.")
        else:
            yield path + name, value


def changed_fields(old: SettingsGroup, new: SettingsGroup) -> tuple[str, ...]:
    """The dotted names of the settings that differ."""
    before = dict(flatten(old))
    return tuple(name for name, value in flatten(new) if before.get(name) != value)
