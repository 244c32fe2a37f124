"""The operations that search, list, show, walk and tidy fragments.

A slow import that only one of them needs is made inside that function.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from brain_inject.bank.settings import bank_settings
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.service import Service
from brain_inject.errors import UsageError
from brain_inject.harnesses.transcripts.tool_calls import subfolder_of
from brain_inject.protocol.browsing import Listed, Selection, Shown, Trail, Walk
from brain_inject.protocol.conversation import Conversation
from brain_inject.protocol.search import MAX_HITS, Hit, Query
from brain_inject.protocol.tidy import PhraseQuery, Suggestion
from brain_inject.recall.packages import of_other_packages
from fragments_indexer import IndexerError

_EMBEDDING_TIMEOUT_S = 30
_MORE_HITS, _OTHER_PACKAGE = 10, 0.5
"""In a monorepo, another package's note is ranked as if it had this share of its score."""
_TWIN_MODEL_TIMEOUT_S, _TWIN_VECTORS_TIMEOUT_S = 3, 0.3


def search(service: Service, project: Path, query: Query) -> list[Hit]:
    """Search a bank. If the agent learns, a search that finds nothing is noted as a gap."""
    bank = service.ready_bank(project, vectors=query.mode != "keyword")
    with service.model.embedder.precedence.urgent():
        hits = _this_package_first(bank, project, query)
    if bank.agent.paths.learning.exists():
        from brain_inject.learning.gaps import is_gap, note_gap

        if is_gap(query, hits):
            service.run_later(lambda: note_gap(bank.agent, query.text))
    return hits


def _this_package_first(bank: OpenBank, folder: Path, query: Query) -> list[Hit]:
    root = Path(bank.agent.root)
    moment = Conversation(query.text, folder=subfolder_of(str(folder), root))
    if not (others := of_other_packages(moment, bank.walker.triggers, root)):
        return bank.library.search(query)
    wider = max(query.limit, min(query.limit + _MORE_HITS, MAX_HITS)) if query.limit > 0 else 0
    hits = bank.library.search(replace(query, limit=wider))
    return sorted(
        hits,
        key=lambda hit: hit.score * (_OTHER_PACKAGE if hit.address in others else 1),
        reverse=True,
    )[: query.limit]


def search_while_typing(service: Service, project: Path, query: Query) -> list[Hit]:
    """Search for the page. A half-written query that finds nothing is no gap in memory."""
    library = service.ready_bank(project).library
    with service.model.embedder.precedence.urgent():
        return library.search(query)


def search_line(service: Service, project: Path, request: bytes) -> bytes:
    """Run a whole `search` command for `cli/shortcut.py`.

    The request is a style and the arguments, and the result is stdout and stderr. NULs join both.
    """
    from brain_inject.protocol.search_line import parse_arguments

    style, *arguments = request.decode(errors="surrogateescape").split("\0")
    line = parse_arguments(arguments)
    hits = search(service, project, line.query)
    streams = line.printed(hits, service.bank(project).agent, styled=style == "styled")
    return "\0".join(streams).encode(errors="backslashreplace")


def list_fragments(service: Service, project: Path, selection: Selection) -> list[Listed]:
    """List a bank's fragments as they are on disk now."""
    return service.refreshed_bank(project).library.listing(selection)


def show(service: Service, project: Path, name: str) -> Shown:
    """Give one fragment."""
    return service.refreshed_bank(project).library.show(name)


def walk(service: Service, project: Path, request: Walk) -> Trail:
    """Walk from a fragment or a query."""
    from brain_inject.walker.walk import walk

    service.refreshed_bank(project)
    return walk(service.ready_bank(project).library, request)


def tidy(service: Service, project: Path, _nothing: None) -> list[Suggestion]:
    """Find what to tidy in a bank, as it is on disk now."""
    from brain_inject.tending.tidy import stale_notes, suggestions

    service.refreshed_bank(project)
    bank = service.ready_bank(project)
    if not bank.walker.has_model:
        raise UsageError("`tidy` needs the model, which is not loaded; see `brain-inject status`")
    if not bank.refresher.wait(_EMBEDDING_TIMEOUT_S, vectors=True):
        raise UsageError("the bank is still being indexed; run `brain-inject index` first")
    bank.removed_files.refresh(timeout=_EMBEDDING_TIMEOUT_S)
    return [*suggestions(bank.library), *stale_notes(bank.library, bank.removed_files)]


def find_twin(service: Service, project: Path, path: str) -> str | None:
    """Index a new fragment, and name another that says nearly the same."""
    from brain_inject.tending.twins import twin_of

    bank = service.refreshed_bank(project)
    service.model.wait(_TWIN_MODEL_TIMEOUT_S)
    bank.refresher.wait(_TWIN_VECTORS_TIMEOUT_S, vectors=True)
    with suppress(UsageError, IndexerError):  # the note is saved, and `doctor` names such faults
        return twin_of(bank.library, path, bank_settings(service.home, bank.agent).tiers)
    return None


def match_phrases(service: Service, project: Path, query: PhraseQuery) -> list[list[int]]:
    """Give, for each `when` phrase, the prompts at which `why` would name it."""
    from brain_inject.recall.phrases import prompts_that_fire

    bank = service.ready_bank(project)
    if not bank.walker.has_model:
        raise UsageError("`when` needs the model, which is not loaded; see `brain-inject status`")
    return prompts_that_fire(query.phrases, query.prompts, service.model.embedder)
