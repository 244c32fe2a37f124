"""The base class of every harness, and the values that it hands to the rest of the product."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.harnesses.transcripts.lines import LineReader
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.harnesses.transcripts.records import Record
from brain_inject.protocol.conversation import AgentCall, InContext
from brain_inject.recall.session import RecentHistory
from brain_inject.system.files import replace_file
from brain_inject.system.git_exclude import ignore_file
from brain_inject.system.home import Home

Moment = Literal["start", "prompt", "command", "tools", "delegate", "subagent", "stop", "end"]
"""When a hook runs. Four of these lie inside a turn:

- `command`: a shell command is about to run, and a `hold` note may stop it.
- `tools`: one or more tool calls have run.
- `delegate`: the agent is about to hand a task to a subagent.
- `subagent`: a subagent starts.
"""

MID_TURN: frozenset[Moment] = frozenset(("command", "tools", "delegate", "subagent"))


@dataclass(frozen=True, slots=True)
class HookEvent:
    """One call of the hook."""

    moment: Moment
    session: str
    project: Path | None
    """The folder that picks the bank. Without one, `letta_agent` does."""
    cwd: str = field(default="", kw_only=True)
    """The folder that the agent is in now."""
    text: str = ""
    """The prompt, a starting subagent's task if it is known, or at a stop the end of the reply.

    After a tool call in Gemini CLI, it is the error that the output has to repeat."""
    transcript: Path | None = None
    """The transcript of the context that the event belongs to. A subagent has its own."""
    name: str = ""
    """The harness's name for the event."""
    calls: tuple[AgentCall, ...] = ()
    """The tool calls that have just run or, at `command` and `delegate`, are about to."""
    call_ids: tuple[str, ...] = ()
    """The harness's id for each of those calls, if it gives them any."""
    in_context: InContext = field(default_factory=dict)
    """The keys of the fragments that those calls have read or written."""
    subagent: str = ""
    """The id of the subagent that the event belongs to. `session` is still its parent's."""
    role: str = ""
    """At `delegate` and `subagent`, the kind of subagent, such as `Explore`."""
    launched: Mapping[str, str] = field(default_factory=dict)
    """For each task among the finished calls, the id of its subagent, if the result names it."""
    emptied: bool = False
    """Whether the model's context has just been compacted or cleared."""
    compacting: bool = False
    """Whether it is about to be compacted."""
    accepts_context: bool = False
    """Whether what the hook prints at a start reaches the model."""
    letta_agent: str = ""
    history: RecentHistory = field(default_factory=RecentHistory)
    """What a harness that keeps no transcript has sent along."""
    request_for_history: bytes = b""
    """For a harness that sends history on demand, as Letta does: the output that asks for it."""
    pid: int | None = None
    """The harness's process, if the payload names it."""
    lookback_bytes: int = 0
    """The fewest bytes of the transcript to read. It is large only when nobody is waiting."""


@dataclass(frozen=True, slots=True)
class HookProblem:
    """Something that keeps a harness from running our hooks, for `doctor` to report."""

    message: str
    fix: str
    repair: Callable[[], object] | None = None
    """Carries the fix out, if that is safe."""


@dataclass(frozen=True, slots=True)
class HookTrial:
    """Hooks that look right, for `doctor` to run."""

    label: str
    commands: Mapping[Moment, str]
    """The shell command for each moment. `prompt` and `end` are run."""
    on_failure: Callable[[str], HookProblem] | None = None
    """Turns the message of a failed trial into a problem with a better fix than the usual one."""


class Harness(ABC):
    """A program that runs an agent and calls our hook.

    A harness's module makes one instance, named `HARNESS`, and `table.py` lists the module.
    Most harnesses subclass `CommandHookHarness`, which leaves only the transcript to read.
    """

    name: ClassVar[str]
    """What `brain-inject install` calls it: small letters and hyphens."""
    next_step: ClassVar[str]
    """What is left for the user to do after `install`."""
    every: ClassVar[int] = 1
    """Recall runs on every Nth turn. This is the default N, which the setting `every` overrides."""
    instruction_names: ClassVar[tuple[str, ...]] = ()
    """The names of the files that it puts into the context by itself, such as `AGENTS.md`."""
    refusal: ClassVar[str] = ""
    """A pattern for how the result of a call begins if the person has refused it. Its group
    `reason` has their words. Without one, they give their reason in the next prompt."""

    @abstractmethod
    def event(self, payload: dict[str, Any], project: Path | None) -> HookEvent | None:
        """Read a hook's payload. Give None for an event that we ignore."""

    @abstractmethod
    def history(self, event: HookEvent, replies: int) -> RecentHistory:
        """Read at least the last `replies` replies, if there are so many."""

    @abstractmethod
    def output(self, event: HookEvent, block: str, notice: str) -> bytes:
        """Shape a block for the model, and a line for the user, as the hook must print them.

        At the moment `command`, a block is the reason for stopping the command.
        """

    @abstractmethod
    def install(self, agent: Agent, home: Home) -> Path:
        """Install our hooks, keeping any others, and give the file that holds them."""

    @abstractmethod
    def uninstall(self, agent: Agent) -> bool:
        """Remove our hooks, and say whether there were any."""

    @abstractmethod
    def check_hooks(self, agent: Agent, home: Home) -> Iterator[HookProblem | HookTrial]:
        """Check our installed hooks for `doctor`. Give nothing if they are not installed."""

    @abstractmethod
    def trial_payload(self, agent: Agent, moment: Moment, session: str, prompt: str) -> object:
        """Make up the payload that the harness would send, for `doctor` to try the hook with."""

    def files_in_project(self, agent: Agent) -> list[Path]:
        """Give the files that `install` has written into the project, with this machine's paths."""
        return []

    def keep_out_of_git(self, agent: Agent) -> None:
        """Have git ignore those files on every branch, and note that they ought to be there."""
        for file in (files := self.files_in_project(agent)):
            ignore_file(file)
        if files and not (agent.main_root or (flag := self.installed_flag(agent)).exists()):
            replace_file(flag, b"")

    def installed_flag(self, agent: Agent) -> Path:
        """Give the file that exists from `install` until `uninstall`."""
        return agent.paths.hooks_installed / self.name

    def was_cleaned_away(self, agent: Agent) -> bool:
        """Say whether the hooks are gone without `uninstall`, as after `git clean -x`."""
        was_there = not agent.main_root and self.installed_flag(agent).exists()
        return was_there and not self.files_in_project(agent)

    def read_transcript(self, lines: LineReader) -> Iterable[Record]:
        """Read a whole transcript with its tool calls. Give no prompt if it is another's."""
        return ()

    def find_transcripts(self, agent: Agent, registry: Registry) -> list[TranscriptFile]:
        """Find the conversations that an agent has had in this harness, for `learn`."""
        return []

    def instruction_folders(self, root: Path) -> list[Path]:
        """Give the folders where it looks for instructions, besides the project and its parents."""
        return []

    def is_instruction_file(self, file: Path, letta_agent: str) -> bool:
        """Say, by its path alone, whether it puts a file of another name into the context."""
        return False

    def reinstall_problem(self, message: str, agent: Agent, home: Home) -> HookProblem:
        """Describe a problem that installing again would mend."""
        install = partial(self.install, agent, home)
        return HookProblem(message, f"run `brain-inject install {self.name}`", install)
