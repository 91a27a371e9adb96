"""Finds the reads that may belong to a timer which pairing could not follow.

Pairing goes back from a subtraction, and gives up where it cannot tell which read a value is. This
goes forward from each read, through anything that may hold it.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from call_sites import Read
from purposes import Purpose
from stamps import SCALING, Stamps
from syntax_index import argument_for, callee_name, is_operation, parameters, variable_key

COLLECTING = {"append", "appendleft", "add", "put", "put_nowait", "insert", "setdefault"}
# Their results are no longer times.
FINAL = {"str", "repr", "format", "strftime", "isoformat", "print", "len", "bool"}
CARRIERS = (
    ast.Attribute,
    ast.BoolOp,
    ast.Dict,
    ast.DictComp,
    ast.GeneratorExp,
    ast.IfExp,
    ast.List,
    ast.ListComp,
    ast.Starred,
    ast.Subscript,
    ast.Tuple,
    ast.UnaryOp,
    ast.Await,
)


class LooseEnds:
    def __init__(self, stamps: Stamps, understood: set[ast.AST]) -> None:
        self.stamps = stamps
        self.index = stamps.index
        self.understood = understood  # Subtractions whose reads are known

    def __iter__(self) -> Iterator[Read]:
        held: dict[ast.AST, list[Read]] = defaultdict(list)
        for call, reads in self.stamps.reads.items():
            reached = self.reach(call)
            for node in reached:
                held[node] += reads
            if self.leaves_sight(reached):
                yield from reads
        for node in self.index.nodes:
            if not isinstance(node, ast.BinOp) or not is_operation(node, ast.Sub):
                continue
            closes, opens = held.get(node.left), held.get(node.right)
            if not closes or not opens or node in self.understood:
                continue
            if any(Purpose(self.stamps, close, opens).measures(node) for close in closes):
                yield from closes + opens

    def leaves_sight(self, reached: set[ast.AST]) -> bool:
        """Whether a read is only put where another file, or a later cell, may subtract it."""
        stores = [n for n in reached if isinstance(getattr(n, "ctx", None), ast.Store)]
        return not any(map(self.index.loads_of, stores)) and any(
            isinstance(store, ast.Attribute) or self.index.scope(store) in self.index.cells
            for store in stores
        )

    def reach(self, call: ast.AST) -> set[ast.AST]:
        reached = {call}
        waiting = [call]
        while waiting:
            new = set(self.next_holders(waiting.pop())) - reached
            reached |= new
            waiting += new
        return reached

    def next_holders(self, node: ast.AST) -> Iterator[ast.AST]:
        parent = self.index.parent[node]
        if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
            yield from getattr(node, "elts", None) or self.index.loads_of(node)
            yield from self.adjustments(node)
            if isinstance(node, ast.Subscript):
                yield from self.mentions(node.value)
        elif isinstance(parent, CARRIERS) or is_operation(parent, *SCALING):
            yield getattr(parent, "target", parent)
        elif isinstance(parent, ast.Assign):
            yield from parent.targets
        elif isinstance(parent, (ast.AnnAssign, ast.NamedExpr, ast.For, ast.comprehension)):
            yield parent.target
        elif isinstance(parent, (ast.Return, ast.Yield, ast.Lambda)):
            # The stack already shows which call of a helper such as `now()` got each read.
            name = self.index.name_of(self.index.scope(node))
            calls = self.index.calls.get(name, ()) if name else ()
            yield from (call for call in calls if call not in self.stamps.reads)
        elif isinstance(parent, (ast.Call, ast.keyword)):
            call = parent if isinstance(parent, ast.Call) else self.index.parent[parent]
            if isinstance(call, ast.Call) and callee_name(call) not in FINAL:
                yield from self.receivers(node, call)

    def adjustments(self, store: ast.AST) -> Iterator[ast.AST]:
        """The `start` of `start += pause`."""
        for other in self.index.stores.get(variable_key(store), ()):
            is_adjusted = isinstance(self.index.parent[other], ast.AugAssign)
            if is_adjusted and self.index.may_be_same(other, store):
                yield other

    def receivers(self, value: ast.AST, call: ast.Call) -> Iterator[ast.AST]:
        name = callee_name(call)
        if name in COLLECTING and isinstance(call.func, ast.Attribute) and value is not call.func:
            yield from self.mentions(call.func.value)
        functions = self.index.functions.get(name, ()) if name else ()
        for function in functions:
            yield from (p for p in parameters(function) if argument_for(p, function, call) is value)
        if not functions:
            yield call

    def mentions(self, container: ast.AST) -> Iterator[ast.AST]:
        while isinstance(container, ast.Subscript):
            container = container.value
        for store in self.index.reaching_stores(container):
            yield from self.index.loads_of(store)
