"""The fault run. `FAULT_PROMPTS=10000` makes it long, and `FAULT_SEED` makes it another."""

import os
from contextlib import ExitStack

import pytest

from tests.faults.disk import linux_only
from tests.faults.run import FaultRun
from tests.learning.test_background import server  # noqa: F401

PROMPTS = int(os.environ.get("FAULT_PROMPTS", "300"))
SEED = int(os.environ.get("FAULT_SEED", "1"))
MINUTES = float(os.environ.get("FAULT_MINUTES", "60"))
"""A run that is too slow for this meets every fault, but fewer prompts."""
GRACE_S = 10
"""A busy machine is slow to start and to reap a process. The report counts without this."""


@linux_only
@pytest.mark.timeout(MINUTES * 60 + 300 if PROMPTS > 300 else 420)
def test_no_fault_breaks_a_prompt_leaks_a_memory_or_loses_one(user, server):  # noqa: F811
    user.configure(learn_model="small", learn_url=f"http://127.0.0.1:{server.server_port}/v1")
    run = FaultRun(user, PROMPTS, SEED, MINUTES)
    with ExitStack() as stores:
        for bank in run.banks:
            stores.enter_context(bank.store)
        try:
            run.play()
        finally:
            print(run.report())  # noqa: T201
        for bank in run.banks:
            if not bank.learned:
                bank.learn()
        assert [loss for bank in run.banks for loss in bank.losses()] == []
    assert run.wrongs == []
    assert run.outcomes["recalled"] > PROMPTS / 20
    assert all(bank.entries for bank in run.banks)
    assert any(bank.remembered for bank in run.banks)
    assert max(run.seconds) < max(run.sleepers) + GRACE_S
    (pid, _, files_before), (same_pid, _, files_after) = run.footprints
    assert pid == same_pid
    assert files_after < files_before + 50
