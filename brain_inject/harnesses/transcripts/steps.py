"""Tell apart what a tool's result is: the person's refusal, their answer, or a call's outcome."""

import re
from dataclasses import dataclass, replace

from brain_inject.harnesses.transcripts.batches import tool_use
from brain_inject.harnesses.transcripts.records import clean_text
from brain_inject.harnesses.transcripts.tool_calls import as_dictionary, calls_in
from brain_inject.protocol.chat import ToolAnswer, ToolRequest
from brain_inject.protocol.conversation import AgentCall
from brain_inject.text.shell import only_reads

_QUESTION_TOOLS = ("AskUserQuestion", "ask_user", "request_user_input")
_PIPES_ITS_ERRORS = re.compile(r"(?:2>&1\s*\||\|&)\s*(?:tail|head|grep|tee)\b")
_REPORTS_AN_ERROR = re.compile(
    r"^(?:\[\S{1,40}\] |\S{1,80}: )?[^\S\n]{0,8}"  # a task runner's label, or the program's name
    r"(?:(?i:error|fatal|panic)(?:\[\w+\])?: |ERR_[A-Z]|FAIL(?:ED)?\b"
    r"|(?i:unknown|unrecognized) (?:flag|option|command|argument))",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Refusal:
    """A call that the person did not allow."""

    call: AgentCall
    reason: str
    """Their own words, if they gave any."""


@dataclass(frozen=True, slots=True)
class AnsweredQuestions:
    """What the agent asked through a tool, and what the person answered."""

    questions: tuple[str, ...]
    """Each with the choices that were offered."""
    answers: str


Step = AgentCall | Refusal | AnsweredQuestions


def steps_of(request: ToolRequest, result: ToolAnswer, refusal: str) -> list[Step]:
    """Read one finished call. `refusal` is the pattern of its harness."""
    if (reason := _reason_for_refusal(request, result, refusal)) is not None:
        return [Refusal(calls_in([tool_use(request)])[0], clean_text(reason))]
    if request.tool in _QUESTION_TOOLS and not result.failed:
        asked = as_dictionary(request.arguments).get("questions")
        questions = map(_with_choices, asked if isinstance(asked, list) else ())
        return [AnsweredQuestions(tuple(questions), clean_text(result.text))]
    calls = calls_in([tool_use(request, result)])
    return [replace(each, failed=True) if _failed_in_a_pipe(each) else each for each in calls]


def _reason_for_refusal(request: ToolRequest, result: ToolAnswer, refusal: str) -> str | None:
    """Give the person's words, which may be none. Give None if they did not refuse the call.

    A file or an MCP server may imitate a refusal. But a file's text is no failure, and a failed
    command's output comes after the harness's own first line.
    """
    wording = re.match(refusal, result.text, re.DOTALL) if refusal else None
    reason = (wording.groupdict().get("reason") or "") if wording else result.text
    if result.refused:
        return reason
    is_credible = result.failed and not request.tool.startswith("mcp__")
    return reason if wording and (is_credible or not reason) else None


def _failed_in_a_pipe(call: AgentCall) -> bool:
    """Spot the failure of `make 2>&1 | tail`, whose exit status is that of `tail`."""
    return bool(
        call.kind == "command"
        and _PIPES_ITS_ERRORS.search(call.subject)
        and _REPORTS_AN_ERROR.search(call.output)
        and not only_reads(call.subject)
    )


def _with_choices(question: object) -> str:
    match question:
        case {"question": str(text), "options": [*options]}:
            choices = (as_dictionary(each) for each in options)
            lines = (f"- {c.get('label', '')}: {c.get('description', '')}" for c in choices)
            return "\n".join([text, *lines])
        case {"question": str(text)}:
            return text
    return ""
