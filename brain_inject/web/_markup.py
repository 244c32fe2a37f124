"""Markdown as a tree of tags and texts. The page builds elements from it and parses no HTML."""

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from markdown_it.tree import SyntaxTreeNode

from brain_inject.walker.links import MAX_READ_CHARS, Link, link_of, make_parser

Node: TypeAlias = "str | tuple[str, dict[str, str], list[Node]]"
LinkResolver = Callable[[Link], str | None]

_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
_MAX_DEPTH = 50
_INLINE_TAGS = ("a", "code", "em", "s", "span", "strong")
_PARSER = make_parser().enable(["table", "strikethrough"])


def tree_of(text: str, follow: LinkResolver) -> list[Node]:
    """Parse Markdown into a tree. A very long or deeply nested text stays plain text.

    `follow` returns the address to which a link leads.
    """
    if len(text) <= MAX_READ_CHARS:
        tokens = _PARSER.parse(text)
        if all(inner.level < _MAX_DEPTH for token in tokens for inner in token.children or ()):
            return list(_children(SyntaxTreeNode(tokens), follow))
    return [("pre", {}, [text])]


def opening_of(text: str, chars: int) -> str:
    """Give the first words of some Markdown, on one line and without its marks."""

    def words(node: Node) -> str:
        if isinstance(node, str):
            return node
        inner = "".join(map(words, node[2]))
        return inner if node[0] in _INLINE_TAGS else f" {inner} "

    tree = tree_of(text[: 4 * chars], lambda _link: None)
    return " ".join("".join(map(words, tree)).split())[:chars]


def _children(parent: SyntaxTreeNode, follow: LinkResolver) -> Iterator[Node]:
    for node in parent.children:
        match node.type:
            case "text" | "text_special":
                yield node.content
            case "softbreak":
                yield "\n"
            case "code_inline":
                yield "code", {}, [node.content]
            case "fence" | "code_block":
                yield "pre", {}, [node.content]
            case "image":  # loading it would tell its host that the note was read
                yield "span", {}, [f"[image: {node.content or node.attrs['src']}]"]
            case "link" | "wikilink":
                yield _link(node, follow)
            case _ if node.tag and not node.hidden:
                start = {"start": str(node.attrs["start"])} if "start" in node.attrs else {}
                yield node.tag, start, list(_children(node, follow))
            case _:
                yield from _children(node, follow)


def _link(node: SyntaxTreeNode, follow: LinkResolver) -> Node:
    token = node.to_tokens()[0]
    label = [token.content.rpartition("|")[2]] if node.token else list(_children(node, follow))
    if _WEB_URL.match(href := str(token.attrs.get("href", ""))):
        return "a", {"url": href}, [*label]
    address = (link := link_of(token)) and follow(link)
    return ("a", {"address": address}, [*label]) if address else ("span", {}, [*label])
