"""Narrowing a type with <constraints>, and making an array type with [sizes]."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING

from hideseek.authoring.inkling.syntax import Node, name_of
from hideseek.authoring.inkling.tape import Scalar
from hideseek.authoring.inkling.types import MOST_NUMBERS, Number, Sequence, Text, Type
from hideseek.authoring.inkling.values import Value, describe

if TYPE_CHECKING:
    from hideseek.authoring.inkling.expressions import Expressions


def ranged(walk: "Expressions", node: Node, base: Node, low: Node, high: Node, step: Node | None) -> Type:
    wide, first, last = walk.type(base), walk.constant(low), walk.constant(high)
    if not 0 <= last - first < math.inf:
        raise walk.source.error(low, f"a range runs from low to high, not from {first:g} to {last:g}")
    spacing = walk.constant(step) if step else getattr(wide, "step", None)
    if spacing is not None and not (spacing > 0 and (last - first) / spacing < 2**64):
        raise walk.source.error(step or node, f"a step must be above 0 and not minute, but is {spacing:g}")
    return _narrowed(walk, node, wide, Number.stepped(first, last, spacing) if spacing else Number(first, last))


def enumerated(walk: "Expressions", node: Node, base: Node, members: tuple[Node, ...]) -> Type:
    wide = walk.type(base)
    names = tuple(name_of(each.children[0]) for each in members if each.children[0])
    places = [each.children[1] for each in members]
    if names and len(set(names)) < len(members):
        raise walk.source.error(members[0], "give each value a name of its own, or name none")
    if len(members) > MOST_NUMBERS:
        raise walk.source.error(node, f"a type lists at most {MOST_NUMBERS:,} values")
    if isinstance(wide, Text):
        texts = [walk.fixed(walk.value(each), each) for each in places]
        for text, place in zip(texts, places, strict=True):
            if not (isinstance(text, Scalar) and isinstance(text.kind, Text)):
                raise walk.source.error(place, f"expected a string, got {describe(text)}")
        return _narrowed(walk, node, wide, Text(tuple(str(text.constant) for text in texts), names))
    numbers = [walk.constant(each) for each in places]
    if any(first >= second for first, second in pairwise(sorted(numbers) if names else numbers)):
        raise walk.source.error(
            members[0], "named values must differ" if names else "list the values in increasing order"
        )
    return _narrowed(walk, node, wide, Number.of(*numbers, names=names))


def array_type(walk: "Expressions", node: Node, element: Value, size: int) -> Type:
    """In number[A][B] the first size is that of the first index, so a later one goes innermost."""
    kind = walk.type_of(element, node, constants_only=True)
    if kind.size * size > MOST_NUMBERS:
        raise walk.source.error(node, f"a value may hold {MOST_NUMBERS:,} numbers")
    levels, base = 0, node.children[0]
    while base.data == "index":
        levels, base = levels + 1, base.children[0]

    def inserted(outer: Type, below: int) -> Type:
        if below and isinstance(outer, Sequence):
            return Sequence((inserted(outer.elements[0], below - 1),) * len(outer.elements))
        return Sequence((outer,) * size)

    return walk.type_of(inserted(kind, levels), node)


def _narrowed(walk: "Expressions", node: Node, wide: Type, narrow: Number | Text) -> Type:
    if type(wide) is not type(narrow) or not wide.covers(narrow):  # type: ignore[arg-type]
        raise walk.source.error(node, f"{narrow} does not narrow {wide}")
    return narrow
