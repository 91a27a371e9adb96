"""Follows the value of an expression back to the clock reads that it may hold."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from call_sites import CallSites, Frame, Read
from syntax_index import (
    SyntaxIndex,
    argument_for,
    callee_name,
    integer,
    is_operation,
    last_word,
    start_of,
    variable_key,
)

# People take these for a stopwatch, but may as well mean to measure the CPU.
CPU_CLOCKS = {"process_time", "process_time_ns", "CLOCK_PROCESS_CPUTIME_ID"}
CLOCKS = {"default_timer", "now", "utcnow", "today"} | {
    name + unit
    for name in ("time", "perf_counter", "monotonic", "clock_gettime")
    for unit in ("", "_ns")
}
CONVERSIONS = {"float", "int", "round", "abs"}
CONVERTING_METHODS = {"timestamp", "replace", "astimezone"}
SEQUENCE_COPIES = {"array", "asarray", "tensor", "list", "tuple"}
LOOKUPS = {"pop", "popleft", "get"}
SCALING = (ast.Mult, ast.Div, ast.FloorDiv)
# A stamp that is handed down through more functions than this is lost.
DEEPEST_ARGUMENT = 3


class UntraceableError(Exception):
    """The variable holds a read, but the trace cannot tell which one."""


class Route(NamedTuple):
    """How a read's value gets to an expression."""

    load: ast.AST | None = None  # Where it last leaves an attribute, a container or a global
    holder: ast.AST | None = None  # Where it first enters one
    arguments: tuple[ast.Call, ...] = ()  # The calls that hand it down, innermost first
    listed: bool = False  # It is any one of a list's items
    key: str = ""  # It is the read that a helper filed under this key


class Stamp(NamedTuple):
    call: ast.AST
    route: Route


def same_values(node: ast.AST) -> list[ast.expr]:
    """The operands that `node` passes on, at most in another unit."""
    if isinstance(node, ast.BinOp) and is_operation(node, *SCALING):
        return [node.left, node.right] if is_operation(node, ast.Mult) else [node.left]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.BoolOp):
        return node.values
    if isinstance(node, ast.NamedExpr):
        return [node.value]
    if isinstance(node, ast.Call) and callee_name(node) in CONVERSIONS:
        return node.args[:1]
    if isinstance(node, ast.Call) and callee_name(node) in CONVERTING_METHODS:
        return [node.func.value] if isinstance(node.func, ast.Attribute) else []
    return []


def copied_sequence(node: ast.AST) -> ast.AST:
    """The `x` of `np.array(x)[1:]`."""
    if isinstance(node, ast.Call) and callee_name(node) in SEQUENCE_COPIES and node.args:
        return copied_sequence(node.args[0])
    if (
        isinstance(node, ast.Subscript)
        and isinstance(node.slice, ast.Slice)
        and not node.slice.step
    ):
        return copied_sequence(node.value)
    return node


class Stamps:
    def __init__(self, index: SyntaxIndex, sites: CallSites) -> None:
        self.index = index
        self.sites = sites
        self.reads: dict[ast.AST, list[Read]] = defaultdict(list)
        self.cpu_clocks = CPU_CLOCKS | set(self.aliases(CPU_CLOCKS))
        self.clocks = CLOCKS | set(self.aliases(CLOCKS)) | self.cpu_clocks

    def aliases(self, names: set[str]) -> Iterator[str]:
        for node in self.index.nodes:
            if isinstance(node, ast.alias) and node.asname and node.name in names:
                yield node.asname
            elif isinstance(node, ast.Assign) and last_word(node.value) in names:
                yield from map(last_word, node.targets)

    def place_read(self, stack: int, frames: list[Frame]) -> None:
        """Finds the call that made a read, and the calls of the helpers that return its value."""
        wanted = self.clocks
        certain = True
        for depth, frame in enumerate(frames):
            here = self.sites.calls_at(frame)
            # A clock under an unknown name still takes no argument, unlike time.sleep.
            calls = [call for call in here if callee_name(call) in wanted] or [
                call for call in here if not call.args and not call.keywords
            ]
            # The line alone cannot tell two reads apart, and time.sleep reads the clock too.
            sleeps = any(callee_name(call) == "sleep" for call in here)
            words = {last_word(part) for call in calls for part in (call.func, *call.args)}
            certain = certain and len(calls) == 1 and not sleeps and not words & self.cpu_clocks
            for call in calls:
                self.reads[call].append(Read(stack, depth, frames[depth:], certain))
            if not calls or not self.is_returned(calls[0]):
                return
            wanted = {self.index.name_of(self.index.scope(calls[0]))}

    def is_returned(self, call: ast.Call) -> bool:
        scope = self.index.scope(call)
        if isinstance(scope, ast.Lambda):
            results = [scope.body]
        else:
            results = [n.value for n in ast.walk(scope) if isinstance(n, ast.Return) and n.value]
        return any(stamp.call is call for result in results for stamp in self.of(result))

    def of(self, node: ast.AST) -> list[Stamp]:
        try:
            return list(self.follow(node, Route(), set()))
        except UntraceableError:
            return []

    def of_items(self, sequence: ast.AST) -> list[Stamp]:
        try:
            return list(self.follow_items(sequence, Route(), set()))
        except UntraceableError:
            return []

    def follow(self, node: ast.AST, route: Route, seen: set[object]) -> Iterator[Stamp]:
        if (node, route.arguments) in seen:
            return
        seen.add((node, route.arguments))
        if node in self.reads:
            yield Stamp(node, route)
            return
        for operand in same_values(node):
            yield from self.follow(operand, route, seen)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if callee_name(node) in LOOKUPS:
                yield from self.follow_items(node.func.value, self.leaving(node, route), seen)
        elif isinstance(node, ast.Subscript):
            yield from self.follow_subscript(node, self.leaving(node, route), seen)
        elif variable_key(node):
            yield from self.follow_variable(node, self.leaving(node, route), seen)

    def leaving(self, load: ast.AST, route: Route) -> Route:
        return route if route.load or self.index.is_local(load) else route._replace(load=load)

    def follow_variable(self, load: ast.AST, route: Route, seen: set[object]) -> list[Stamp]:
        found: list[Stamp] = []
        shifted = False
        for store in self.index.reaching_stores(load):
            statement = self.index.parent[store]
            if isinstance(statement, ast.AugAssign) and not is_operation(statement, *SCALING):
                shifted = True
            held = route if self.index.is_local(store) else route._replace(holder=store)
            for stamp in self.follow_store(store, held, seen):
                if self.keeps_only_some(store, stamp.call):
                    raise UntraceableError
                found.append(stamp)
        if found and shifted:
            raise UntraceableError
        return found

    def follow_store(self, store: ast.AST, route: Route, seen: set[object]) -> Iterator[Stamp]:
        parent = self.index.parent[store]
        if isinstance(store, ast.arg):
            yield from self.follow_arguments(store, route, seen)
        elif isinstance(parent, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and parent.value:
            yield from self.follow(parent.value, route, seen)
        elif isinstance(parent, ast.Tuple):
            position = [target is store for target in parent.elts].index(True)
            yield from self.follow_unpacked(parent, position, route, seen)

    def follow_arguments(self, store: ast.arg, route: Route, seen: set[object]) -> Iterator[Stamp]:
        function = self.index.scope(store)
        name = self.index.name_of(function)
        if not name or len(route.arguments) == DEEPEST_ARGUMENT:
            return
        for call in self.index.calls[name]:
            if value := argument_for(store, function, call):
                # Once a value has been put away, the call that brought it is long over.
                calls = route.arguments if route.load else (*route.arguments, call)
                yield from self.follow(value, route._replace(arguments=calls), seen)

    def follow_unpacked(
        self, targets: ast.Tuple, position: int, route: Route, seen: set[object]
    ) -> Iterator[Stamp]:
        statement = self.index.parent[targets]
        tuples: list[ast.AST] = [statement.value] if isinstance(statement, ast.Assign) else []
        if isinstance(statement, (ast.For, ast.comprehension)):
            source = statement.iter
            route = route._replace(load=route.load or source)
            if not isinstance(source, ast.Call):
                tuples = list(self.items(source))
            elif callee_name(source) in ("zip", "pairwise") and source.args:
                sequence = source.args[min(position, len(source.args) - 1)]
                yield from self.follow_items(sequence, route, seen)
        for value in tuples:
            if isinstance(value, ast.Tuple) and len(value.elts) == len(targets.elts):
                yield from self.follow(value.elts[position], route, seen)

    def follow_subscript(
        self, node: ast.Subscript, route: Route, seen: set[object]
    ) -> Iterator[Stamp]:
        position = integer(node.slice)
        if not isinstance(node.slice, ast.Constant) and position is None:
            yield from self.follow_items(node.value, route, seen)
            return
        if isinstance(node.slice, ast.Constant):
            yield from self.follow_variable(node, route, seen)
        if isinstance(node.slice, ast.Constant) and position is None:
            keyed = route._replace(key=ast.unparse(node.slice))
            yield from self.follow_keyed_stores(node.value, keyed, seen)
        for literal in self.assigned(node.value):
            for key, value in zip(getattr(literal, "keys", ()), getattr(literal, "values", ())):
                if key and ast.dump(key) == ast.dump(node.slice):
                    yield from self.follow(value, route._replace(holder=node), seen)
        if position is not None:
            yield from self.follow_position(node, position, route, seen)

    def follow_position(
        self, node: ast.Subscript, position: int, route: Route, seen: set[object]
    ) -> Iterator[Stamp]:
        """An item's position is known as far as the list is filled by straight-line code."""
        items = sorted(self.items(node.value), key=start_of)
        known = []
        for item in items:
            here = self.index.scope(item) is self.index.scope(node)
            if not here or not self.index.branches(item) <= self.index.branches(node):
                break
            if self.index.branches(item) != self.index.branches(items[0]):
                break
            known.append(item)
        earlier = [item for item in known if start_of(item) < start_of(node)]
        growing = self.is_filled_by_outer_loop(node, items)
        if position < 0 and (known != items or growing):
            yield from self.follow_items(node.value, route, seen)
        elif -len(earlier) <= position < len(earlier) and not growing:
            yield from self.follow(earlier[position], route, seen)

    def is_filled_by_outer_loop(self, node: ast.Subscript, items: list[ast.AST]) -> bool:
        """Whether the list outlives the passes of a loop that adds to it."""
        made = [self.index.loops(literal) for literal in self.assigned(node.value)]
        return bool(items) and self.index.loops(items[0]) not in made

    def follow_items(self, sequence: ast.AST, route: Route, seen: set[object]) -> Iterator[Stamp]:
        sequence = copied_sequence(sequence)
        route = route._replace(listed=True, load=route.load or sequence)
        for item in self.items(sequence):
            append = getattr(self.index.parent[item], "func", None)
            holder = append.value if isinstance(append, ast.Attribute) else sequence
            yield from self.follow(item, route._replace(holder=holder), seen)
        yield from self.follow_keyed_stores(sequence, route, seen)
        for value in self.assigned(sequence):
            if copied_sequence(value) is not value and value not in seen:
                seen.add(value)
                yield from self.follow_items(value, route, seen)

    def follow_keyed_stores(
        self, table: ast.AST, route: Route, seen: set[object]
    ) -> Iterator[Stamp]:
        for store in self.index.stores[variable_key(table) + "[]"]:
            if self.index.may_be_same(getattr(store, "value", store), table):
                yield from self.follow_store(store, route._replace(holder=store), seen)

    def assigned(self, variable: ast.AST) -> list[ast.expr]:
        parents = [self.index.parent[store] for store in self.index.reaching_stores(variable)]
        return [p.value for p in parents if isinstance(p, (ast.Assign, ast.AnnAssign)) and p.value]

    def items(self, sequence: ast.AST) -> Iterator[ast.AST]:
        """The expressions that a list's literal and its appends put in it."""
        for literal in self.assigned(sequence):
            yield from getattr(literal, "elts", ())
        key = variable_key(sequence)
        for call in self.index.calls["append"] if key else ():
            owner = getattr(call.func, "value", call)
            if variable_key(owner) == key and self.index.may_be_same(owner, sequence):
                yield from call.args

    def keeps_only_some(self, store: ast.AST, call: ast.AST) -> bool:
        """Whether a read is copied on some passes only, as in `if due: last = now`."""
        if isinstance(store, ast.arg) or self.index.scope(store) is not self.index.scope(call):
            return False
        if self.index.comprehension_of(store) or isinstance(self.index.statement(store), ast.For):
            return False
        around = self.index.branches(call)
        conditions = {b for b, _ in self.index.branches(store) - around} - self.index.loops(store)
        return bool(conditions or self.index.loops(call) - self.index.loops(store))
