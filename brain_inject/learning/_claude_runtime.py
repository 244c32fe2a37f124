"""A runtime that drives the user's own `claude -p`, so that learning needs no API key."""

import asyncio
import json
import os
import shutil
import tempfile
from contextlib import suppress
from typing import Any

from brain_inject.errors import ModelError
from brain_inject.synthesis import Request, Response

_TIMEOUT_S = 600
_MAX_LINE_BYTES = 16 * 1024 * 1024
_OPTIONS = (
    "--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
    "--tools", "", "--strict-mcp-config", "--disable-slash-commands",
    "--settings", '{"disableAllHooks": true}', "--no-session-persistence",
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
_INPUT_TOKEN_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeRuntime:
    """Runs `claude -p` for each call. It takes one message, so wrap it in `EmulatedTools`."""

    async def call(self, request: Request) -> Response:
        """Run `claude -p` in an empty folder, where no project's settings apply."""
        if not (program := shutil.which("claude")):
            raise ModelError(
                "`claude` is not on the PATH; install Claude Code or change learn_model"
            )
        arguments = [program, *_OPTIONS, f"--system-prompt={request.system}"]
        arguments += [f"--model={request.model}"] if request.model else []
        arguments += [f"--json-schema={json.dumps(request.schema)}"] if request.schema else []
        inherited = {k: v for k, v in os.environ.items() if k not in _PARENT_SESSION_VARIABLES}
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
                env=inherited | _ENVIRONMENT,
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
        raise ModelError(f"`claude -p` failed: {cause or 'it gave no result'}")
    structured, usage = result.get("structured_output"), result.get("usage", {})
    return Response(
        text=result.get("result", "") if structured is None else json.dumps(structured),
        input_tokens=sum(usage.get(name, 0) for name in _INPUT_TOKEN_FIELDS),
        output_tokens=usage.get("output_tokens", 0),
        truncated=result.get("stop_reason") == "max_tokens",
    )
