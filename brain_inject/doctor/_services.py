"""Checks of the daemon, the embedding model, the settings and the databases."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from brain_inject.bank.embedding_model import LANGUAGE_FIX, fetch_model, language_problem
from brain_inject.bank.marks import FeedbackFile
from brain_inject.bank.settings import bank_settings, user_settings
from brain_inject.doctor._context import CheckContext, SkippedError
from brain_inject.doctor.findings import Finding
from brain_inject.errors import BrainInjectError, UsageError
from brain_inject.history.recall_log import RecallLog
from brain_inject.protocol import operations
from brain_inject.system.sqlite_file import DamagedFileError
from fragments_indexer import model_damage


def daemon(context: CheckContext) -> Iterator[Finding]:
    """Check that the daemon starts. Starting it also replaces one that hangs."""
    if context.daemon_failure:
        yield Finding("problem", context.daemon_failure, "mend what that names")
    else:
        status = context.client.call(operations.DAEMON_STATUS, 0)
        yield Finding("ok", f"running (pid {status.pid}, version {status.version})")


def model(context: CheckContext) -> Iterator[Finding]:
    """Check that the model is loaded, and that its files have not been damaged since."""
    status = context.client.wait_for_model()
    damage = model_damage(status.model, context.home.models)
    if not (status.model_problem or damage):
        yield Finding("ok", f"{status.model} is loaded")
        yield from _language_findings(context)
        return
    effect = "only keywords are searched" if status.model_problem else "the next start will fail"
    fix = "go online, so that it can be downloaded again"
    if Path(status.model).is_absolute() or not (damage or "download" in str(status.model_problem)):
        fix = f"check `model` in {context.home.settings}, and that it can be downloaded"
    message = f"{damage or status.model_problem}, so {effect}"
    yield Finding("problem", message, fix, partial(_reload_model, context))


def _language_findings(context: CheckContext) -> Iterator[Finding]:
    shares = {}
    with suppress(BrainInjectError):  # other checks say why
        shares["fragments"] = context.client.call(operations.BANK_STATUS, None).unreadable_share
        shares["entries"] = context.client.call(operations.STORE_STATUS, None).unreadable_share
    for what, share in shares.items():
        if problem := language_problem(share, what):
            yield Finding("note", problem, LANGUAGE_FIX)


def _reload_model(context: CheckContext) -> None:
    fetch_model(context.home, context.warn)
    context.client.call(operations.REFRESH, None)
    context.client.wait_for_model()


def settings(context: CheckContext) -> Iterator[Finding]:
    """Check that the user's settings and the bank's can be read."""
    try:
        mine = user_settings(context.home)
        bank_settings(context.home, context.agent)
    except UsageError as error:
        yield Finding("problem", str(error), "mend the file; nothing is recalled until then")
    else:
        files = [context.home.settings, context.agent.settings_file]
        yield Finding("ok", " and ".join(str(f) for f in files if f.exists()) or "all defaults")
        if mine.learn_in_background and mine.learn_commands is None:
            waiting = "background learning leaves out commands and errors until you are asked"
            yield Finding("note", waiting, "run `brain-inject learn` on a terminal")


def back_ends(context: CheckContext) -> Iterator[Finding]:
    """Check that the feedback file, the recall log and the store can be opened."""
    log = RecallLog(context.home, context.agent)
    problems = []
    try:
        FeedbackFile(context.agent).read()
    except UsageError as error:
        problems.append(Finding("problem", str(error), "until then, recall heeds no feedback"))
    try:
        log.all()
    except UsageError as error:
        repair = log.file.unlink if isinstance(error, DamagedFileError) else None
        problems.append(Finding("problem", str(error), "delete the log", repair))
    yield from problems
    yield _check_store(context)


def _check_store(context: CheckContext) -> Finding:
    try:
        configured = user_settings(context.home)
    except UsageError:
        raise SkippedError("settings") from None
    file = context.agent.paths.store
    fix = "put back a copy, or move it away to begin anew"
    if not configured.store_url and (damage := _store_damage(file)):
        return Finding("problem", f"the store {file} is damaged ({damage})", fix)
    try:
        status = context.client.call(operations.STORE_STATUS, None)
    except BrainInjectError as error:
        fix = "start the server, or check `store_url`" if configured.store_url else "do as it says"
        return Finding("problem", str(error), fix)
    qdrant = "Qdrant on a server" if configured.qdrant_url else "Qdrant in the daemon"
    entries = sum(status.entries.values())
    store = f"store in {status.place} (entries: {entries:,})" if status.place else "no store yet"
    if status.is_polling:
        late = "its notifications do not arrive, so other machines' events come half a second late"
        fix = "if `store_url` names a pooler, use its session mode or connect directly"
        return Finding("note", f"{qdrant}; {store}; {late}", fix)
    return Finding("ok", f"{qdrant}; {store}")


def _store_damage(file: Path) -> str | None:
    """Describe any damage to a store's file. The daemon checks that only when it opens it."""
    if file.is_file() and not file.stat().st_size:
        return "it is empty"  # SQLite would take it for a new one, and delete the log beside it
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as db:
            verdict = " ".join(db.execute("PRAGMA quick_check(1)").fetchone()[0].split())
    except sqlite3.OperationalError:  # absent, locked or unreadable; the daemon says which
        return None
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if verdict == "ok" else verdict
