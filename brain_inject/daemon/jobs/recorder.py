"""Write each decision to the recall log, after its answer has gone."""

import time

from brain_inject.bank.agent import Agent
from brain_inject.bank.settings import Settings
from brain_inject.daemon.core import DaemonCore
from brain_inject.history.decisions import Moment
from brain_inject.history.recall_log import RecallLog
from brain_inject.protocol.conversation import Conversation
from brain_inject.recall.decision import build_decision
from brain_inject.recall.pipeline import RecallResult

_WRITE_DELAY_S = 0.005
"""The wait before writing, during which sending the answer needs the interpreter's lock."""


class Recorder:
    """Times one prompt and records its decision. Make it when the prompt arrives."""

    def __init__(self, core: DaemonCore, harness: str) -> None:
        self._core, self._harness = core, harness
        self._started_at = time.perf_counter()

    def record(
        self,
        conversation: Conversation,
        settings: Settings,
        result: RecallResult,
        *,
        agent: Agent,
        session: str,
        late: bool,
        moment: Moment | None = None,
    ) -> None:
        """Queue a decision for the recall log. Return at once, so no prompt waits for the disk."""
        seconds = time.perf_counter() - self._started_at
        write_at = self._started_at + seconds + _WRITE_DELAY_S

        def write() -> None:
            time.sleep(max(write_at - time.perf_counter(), 0))
            decision = build_decision(
                conversation,
                settings,
                result,
                harness=self._harness,
                session=session,
                seconds=seconds,
                late=late,
                moment=moment,
            )
            RecallLog(self._core.home, agent).append(decision)

        self._core.run_later(write)
