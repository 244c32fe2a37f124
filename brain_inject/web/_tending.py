"""The page's operations that create, save, move, forget and restore notes. None loses a text."""

import difflib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain_inject.bank import forget as forgetting
from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.audience import Audience
from brain_inject.bank.fragment_paths import audience_folder, checkout_for_writing, path_in_bank
from brain_inject.bank.remember import remember
from brain_inject.errors import UsageError
from brain_inject.protocol.remembering import index_and_advise
from brain_inject.tending import changes, editing
from brain_inject.tending.plans import plan_move
from brain_inject.web._context import PageContext
from fragments_indexer import UnreadableFragmentError, parse_fragment


@dataclass(frozen=True, slots=True)
class NewNote:
    """A note that has no file yet."""

    text: str
    bucket: str
    audience: Audience


@dataclass(frozen=True, slots=True)
class EditedText:
    """A fragment's new text, and the version from which it was edited."""

    file: str
    audience: Audience
    text: str
    version: str
    keep_old: bool = False


@dataclass(frozen=True, slots=True)
class NewPlace:
    """A fragment's new bucket or path, or its new audience."""

    file: str
    """Its address would not do, for that can pass to a note of another audience."""
    to: str = ""
    audience: Audience | None = None


def create(page: PageContext, note: NewNote) -> dict[str, object]:
    """Write a new note, as `remember` does."""
    agent = page.agent
    file = remember(agent, note.text, note.bucket.strip(), audience=note.audience)
    advice = index_and_advise(agent, page.client, file, note.text)
    facts = [line.partition("; ")[0] for line in advice]  # the rest is meant for an agent
    return {"address": path_in_bank(agent, str(file)), "advice": facts}


def save(page: PageContext, edited: EditedText) -> str | None:
    """Write an edit, unless the file has changed meanwhile. Say what of it was not understood."""
    saved = editing.save(
        page.agent, edited.file, edited.text, edited.version, keep_old=edited.keep_old
    )
    page.reindex()
    return saved.warning


def compare(page: PageContext, edited: EditedText) -> dict[str, object] | None:
    """Give the version on disk, and how an edit differs from it. Give None if the file is gone."""
    agent = page.agent
    if not agent.notes.file_of(path_in_bank(agent, edited.file)).exists():
        return None
    text, version = editing.read(agent, edited.file)
    lines = difflib.unified_diff(text.splitlines(), edited.text.splitlines(), lineterm="")
    return {"version": version, "diff": "\n".join(lines)}


def set_aside(page: PageContext, edited: EditedText) -> str:
    """Keep an edit that is not saved among the forgotten notes, and give its id there."""
    agent, content = page.agent, edited.text.encode(errors="replace")
    place = agent.notes.place_of(path_in_bank(agent, edited.file))
    audience = place.audience if place.file.exists() else edited.audience
    return _id_of(forgetting.keep_version(agent, edited.file, audience, content))


def move(page: PageContext, place: NewPlace) -> str:
    """Move a note, keeping the links to it, and give its new address."""
    agent = checkout_for_writing(page.agent)
    plan = plan_move(
        agent, f"{OWN}:{path_in_bank(page.agent, place.file)}", place.to.strip(), place.audience
    )
    changes.apply(agent, plan)
    page.reindex()
    return plan.outcome.into[0]


def forget(page: PageContext, file: str) -> str:
    """Forget a note, and give its id among the forgotten ones."""
    gone = forgetting.forget(page.agent, file)
    page.reindex()
    return _id_of(gone)


def forgotten(page: PageContext, _body: None) -> list[dict[str, object]]:
    """List the forgotten notes, the latest first."""
    return [
        {"id": _id_of(each), "path": each.path, "when": each.when}
        for each in forgetting.forgotten(page.agent)
    ]


def read_forgotten(page: PageContext, its_id: str) -> dict[str, object]:
    """Give a forgotten note, and say whether another has its place."""
    gone = _find(agent := page.agent, its_id)
    return {
        "path": gone.path,
        "when": gone.when,
        "audience": gone.audience,
        "text": Path(gone.file).read_text("utf-8-sig", "replace"),
        "replaces": _file_for(agent, gone).exists(),
    }


def restore(page: PageContext, its_id: str) -> str:
    """Put a forgotten note back, and give its address. One that has its place is forgotten."""
    gone = _find(agent := page.agent, its_id)
    if (there := _file_for(agent, gone)).exists():
        is_same_note = _title_in(there) == _title_in(Path(gone.file))
        forgetting.forget(agent, str(there), keep_marks=is_same_note)
    file = forgetting.put_back(agent, gone)
    page.reindex()
    return agent.notes.path_of(file) or gone.path


def _id_of(gone: forgetting.Forgotten) -> str:
    """Name a forgotten version. No fragment's address begins with a slash."""
    return f"/{gone.when:%Y%m%dT%H%M%S.%f}/{gone.path}"


def _file_for(agent: Agent, gone: forgetting.Forgotten) -> Path:
    return audience_folder(agent, gone.audience) / gone.path


def _title_in(file: Path) -> str:
    with suppress(UnreadableFragmentError):
        return parse_fragment(file.read_bytes()).title
    return ""


def _find(agent: Agent, its_id: str) -> forgetting.Forgotten:
    for each in forgetting.forgotten(agent):
        if _id_of(each) == its_id:
            return each
    raise UsageError("it is no longer among the forgotten notes")


OPERATIONS = {
    each.__name__: each
    for each in (create, save, compare, set_aside, move, forget, forgotten, read_forgotten, restore)
}
