"""The page's operations that create, save, move, forget and restore notes. None loses a text."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from brain_inject.bank import forget as forgetting
from brain_inject.bank.audience import Audience
from brain_inject.bank.fragment_paths import checkout_for_writing, path_in_bank
from brain_inject.bank.remember import remember
from brain_inject.errors import UsageError
from brain_inject.protocol.remembering import index_and_advise
from brain_inject.tending import changes, editing
from brain_inject.tending.plans import plan_move
from brain_inject.web._context import PageContext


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
    """A fragment's new bucket or path, and its new audience."""

    address: str
    to: str
    audience: Audience


def create(page: PageContext, note: NewNote) -> dict[str, object]:
    """Write a new note, as `remember` does."""
    agent = page.agent
    file = remember(agent, note.text, note.bucket.strip(), audience=note.audience)
    advice = index_and_advise(agent, page.client, file, note.text)
    return {"address": path_in_bank(agent, str(file)), "advice": advice}


def save(page: PageContext, edited: EditedText) -> str | None:
    """Write an edit, unless the file has changed meanwhile. Say what of it was not understood."""
    saved = editing.save(
        page.agent, edited.file, edited.text, edited.version, keep_old=edited.keep_old
    )
    page.reindex()
    return saved.warning


def compare(page: PageContext, edited: EditedText) -> dict[str, object] | None:
    """Give the version on disk, and how an edit differs from it. Give None if the file is gone."""
    if not page.agent.notes.file_of(path_in_bank(page.agent, edited.file)).exists():
        return None
    text, version = editing.read(page.agent, edited.file)
    lines = difflib.unified_diff(text.splitlines(), edited.text.splitlines(), lineterm="")
    return {"version": version, "diff": "\n".join(lines)}


def set_aside(page: PageContext, edited: EditedText) -> str:
    """Keep an edit that is not saved among the forgotten notes, and give its id there."""
    content = edited.text.encode(errors="replace")
    return _id_of(forgetting.keep_version(page.agent, edited.file, edited.audience, content))


def move(page: PageContext, place: NewPlace) -> str:
    """Move a note, keeping the links to it, and give its new address."""
    agent = checkout_for_writing(page.agent)
    plan = plan_move(agent, place.address, place.to.strip(), place.audience)
    changes.apply(agent, plan)
    page.reindex()
    return plan.outcome.into[0]


def forget(page: PageContext, address: str) -> str:
    """Forget a note, and give its id among the forgotten ones."""
    gone = forgetting.forget(page.agent, address)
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
    gone = _find(page, its_id)
    place = page.agent.notes.place_of(gone.path)
    return {
        "path": gone.path,
        "when": gone.when,
        "audience": gone.audience,
        "text": Path(gone.file).read_text("utf-8-sig", "replace"),
        "replaces": place.file.exists() and place.audience == gone.audience,
    }


def restore(page: PageContext, its_id: str) -> str:
    """Put a forgotten note back, and give its address. One that has its place is forgotten."""
    agent = page.agent
    gone = _find(page, its_id)
    file = forgetting.put_back(agent, gone, swap=True)
    page.reindex()
    return agent.notes.path_of(file) or gone.path


def _id_of(gone: forgetting.Forgotten) -> str:
    """Name a forgotten version. No fragment's address begins with a slash."""
    return f"/{gone.when:%Y%m%dT%H%M%S.%f}/{gone.path}"


def _find(page: PageContext, its_id: str) -> forgetting.Forgotten:
    for each in forgetting.forgotten(page.agent):
        if _id_of(each) == its_id:
            return each
    raise UsageError("it is no longer among the forgotten notes")


OPERATIONS = {
    each.__name__: each
    for each in (create, save, compare, set_aside, move, forget, forgotten, read_forgotten, restore)
}
