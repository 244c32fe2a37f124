"""A runtime that drives the user's own `claude -p`, so that learning needs no API key."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cached_property
from typing import Any

from brain_inject.errors import ModelError
from brain_inject.synthesis import Request, Response, TooLongForModelError

_TIMEOUT_S = 600
_MAX_LINE_BYTES = 16 * 1024 * 1024
_OPTIONS = (
    "--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
    "--tools", "", "--strict-mcp-config", "--disable-slash-commands",
    "--no-session-persistence",
)  # fmt: skip
_ENVIRONMENT = {
    "BRAIN_INJECT_OFF": "1",  # hooks that an organisation manages cannot be disabled
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in a transcript would send that file
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
}
_PARENT_SESSION_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_SSE_PORT",
)
_NO_KEY = {"ANTHROPIC_API_KEY": ""}
"""Claude Code prefers a key to the login, whether it is in the environment or in its settings."""
_STATUS_TIMEOUT_S = 30
_TOO_LONG = re.compile(
    r"(?i)prompt is too long|request too large|exceeded the .{0,20}token maximum"
)
_INPUT_TOKEN_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def has_login() -> bool:
    """Say whether Claude Code can do without `ANTHROPIC_API_KEY`. Then it is given no such key."""
    return _is_authorised(_NO_KEY)


def bills_api_key() -> bool:
    """Say whether Claude Code has no login, and will use `ANTHROPIC_API_KEY` instead."""
    return not has_login() and _is_authorised({})


def _is_authorised(variables: dict[str, str]) -> bool:
    settings = json.dumps({"env": variables})
    with tempfile.TemporaryDirectory(prefix="brain-inject-") as folder:
        try:
            subprocess.run(
                ["claude", "--settings", settings, "auth", "status"],
                cwd=folder,
                env=_environment() | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_STATUS_TIMEOUT_S,
                check=True,
            )
        except subprocess.TimeoutExpired:
            return True  # so that no key is billed for want of an answer
        except (OSError, subprocess.CalledProcessError):
            return False
    return True


def _environment() -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if k not in _PARENT_SESSION_VARIABLES}
    return inherited | _ENVIRONMENT


class ClaudeRuntime:
    """Runs `claude -p` for each call. It takes one message, so wrap it in `EmulatedTools`."""

    @cached_property
    def _variables(self) -> dict[str, str]:
        return _NO_KEY if has_login() else {}

    async def call(self, request: Request) -> Response:
        """Run `claude -p` in an empty folder, where no project's settings apply."""
        if not (program := shutil.which("claude")):
            raise ModelError(
                "`claude` is not on the PATH; install Claude Code or change learn_model"
            )
        settings = json.dumps({"disableAllHooks": True, "env": self._variables})
        arguments = [
            program,
            *_OPTIONS,
            "--settings",
            settings,
            f"--system-prompt={request.system}",
        ]
        arguments += [f"--model={request.model}"] if request.model else []
        arguments += [f"--json-schema={json.dumps(request.schema)}"] if request.schema else []
        with (
            tempfile.TemporaryDirectory(prefix="brain-inject-") as folder,
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stderr,
        ):
            stdin.write(str(request.messages[0]).encode())
            stdin.seek(0)
            process = await asyncio.create_subprocess_exec(
                *arguments,
                stdin=stdin,
                stdout=asyncio.subprocess.PIPE,
                stderr=stderr,
                cwd=folder,
                env=_environment() | self._variables,
                limit=_MAX_LINE_BYTES,
            )
            result = await _read_result(process, request)
            stderr.seek(0)
            return _to_response(result, stderr.read(2000).decode(errors="replace"))


async def _read_result(process: asyncio.subprocess.Process, request: Request) -> dict[str, Any]:
    """Stream text to `on_text`, and return the result record. Always ends the process."""
    assert process.stdout
    result: dict[Any, Any] = {}
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            async for line in process.stdout:
                with suppress(ValueError):  # a wrapper's own output
                    match json.loads(line):
                        case {"type": "result", **fields}:
                            result = fields
                        case {"event": {"delta": {"text": str(text)}}} if not request.schema:
                            if request.on_text:
                                request.on_text(text)
            await process.wait()
    except TimeoutError:
        raise ModelError(f"`claude -p` gave no answer in {_TIMEOUT_S} s") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    return result


def _to_response(result: dict[str, Any], stderr: str) -> Response:
    # An answer that never fitted its schema is the model's fault, which the brain deals with.
    schema_failure = result.get("subtype") == "error_max_structured_output_retries"
    if result.get("is_error", True) and not schema_failure:
        cause = result.get("result") or " ".join(result.get("errors", ())) or stderr
        if _TOO_LONG.search(cause):
            raise TooLongForModelError(f"`claude -p` failed: {cause}")
        raise ModelError(f"`claude -p` failed: {cause or 'it gave no result'}")
    structured, usage = result.get("structured_output"), result.get("usage", {})
    return Response(
        text=result.get("result", "") if structured is None else json.dumps(structured),
        input_tokens=sum(usage.get(name, 0) for name in _INPUT_TOKEN_FIELDS),
        output_tokens=usage.get("output_tokens", 0),
        truncated=result.get("stop_reason") == "max_tokens",
    )
