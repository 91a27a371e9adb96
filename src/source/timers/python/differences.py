"""Finds the places where a program takes one clock read from another."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from stamps import Route, Stamp, Stamps, copied_sequence
from syntax_index import callee_name, integer, is_operation, start_of, variable_key


class Difference(NamedTuple):
    node: ast.AST  # The expression, or the variable that an augmented assignment leaves it in
    closes: list[Stamp]
    opens: list[Stamp]
    certain: bool = True


def offset_of(index: ast.AST) -> tuple[str, int] | None:
    """("i", 1) for `i + 1`, ("", -2) for `-2`, and (":", 1) for `1:`."""
    if (number := integer(index)) is not None:
        return "", number
    if isinstance(index, ast.Slice):
        return ":", (integer(index.lower) or 0) if index.lower else 0
    if isinstance(index, ast.BinOp) and isinstance(index.left, ast.Name):
        step = integer(index.right)
        if step is not None and is_operation(index, ast.Add, ast.Sub):
            return index.left.id, step if is_operation(index, ast.Add) else -step
    return (index.id, 0) if isinstance(index, ast.Name) else None


def are_of_one_series(first: Stamp, second: Stamp) -> bool:
    """Whether both are reads by one call that were kept side by side, in a list or in objects."""
    one, other = first.route.load, second.route.load
    same_field = isinstance(one, ast.Attribute) and getattr(other, "attr", "") == one.attr
    return first.call is second.call and (
        same_field or (first.route.listed and second.route.listed)
    )


def are_neighbours(later: ast.AST, earlier: ast.AST) -> bool:
    if not isinstance(later, ast.Subscript) or not isinstance(earlier, ast.Subscript):
        return isinstance(later, ast.Name) and isinstance(earlier, ast.Name)  # From a zip
    first, second = offset_of(earlier.slice), offset_of(later.slice)
    return first is not None and second == (first[0], first[1] + 1)


class Differences:
    def __init__(self, stamps: Stamps) -> None:
        self.stamps = stamps
        self.index = stamps.index

    def __iter__(self) -> Iterator[Difference]:
        for node in self.index.nodes:
            found = self.difference_at(node)
            if found and found.closes and found.opens:
                yield from self.by_caller(found)

    def difference_at(self, node: ast.AST) -> Difference | None:
        if isinstance(node, ast.BinOp) and is_operation(node, ast.Sub):
            return self.between(node, self.without_total(node), node.right)
        if isinstance(node, ast.AugAssign) and is_operation(node, ast.Sub):
            return self.between(node.target, node.target, node.value)
        if isinstance(node, ast.AugAssign) and is_operation(node, ast.Add):
            closes = self.stamps.of(node.value)
            return Difference(
                node.target, closes, list(self.negated(node.target)) if closes else []
            )
        if isinstance(node, ast.Call) and callee_name(node) in ("diff", "ediff1d") and node.args:
            return self.laps(node, self.stamps.of_items(node.args[0]))
        return None

    def without_total(self, node: ast.BinOp) -> ast.AST:
        """The `end` of `total = total + end - start`."""
        parent, left = self.index.parent[node], node.left
        if isinstance(parent, ast.Assign) and isinstance(left, ast.BinOp):
            adds_to_itself = variable_key(left.left) == variable_key(parent.targets[0])
            if is_operation(left, ast.Add) and adds_to_itself:
                return left.right
        return left

    def between(self, node: ast.AST, left: ast.AST, right: ast.AST) -> Difference | None:
        closes = self.operand(left)
        opens = self.operand(right) if closes else []
        if any(are_of_one_series(close, opening) for close in closes for opening in opens):
            return self.laps(node, closes) if are_neighbours(left, right) else None
        # `start - end` is the same span with the wrong sign, not the stretch from end to start.
        if opens and (0, 0) < self.moment(left) < self.moment(right):
            return Difference(node, opens, closes)
        return Difference(node, closes, opens)

    def operand(self, node: ast.AST) -> list[Stamp]:
        whole_array = copied_sequence(node) is not node
        return self.stamps.of_items(node) if whole_array else self.stamps.of(node)

    def laps(self, node: ast.AST, items: list[Stamp]) -> Difference:
        """Each item less the one before. A loop that adds two may want every second lap only."""
        repeated = {stamp.call for stamp in items if self.index.loops(stamp.call)}
        return Difference(node, items, items, certain=len(repeated) <= 1)

    def moment(self, operand: ast.AST) -> tuple[int, int]:
        """Where an operand's clock was read, if that is plain from the code before it."""
        if operand in self.stamps.reads:
            return start_of(operand)
        stores = self.index.reaching_stores(operand) if isinstance(operand, ast.Name) else []
        if len(stores) == 1 and self.index.scope(stores[0]) is self.index.scope(operand):
            value = getattr(self.index.parent[stores[0]], "value", None)
            if value in self.stamps.reads and start_of(stores[0]) < start_of(operand):
                return start_of(stores[0])
        return 0, 0

    def negated(self, total: ast.expr) -> Iterator[Stamp]:
        """The reads in `total -= clock()` and `total = -clock()`."""
        for store in self.index.stores[variable_key(total)]:
            statement = self.index.parent[store]
            value = getattr(statement, "value", None)
            if isinstance(value, ast.UnaryOp) and is_operation(value, ast.USub):
                value = value.operand
            elif not is_operation(statement, ast.Sub):
                continue
            if value and self.index.may_be_same(store, total):
                route = Route() if self.index.is_local(store) else Route(total, store)
                yield from (Stamp(stamp.call, route) for stamp in self.stamps.of(value))

    @staticmethod
    def by_caller(found: Difference) -> Iterator[Difference]:
        """A helper such as `since(start)` is one subtraction for each call that passes a stamp."""
        chains = {stamp.route.arguments for stamp in found.closes + found.opens}
        for chain in chains:
            if any(other != chain and other[: len(chain)] == chain for other in chains):
                continue
            closes, opens = (
                [s for s in side if chain[: len(s.route.arguments)] == s.route.arguments]
                for side in (found.closes, found.opens)
            )
            yield found._replace(closes=closes, opens=opens)
