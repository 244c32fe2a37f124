"""Give a fragment's address, and find the fragment that a user's name for it means."""

from collections.abc import Callable, Mapping, Sequence

from brain_inject.bank.agent import address_of
from brain_inject.errors import UsageError
from brain_inject.protocol.search import Hit
from fragments_indexer import Collection, Outline, Passage, composed

_MAX_SUGGESTIONS = 5


def address(fragment: Outline | Passage | Hit) -> str:
    """Give a fragment's path, with its collection unless that is the bank's own."""
    return address_of(fragment.collection, fragment.path)


def find_fragment(
    name: str, outlines: Sequence[Outline], collections: Mapping[str, Collection]
) -> Outline | None:
    """Match an address or an absolute path, and else an end of a path. The suffix is optional."""
    # The exact spelling goes first, since on Linux two names may differ in an accent's form alone.
    forms: list[Callable[[str], str]] = [str] if name.isascii() else [str, composed]
    for form in forms:
        for spelling in (form(name), form(f"{name}.md")):
            for each in outlines:
                if name.startswith("/"):
                    names = [str(collections[each.collection].file_of(each.path))]
                else:
                    names = [address(each), f"{each.collection}:{each.path}"]
                if spelling in map(form, names):
                    return each
    ending = composed(f"/{name}")
    found = [
        each
        for each in outlines
        for path in [composed(f"/{each.path}")]
        if path.endswith(ending) or path.rpartition(".")[0].endswith(ending)
    ]
    if len(found) > 1:
        choices = ", ".join(map(address, found[:_MAX_SUGGESTIONS]))
        raise UsageError(f"{name!r} fits {len(found)} fragments; name one, such as {choices}")
    return found[0] if found else None
