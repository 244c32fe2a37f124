"""The review queue. It needs neither a model nor the brain, so it works during a run."""

from collections.abc import Sequence

from brain_inject.bank.agent import Agent
from brain_inject.errors import UsageError
from brain_inject.learning.bucket import Bucket, LessonChange, PlannedChange


def waiting(agent: Agent) -> list[LessonChange]:
    """Return the changes that wait for review."""
    return [step.change for step in Bucket(agent).waiting()]


def accept(agent: Agent, ids: Sequence[str]) -> list[LessonChange]:
    """Apply these changes."""
    with Bucket.editing(agent) as bucket:
        return [bucket.apply(step) for step in _find_waiting(bucket, ids)]


def reject(agent: Agent, ids: Sequence[str]) -> list[LessonChange]:
    """Drop these changes for good."""
    with Bucket.editing(agent) as bucket:
        return [bucket.reject(step) for step in _find_waiting(bucket, ids)]


def _find_waiting(bucket: Bucket, ids: Sequence[str]) -> list[PlannedChange]:
    steps = {step.change.id: step for step in bucket.waiting()}
    if unknown := [each for each in ids if each not in steps]:
        raise UsageError(f"no change {unknown[0]!r} is waiting; `brain-inject review` lists them")
    return [steps[each] for each in dict.fromkeys(ids)]
