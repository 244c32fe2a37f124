"""A library that learns from data with language models. It needs no other part of brain-inject."""

from brain_inject.synthesis._asking import Answer
from brain_inject.synthesis._brain import Brain, UpdateResult
from brain_inject.synthesis._config import BrainConfig, Learning, NeuronConfig
from brain_inject.synthesis._emulation import EmulatedTools
from brain_inject.synthesis._errors import (
    BrainError,
    ModelOutputError,
    SpendingCapError,
    StoreError,
    TooLongForModelError,
    ToolsUnsupportedError,
    UsageError,
)
from brain_inject.synthesis._events import Event
from brain_inject.synthesis._evolution import Decision, Evaluation
from brain_inject.synthesis._health import Health
from brain_inject.synthesis._injection import InjectResult
from brain_inject.synthesis._neuron import ListNeuron, Neuron, TextNeuron
from brain_inject.synthesis._pydantic_ai import PydanticAIRuntime
from brain_inject.synthesis._records import (
    Item,
    LearnResult,
    Observation,
    QueryResult,
    Revision,
)
from brain_inject.synthesis._repair import Misfit, ask_again
from brain_inject.synthesis._runtime import (
    Request,
    Response,
    Runtime,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from brain_inject.synthesis._settings import ModelReference
from brain_inject.synthesis._signals import DismissedBatch, Signal
from brain_inject.synthesis._store import MemoryStore, SQLiteStore, Store
from brain_inject.synthesis._stream import Stream, StreamPart

__all__ = [
    "Answer",
    "Brain",
    "BrainConfig",
    "BrainError",
    "Decision",
    "DismissedBatch",
    "EmulatedTools",
    "Evaluation",
    "Event",
    "Health",
    "InjectResult",
    "Item",
    "LearnResult",
    "Learning",
    "ListNeuron",
    "MemoryStore",
    "Misfit",
    "ModelOutputError",
    "ModelReference",
    "Neuron",
    "NeuronConfig",
    "Observation",
    "PydanticAIRuntime",
    "QueryResult",
    "Request",
    "Response",
    "Revision",
    "Runtime",
    "SQLiteStore",
    "Signal",
    "SpendingCapError",
    "Store",
    "StoreError",
    "Stream",
    "StreamPart",
    "TextNeuron",
    "TooLongForModelError",
    "ToolCall",
    "ToolResult",
    "ToolSpec",
    "ToolsUnsupportedError",
    "UpdateResult",
    "Usage",
    "UsageError",
    "ask_again",
]
