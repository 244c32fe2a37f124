"""Learning in the background. Each run is `brain-inject learn` in a process of its own."""

import datetime as dt
import logging
import threading
from contextlib import suppress

from cachetools import cached

from brain_inject.bank.agent import Agent
from brain_inject.bank.settings import user_settings
from brain_inject.daemon.service import Service
from brain_inject.errors import UsageError
from brain_inject.harnesses.base import HookEvent
from brain_inject.harnesses.claude_code.past import environment_for
from brain_inject.system.processes import run_child

_COMMAND = ("brain_inject", "learn", "--background")
_DELAY_S = 1
"""The wait before a run, since the harness may still be writing the last reply."""
_OVERDUE_DELAY_S = 60
"""The wait before a run that fell due while no daemon ran, so that the first prompts go first."""

_log = logging.getLogger(__name__)


class LearningJob:
    """Schedules and runs `learn` for one bank, one run at a time."""

    def __init__(self, service: Service, root: str) -> None:
        self._service, self._root = service, root
        self._lock = threading.Lock()
        self._variables: dict[str, str] = {}
        self._hours = 0.0

    def on_event(self, agent: Agent, event: HookEvent) -> None:
        """Learn when a conversation ends or is about to be compacted, and keep the schedule."""
        self._variables |= environment_for(event.transcript)
        add_job, now = self._service.scheduler.add_job, dt.datetime.now(dt.UTC)
        options = {"misfire_grace_time": None, "replace_existing": True}
        if event.moment == "end" or event.compacting:
            soon = now + dt.timedelta(seconds=_DELAY_S)
            # A second run may wait for the first, and reads whatever a third would have.
            add_job(
                self._run, next_run_time=soon, id=f"learn {agent.id}", max_instances=2, **options
            )
        if self._hours != (hours := self._service.settings.learn_every_hours):
            self._hours, period = hours, dt.timedelta(hours=hours)
            earliest = now + min(period, dt.timedelta(seconds=_OVERDUE_DELAY_S))
            due = max(_last_run(agent) + period, earliest)
            name = f"keep learning {agent.id}"
            add_job(self._run, "interval", hours=hours, next_run_time=due, id=name, **options)

    def _run(self) -> None:
        failure = None
        try:
            with self._lock:
                if user_settings(self._service.home).learn_in_background:
                    with self._service.busy():
                        failure = run_child(self._root, self._variables, *_COMMAND)
        except (UsageError, OSError) as error:
            failure = str(error)
        if failure:
            _log.error("learning in %s failed: %s", self._root, failure)


@cached({}, condition=threading.Condition())
def get_learning_job(service: Service, root: str) -> LearningJob:
    """Give the same `LearningJob` for a project each time, on whichever thread."""
    return LearningJob(service, root)


def _last_run(agent: Agent) -> dt.datetime:
    """Give the time of the last run, by the record of learned fragments that every run writes."""
    seconds = 0.0
    with suppress(OSError):
        seconds = (agent.paths.learning / "fragments.json").stat().st_mtime
    return dt.datetime.fromtimestamp(seconds, dt.UTC)
