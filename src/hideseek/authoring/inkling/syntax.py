"""Reading and parsing a program, and errors that point into it."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lexer import PatternStr

from hideseek.core.errors import InputError

LARGEST_FILE_BYTES = 100_000
DEEPEST_NESTING = 120
SHOWN_COLUMNS = 100
MOST_SUGGESTIONS = 8
VERSION = re.compile(r'(?:\s|#[^\n]*+)*+inkling\s*"([^"\n]*)"')

Node = Any  # a Lark tree or token


class InklingError(InputError):
    is_located = True  # so that nobody wraps it with a place in Python


class Source:
    def __init__(self, name: str, text: str) -> None:
        self.name, self._text = name, text

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            if path.stat().st_size > LARGEST_FILE_BYTES:
                raise InputError(f"{path} is larger than an Inkling file may be ({LARGEST_FILE_BYTES:,} bytes)")
            # What is not UTF-8 is harmless in a comment, and the grammar refuses it anywhere else.
            return cls(str(path), path.read_text(encoding="utf-8-sig", errors="replace"))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None

    def error(self, node: Node, message: str) -> InklingError:
        return InklingError(self.describe(node, message))

    def locate(self, node: Node, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function of ours, and point any complaint of its at the node."""
        try:
            return function(*arguments)
        except InputError as error:
            raise self.error(node, str(error)) from None

    def describe(self, node: Node, message: str) -> str:
        place = node.meta if isinstance(node, Tree) else node
        return self._at(place.line, place.column, message)

    def parse(self) -> Tree[Token]:
        version = VERSION.match(self._text)
        if not version or version[1] != "2.0":
            problem = 'a program starts with `inkling "2.0"`. Inkling 1 and the ink story language are not supported'
            if "\0" in self._text:
                problem = "this is not UTF-8 text; save it as UTF-8"
            raise InklingError(self._at(1, 1, problem))
        try:
            tree = _parser().parse(self._text)
        except UnexpectedCharacters as error:
            raise self.error(error, f"unexpected character {error.char!r}") from None
        except UnexpectedToken as error:
            word = ">=" if self._text.startswith(">=", error.token.start_pos) else str(error.token)  # two tokens
            found = "end of file" if error.token.type == "$END" else repr(word)
            raise self.error(error, f"unexpected {found}{_expectation(error.accepts or set())}") from None
        level = [tree]
        for _ in range(DEEPEST_NESTING):
            level = [child for each in level for child in each.children if isinstance(child, Tree)]
        if level:
            raise self.error(level[0], f"this nests deeper than {DEEPEST_NESTING} levels")
        return tree

    def _at(self, line: int, column: int, message: str) -> str:
        first = max(0, column - SHOWN_COLUMNS)
        text = self._text.split("\n")[line - 1][first : first + 2 * SHOWN_COLUMNS].replace("\t", " ")
        shown = "".join(letter if letter.isprintable() else "?" for letter in text)
        return f"{self.name}:{line}:{column}: {message}\n    {shown}\n    {' ' * (column - 1 - first)}^"


def name_of(token: Node) -> str:
    return str(token).strip("`")


def parts(node: Node, kind: str) -> list[Node]:
    return [child for child in node.children if isinstance(child, Tree) and child.data == kind]


def only(source: Source, node: Node, kind: str, required: bool = False) -> Node:
    """The node's one part of this kind, or None."""
    found = parts(node, kind)
    if len(found) > 1:
        raise source.error(found[1], f"there can be only one {kind} here")
    if required and not found:
        raise source.error(node, f"this needs a {kind}")
    return found[0] if found else None


@cache
def _parser() -> Lark:
    whole = {"AT_LEAST": lambda token: token.update(value=">=")}
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", propagate_positions=True, lexer_callbacks=whole)


def _expectation(terminals: set[str]) -> str:
    words = set()
    for name in terminals - {"$END"}:
        pattern = _parser().get_terminal(name).pattern
        if isinstance(pattern, PatternStr) or name in ("NAME", "NUMBER", "STRING"):
            words.add(repr(pattern.value) if isinstance(pattern, PatternStr) else f"a {name.lower()}")
    return f"; expected {' or '.join(sorted(words))}" if 0 < len(words) <= MOST_SUGGESTIONS else ""
