"""The tools that write, edit and forget fragments. The docstrings are what the agent reads."""

from typing import Annotated, Literal

from pydantic import Field

from brain_inject.bank import forget as forgetting
from brain_inject.bank.audience import audience_meant
from brain_inject.bank.fragment_paths import existing_path
from brain_inject.bank.remember import remember as save_fragment
from brain_inject.bank.remember import secret_warning
from brain_inject.errors import UsageError
from brain_inject.mcp._tool import McpTool, Project
from brain_inject.protocol import operations
from brain_inject.protocol.remembering import index_and_advise
from brain_inject.text.secrets import redact

Texts = tuple[str, ...] | str
NotePath = Annotated[str, Field(description="The note's path, as search or a block gives it.")]


def remember(
    project: Project,
    text: Annotated[str, Field(description="Markdown: a `# title` line, then the note.")],
    bucket: Annotated[
        str, Field(description="A subfolder, such as `decisions`, `pitfalls` or `preferences`.")
    ] = "",
    tags: tuple[str, ...] = (),
    *,
    kind: Literal["", "rule", "pitfall", "decision", "reference", "status"] = "",
    when: Annotated[
        Texts, Field(description="Two or three things that the user might say just before.")
    ] = (),
    commands: Annotated[
        Texts, Field(description="First words of the wrong command, or of the step it precedes.")
    ] = (),
    paths: Annotated[Texts, Field(description="Gitignore patterns of the files it is for.")] = (),
    errors: Annotated[Texts, Field(description="Exact pieces of the errors it explains.")] = (),
    always: Annotated[
        bool, Field(description="Only if the user asks: show it in every conversation.")
    ] = False,
    hold: Annotated[
        bool, Field(description="Only if the user asks: stop its `commands` once.")
    ] = False,
    replaces: Annotated[
        str, Field(description="A note that this one retires. Its triggers go with it.")
    ] = "",
    private: Annotated[
        bool, Field(description="It is about this user or machine, so keep it out of git.")
    ] = False,
    everywhere: Annotated[
        bool, Field(description="Only if the user asks: keep it for all their projects.")
    ] = False,
) -> str:
    """Save a note that will surface by itself in a later conversation.

    Use it when the user corrects you, states a preference, makes a decision or says "remember",
    and when you have solved something hard. Keep one idea to a note, and let it stand alone, with
    its reason. Leave out secrets, progress reports and whatever the code already says.
    Give triggers for the moment just before it matters, when nobody has thought of it yet:
    - "Use pnpm, never npm": kind rule, when ["add lodash"], commands ["npm install", "npm i"]
    - "Run the linter before committing": kind rule, when ["commit this"], commands ["git commit"]
    - "Stop the worker before migrating": kind pitfall, paths ["db/migrations/**"],
      errors ["waiting for lock"]
    An empty list beats a loose one. Link related notes as [[file-name]].
    """
    lists = {"when": when, "commands": commands, "paths": paths, "errors": errors}
    triggers = {"kind": kind, **lists, "always": always, "hold": hold}
    audience = audience_meant(private=private, everywhere=everywhere)
    file = save_fragment(
        project.agent, text, bucket, tags, triggers=triggers, replaces=replaces, audience=audience
    )
    advice = index_and_advise(project.agent, project.client, file, text)
    retired = [f"Forgot {replaces}."] if replaces else []
    return "\n".join([f"Remembered {file}", *retired, *(f"Warning: {line}." for line in advice)])


def edit(
    project: Project,
    path: NotePath,
    old_text: Annotated[str, Field(description="A piece that the file has exactly once.")],
    new_text: str,
) -> str:
    """Replace a piece of one of your notes, in its text or its front matter.

    Use it when a note is partly wrong or its triggers miss. Read the note with show first.
    """
    from brain_inject.tending import editing

    text, version = editing.read(project.agent, path := existing_path(project.agent, path))
    if (count := text.count(old_text) if old_text else 0) != 1:
        raise UsageError(f"{path} has old_text {count} times; give a piece that it has once")
    saved = editing.save(project.agent, path, text.replace(old_text, redact(new_text)), version)
    project.client.call(operations.REFRESH, None)
    warnings = secret_warning(new_text), saved.warning
    return "\n".join([f"Edited {path}", *(f"Warning: {each}." for each in warnings if each)])


def forget(project: Project, path: NotePath) -> str:
    """Take one of your notes out of the bank. The user can put it back.

    Use it when a note is no longer true, or when the user asks you to forget it.
    """
    gone = forgetting.forget(project.agent, path)
    project.client.call(operations.REFRESH, None)
    return f"Forgot {gone.path}. `brain-inject forget --undo` puts it back."


TOOLS = [McpTool(remember, "adds"), McpTool(edit, "changes"), McpTool(forget, "changes")]
