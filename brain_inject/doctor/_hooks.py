"""Checks that the hooks are installed, and that a test prompt reaches recall through them."""

import json
import os
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress

from brain_inject.doctor._context import CheckContext, SkippedError
from brain_inject.doctor.findings import Finding
from brain_inject.errors import UsageError
from brain_inject.harnesses.base import Harness, HookTrial
from brain_inject.harnesses.table import HARNESSES
from brain_inject.history.recall_log import TRIAL_PREFIX, LogQuery
from brain_inject.protocol import operations

_TIMEOUT_S = 20


def hooks(context: CheckContext) -> Iterator[Finding]:
    """Check the hooks of each harness in which any are installed."""
    findings = [
        _run_trial(context, harness, each) if isinstance(each, HookTrial) else Finding.of(each)
        for harness in HARNESSES.values()
        for each in harness.check_hooks(context.agent, context.home)
    ]
    yield from dict.fromkeys(findings) or [_no_hooks_finding(context)]
    if os.environ.get("BRAIN_INJECT_OFF", "") not in ("", "0"):
        message = (
            "BRAIN_INJECT_OFF is set, so a harness that starts from this shell recalls nothing"
        )
        yield Finding("problem", message, "unset it")


def _no_hooks_finding(context: CheckContext) -> Finding:
    # It has no repair, since the hooks may have been removed on purpose.
    first, *others = HARNESSES
    fix = f"run `brain-inject install {first}` (or {', '.join(others)})"
    with suppress(SkippedError, UsageError):
        latest = context.client.call(operations.READ_LOG, LogQuery(limit=1))
        if latest and latest[0].harness == "python":
            return Finding("note", "no hook is installed; recall is called from Python", fix)
    return Finding("problem", "no hook is installed, so no prompt reaches recall", fix)


def _run_trial(context: CheckContext, harness: Harness, trial: HookTrial) -> Finding:
    """Run a harness's hooks, and report whether a prompt reaches recall through them."""
    finding = _send_test_prompt(context, harness, trial)
    if finding.status == "problem" and trial.on_failure:
        return Finding.of(trial.on_failure(finding.message))
    return finding


def _send_test_prompt(context: CheckContext, harness: Harness, trial: HookTrial) -> Finding:
    """Run the hooks for a conversation of one prompt, and look for that prompt in the log."""
    if not context.tiers_exist:
        raise SkippedError("content")
    session = f"{TRIAL_PREFIX}{uuid.uuid4().hex}"
    prompt = next(iter(context.index_report.samples), "Does this prompt arrive?")
    payload = harness.trial_payload(context.agent, "prompt", session, prompt)
    started = time.perf_counter()
    output = _run_hook(context, trial.commands["prompt"], payload)
    elapsed = f"{(time.perf_counter() - started) * 1000:.0f} ms"
    payload = harness.trial_payload(context.agent, "end", session, "")
    _run_hook(context, trial.commands["end"], payload)
    try:
        logged = context.client.call(operations.READ_LOG, LogQuery(session=session))
    except UsageError:
        raise SkippedError("back ends") from None
    if logged and logged[0].outcome == "late":
        fix = "try again when the machine is less busy, or raise BRAIN_INJECT_DEADLINE"
        return Finding("problem", f"{trial.label}: the answer missed the hook's deadline", fix)
    if logged and (logged[0].outcome != "spoke" or b"recalled-memory" in output):
        outcome = "recalled a fragment" if logged[0].outcome == "spoke" else "answered"
        return Finding("ok", f"{trial.label}: fired the hook, which {outcome} in {elapsed}")
    return Finding(
        "problem",
        f"{trial.label}: fired the hook, and recall did not answer{_hook_error(context, output)}",
        f"see {context.home.log}, and run `brain-inject daemon stop` for a new daemon",
    )


def _hook_error(context: CheckContext, output: bytes) -> str:
    with suppress(ValueError, KeyError, TypeError):
        message = json.loads(output)["systemMessage"].removesuffix(". Run `brain-inject doctor`.")
        return f" ({message.removeprefix('brain-inject is not recalling: ')})"
    log = context.home.socket.with_name("hook.log")
    with suppress(OSError, IndexError):
        if time.time() - log.stat().st_mtime < _TIMEOUT_S:
            return f" ({log.read_text(encoding='utf-8').splitlines()[-1].split(': ', 1)[1]})"
    return ""


def _run_hook(context: CheckContext, command: str, payload: object) -> bytes:
    variables = {"CLAUDE_PROJECT_DIR": context.agent.root, "CLAUDE_PID": str(os.getpid())}
    try:
        return subprocess.run(
            command,
            shell=True,
            input=json.dumps(payload).encode(),
            cwd=context.agent.root,
            env=os.environ | variables | {"BRAIN_INJECT_OFF": ""},
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired:
        return b""
