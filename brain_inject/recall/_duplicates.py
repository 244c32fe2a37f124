"""Find the candidates that add no fact to a better one.

Vectors see that two notes are about one thing, but not whether they say the same about it, so words
decide. In doubt both are kept: a repeat costs a few tokens, and a hidden fact may cost much more.
"""

from collections import Counter
from collections.abc import Sequence, Set

import numpy as np
from numpy.typing import NDArray

from brain_inject.recall._statements import Statement, statements_of, term_of
from brain_inject.walker.probe import Profile
from fragments_indexer import Passage

_RELATED, _ALIKE_IF_LINES, _ALIKE_IF_SHORT, _ALIKE = 0.3, 0.4, 0.62, 0.9
_LINE_CHARS, _SHORT_CHARS = 200, 400
_MIN_SHARED_TERMS = 2
_MIN_CHORUS = 4
"""So many wordings of one fact show which words are the fact, and which only the wording."""
_MAX_LOOSE_WORDS = 2


def compare_subjects(
    passages: Sequence[Passage], profiles: Sequence[Profile]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Give two matrices over the pairs of passages: which are related, and which are alike.

    Related passages are on one subject, and compete in the gate. Alike ones do not, and may be
    duplicates: they are nearer still, or are one-line notes that name the same thing.
    """
    terms = [passage.terms.keys() for passage in passages]
    shared = np.array([[len(a & b) for b in terms] for a in terms])
    directions = [profile.direction for profile in profiles if profile.direction is not None]
    if len(directions) == len(passages):
        similarity = np.array(directions) @ np.array(directions).T
    else:
        similarity = 2 * shared / np.maximum(np.add.outer(shared.diagonal(), shared.diagonal()), 1)
    short = np.array([len(passage.text) <= _SHORT_CHARS for passage in passages])
    line = np.array([len(each.text) <= _LINE_CHARS and each.chunk_count == 1 for each in passages])
    alike = similarity >= np.where(np.outer(short, short), _ALIKE_IF_SHORT, _ALIKE)
    alike |= np.outer(line, line) & (shared >= _MIN_SHARED_TERMS) & (similarity >= _ALIKE_IF_LINES)
    np.fill_diagonal(alike, val=True)
    for middle in range(len(alike)):  # two wordings may be alike only by way of a third
        alike |= np.outer(alike[middle], alike[middle])
    return similarity >= _RELATED, alike


def find_duplicates(
    passages: Sequence[Passage],
    alike: NDArray[np.bool_],
    passed: NDArray[np.bool_],
    cue_terms: Set[int],
) -> set[int]:
    """Give the indexes of the passed passages that only repeat an earlier one."""
    duplicates: set[int] = set()
    for group in {tuple(np.flatnonzero(row).tolist()) for row in alike}:
        if len(contenders := [i for i in group if passed[i]]) < 2:
            continue
        statements = dict(zip(group, statements_of([passages[i] for i in group]), strict=True))
        chorus = _chorus(list(statements.values()), cue_terms)
        kept: list[Statement] = []
        for i in contenders:
            if any(_repeats(statements[i], old, chorus) for old in kept):
                duplicates.add(i)
            else:
                kept.append(statements[i])
    return duplicates


def _repeats(new: Statement, old: Statement, chorus: Sequence[Statement]) -> bool:
    says_no_more = new.words <= old.words or (new in chorus and old in chorus)
    return says_no_more and not new.contradicts(old)


def _chorus(statements: Sequence[Statement], cue_terms: Set[int]) -> list[Statement]:
    """Find the wordings of a fact that many notes repeat. They may differ by a loose word or two.

    The fact is the words that most of them have. Those might be only the subject of many facts, so
    they must be all that some note says, or else hold a number that the cues lack.
    """
    counts = Counter(word for each in statements for word in each.words)
    fact = {word for word, count in counts.items() if count > len(statements) / 2}
    asked = {word for word in counts if term_of(word) in cue_terms}
    wordings = [each for each in statements if _is_wording(each, fact, asked)]
    has_number = any(word[0].isdigit() for word in fact - asked)
    is_whole = has_number or any(each.words <= fact for each in wordings)
    return wordings if is_whole and len(wordings) >= _MIN_CHORUS else []


def _is_wording(statement: Statement, fact: Set[str], asked: Set[str]) -> bool:
    """Say whether a note gives a fact with no other value, and no name or clause of its own."""
    lacked, added = fact - statement.words, statement.words - fact
    if len(statement.denied) == 1 and not lacked:  # "tabs, not spaces" says no more than "tabs"
        added -= statement.denied
    loose = added - asked
    if added & statement.particulars or len(loose) > _MAX_LOOSE_WORDS:
        return False
    if any(clause & loose and clause.isdisjoint(fact) for clause in statement.clauses):
        return False
    if not (lacked and added):
        return True
    # It has other words in place of some of the fact's, which may only be those of the question.
    has_answer = bool(statement.particulars & (fact - asked))
    is_swap = len(lacked) == len(added) == 1
    return lacked <= asked and not is_swap and (has_answer or (len(lacked) > 1 and not loose))
