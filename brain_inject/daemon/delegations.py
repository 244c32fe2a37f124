"""Match each starting subagent with the task that the agent has just handed out."""

import threading
from dataclasses import dataclass

_MAX_PENDING = 64


@dataclass(slots=True)
class _Task:
    text: str
    role: str
    subagent: str = ""
    """The id of the subagent that has it, once the call's result has said so."""


class Delegations:
    """One conversation's tasks whose subagents are yet to start. The start names no task."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tasks: list[_Task] = []

    def add(self, text: str, role: str) -> None:
        """Note a task for a kind of subagent, such as `Explore`."""
        with self._changed:
            self._tasks = [*self._tasks[-_MAX_PENDING:], _Task(text, role)]

    def settle(self, text: str, subagent: str) -> None:
        """Note that a task's call has returned: with a subagent's id, or else having failed."""
        with self._changed:
            task = next((t for t in self._tasks if t.text == text and not t.subagent), None)
            if task and subagent:
                task.subagent = subagent
            elif task:
                self._tasks.remove(task)
            self._changed.notify_all()

    def forget_unsettled(self) -> None:
        """Drop the tasks whose calls were refused or interrupted, since their turn is over."""
        with self._changed:
            self._tasks = [task for task in self._tasks if task.subagent]

    def take(self, subagent: str, role: str, timeout: float) -> str:
        """Give a starting subagent's task, or "" if none is pending.

        Parallel subagents start in any order. The calls of those in the background return at once
        with their ids, which is worth a short wait. For others, the oldest task is the best guess.
        """
        with self._changed:
            self._changed.wait_for(lambda: len(self._candidates(subagent, role)) < 2, timeout)
            for task in self._candidates(subagent, role)[:1]:
                self._tasks.remove(task)
                return task.text
            return ""

    def _candidates(self, subagent: str, role: str) -> list[_Task]:
        own = [task for task in self._tasks if task.subagent == subagent]
        free = [task for task in self._tasks if not task.subagent]
        return own or [task for task in free if task.role == role] or free
