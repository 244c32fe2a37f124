"""The operations that tell the page what condition the fragments are in."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from brain_inject.bank.agent import SESSIONS
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.service import Service
from brain_inject.protocol.browsing import Shown
from brain_inject.protocol.survey import Condition, Survey
from brain_inject.walker.addresses import address
from fragments_indexer import Filter, Outline, digest_of


def survey(service: Service, project: Path, known: str | None) -> Survey | None:
    """Describe every fragment, unless the caller's version is still current."""
    bank = service.ready_bank(project, vectors=False) if known else service.refreshed_bank(project)
    bank.removed_files.refresh()
    index, sources = bank.library.index, bank.sources()
    state = (
        (bank.opened_at, index.generation, index.triggers_version, bank.removed_files.version),
        (sorted(sources.feedback.muted), sources.disputes),
    )
    if (version := digest_of(ascii(state).encode())) == known:
        return None
    outlines = index.outlines(Filter(tuple(bank.agent.all_collections)))
    return Survey(version, list(_conditions(bank, outlines)))


def inspect(
    service: Service, project: Path, name: str
) -> tuple[Shown, Condition, dict[str, object]]:
    """Give one fragment, its condition, and the triggers that are in force for it."""
    bank = service.refreshed_bank(project)
    found = bank.library.get(name)
    (condition,) = _conditions(bank, [found])
    return bank.library.shown(found), condition, bank.walker.triggers.of(found).fields


def _conditions(bank: OpenBank, outlines: Sequence[Outline]) -> Iterator[Condition]:
    walker, sources, table = bank.walker, bank.sources(), bank.walker.triggers
    transcripts = SESSIONS if bank.agent.keeps_sessions else None
    notes = [each for each in outlines if each.collection != transcripts]
    stale = bank.removed_files.named_by(bank.library, notes)
    for each in outlines:
        name, triggers = address(each), table.of(each)
        yield Condition(
            name,
            each.title,
            muted=name in sources.feedback.muted,
            removed_files=tuple(stale.get(each, ())),
            disagrees_with=tuple(map(address, walker.passages(sources.disputes.get(name, ())))),
            untriggered=not (
                triggers.say_when or triggers.always or each.collection == transcripts
            ),
        )
