"""The review queue. It needs neither a model nor the brain, so it works during a run."""

from collections.abc import Sequence

from brain_inject._agent import Agent
from brain_inject.errors import UsageError
from brain_inject.learning._bucket import Bucket, Change, Step


def waiting(agent: Agent) -> list[Change]:
    """Give the changes that wait for a person."""
    return [step.change for step in Bucket(agent).waiting()]


def accept(agent: Agent, ids: Sequence[str]) -> list[Change]:
    """Make these changes."""
    with Bucket.editing(agent) as bucket:
        return [bucket.make(step) for step in _chosen(bucket, ids)]


def reject(agent: Agent, ids: Sequence[str]) -> list[Change]:
    """Drop these changes for good."""
    with Bucket.editing(agent) as bucket:
        return [bucket.refuse(step) for step in _chosen(bucket, ids)]


def _chosen(bucket: Bucket, ids: Sequence[str]) -> list[Step]:
    steps = {step.change.id: step for step in bucket.waiting()}
    if unknown := [each for each in ids if each not in steps]:
        raise UsageError(f"no change {unknown[0]!r} is waiting; `brain-inject review` lists them")
    return [steps[each] for each in dict.fromkeys(ids)]
