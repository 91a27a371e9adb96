"""Tells a measurement from a difference that only steers the program or shows its progress."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from call_sites import Frame, Read
from stamps import CONVERSIONS, Stamps
from syntax_index import (
    FUNCTIONS,
    LOOPS,
    argument_for,
    callee_name,
    is_operation,
    last_word,
    start_of,
    variable_key,
)

WAITS = {"wait", "wait_for", "join", "acquire", "select", "poll", "settimeout", "call_later"}
PASS_THROUGH = CONVERSIONS | {"max", "min", "timedelta", "ceil", "floor"}
PROGRESS_BARS = {"set_postfix", "set_postfix_str", "set_description", "set_description_str"}
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
FORECAST_NAME = re.compile(r"(^|_)(eta|remaining|left)($|_)", re.IGNORECASE)
# The text before a value in an f-string: "ETA: ", or the bracket of "[12.3s] loading".
PROGRESS_LABEL = re.compile(r"\b(eta|remaining)\W*$|^\[[ +]*$", re.IGNORECASE)
# `if seconds > 1e-9` guards a division and sets no threshold.
SMALLEST_THRESHOLD = 1e-6


def guards(block: ast.AST, statement: ast.AST) -> Iterator[tuple[ast.If, bool]]:
    """The tests that decide whether a block gets to one of its statements, with their outcomes."""
    for body in (getattr(block, "body", None), getattr(block, "orelse", None)):
        if not isinstance(body, list) or statement not in body:
            continue
        if isinstance(block, ast.If):
            yield block, body is block.body
        for earlier in body[: body.index(statement)]:
            if isinstance(earlier, ast.If) and isinstance(
                earlier.body[-1], (ast.Return, ast.Continue)
            ):
                yield earlier, False


class Purpose:
    """Follows the difference that one closing read goes into, to everywhere it ends up."""

    def __init__(self, stamps: Stamps, close: Read, opens: list[Read]) -> None:
        self.stamps = stamps
        self.index = stamps.index
        self.sites = stamps.sites
        self.close = close
        self.open_frames = [frame for read in opens for frame in read.frames]
        self.progress = self.progress_blocks()
        self.seen: set[ast.AST] = set()

    def progress_blocks(self) -> list[ast.AST]:
        """A loop that repeats the closing read but no opening one, and the helpers between."""
        helpers: list[ast.AST] = []
        for frame in self.close.frames:
            for block in self.sites.blocks_around(frame):
                if self.opens_in(block) and isinstance(block, (*LOOPS, *FUNCTIONS)):
                    return []
                if isinstance(block, LOOPS):
                    return [] if helpers and self.runs_hooks(block, frame) else [block, *helpers]
                if isinstance(block, FUNCTIONS):
                    helpers.append(block)
                    break
        return []

    def runs_hooks(self, loop: ast.AST, frame: Frame) -> bool:
        """Whether a loop calls each of a list of things, as in `for hook in hooks: hook.end()`."""
        items = {last_word(node) for node in ast.walk(getattr(loop, "target", ast.Pass()))} - {""}
        callees = [node for call in self.sites.calls_at(frame) for node in ast.walk(call.func)]
        return bool(items) and (not callees or any(last_word(node) in items for node in callees))

    def opens_in(self, block: ast.AST) -> bool:
        return any(self.sites.contains(block, frame) for frame in self.open_frames)

    def measures(self, node: ast.AST) -> bool:
        if node in self.seen:
            return False
        self.seen.add(node)
        parent = self.index.parent[node]
        if isinstance(getattr(node, "ctx", None), ast.Store) or isinstance(node, ast.arg):
            if FORECAST_NAME.search(last_word(node)):
                return False
            # Where nothing that is indexed here reads it, another file or a notebook may.
            loads = self.index.loads_of(node)
            stays_in_sight = loads and not isinstance(node, ast.Subscript)
            return any(map(self.measures, loads)) if stays_in_sight else self.counts(node)
        if isinstance(parent, (ast.Compare, ast.Expr, ast.If, ast.While)):
            return False
        if isinstance(parent, ast.BinOp) and is_operation(parent, ast.Sub):
            if parent.right is node:
                return False  # What is left of a budget
            if self.is_another_reading(node, parent.right):
                return False
        if isinstance(parent, ast.IfExp) and parent.test is node:
            return False
        if isinstance(parent, (ast.BinOp, ast.UnaryOp, ast.Attribute, ast.IfExp, ast.BoolOp)):
            return self.measures(parent)
        if isinstance(parent, ast.keyword):
            is_timeout = "timeout" in (parent.arg or "")
            return not is_timeout and self.measures_as_argument(node, self.index.parent[parent])
        if isinstance(parent, ast.Call):
            return self.measures_as_argument(node, parent)
        if isinstance(parent, ast.NamedExpr):
            return self.measures(parent) or self.measures(parent.target)
        if isinstance(parent, ast.Assign):
            return any(map(self.measures, parent.targets))
        if isinstance(parent, ast.AugAssign) and is_operation(parent, ast.Sub):
            return False
        if isinstance(parent, (ast.AnnAssign, ast.AugAssign)):
            return self.measures(parent.target)
        if isinstance(parent, (ast.Return, ast.Lambda)):
            callers = self.callers(
                self.index.scope(node), self.sites.frames_from(node, self.close.frames)
            )
            return any(map(self.measures, callers)) if callers else self.counts(node)
        return self.counts(node)

    def is_another_reading(self, first: ast.AST, second: ast.AST) -> bool:
        """Whether a program subtracts two readings of a clock of its own, which starts at zero."""
        firsts, seconds = (
            {ast.dump(value) for value in (node, *self.stamps.assigned(node))}
            for node in (first, second)
        )
        return bool(firsts & seconds)

    def measures_as_argument(self, node: ast.AST, call: ast.AST) -> bool:
        name = callee_name(call)
        if not isinstance(call, ast.Call) or name in PASS_THROUGH or call.func is node:
            return self.measures(call)
        if name in WAITS or "sleep" in name or not self.counts(node):
            return False
        functions = self.index.functions[name]
        # A method's name alone says too little about which one is called.
        is_known = last_word(getattr(call.func, "value", call)) == "self" or isinstance(
            call.func, ast.Name
        )
        if len(functions) != 1 or not is_known:
            return True
        receivers = [
            parameter
            for parameter in ast.walk(functions[0])
            if isinstance(parameter, ast.arg)
            and argument_for(parameter, functions[0], call) is node
        ]
        return not receivers or any(map(self.measures, receivers))

    def callers(self, function: ast.AST, frames: list[Frame]) -> list[ast.AST]:
        """Those that get a function's result; the very one, if the stack shows it."""
        if len(frames) > 1:
            return self.sites.entries(function, frames[1])
        name = self.index.name_of(function)
        return [*self.index.calls[name]] if name else []

    def counts(self, use: ast.AST) -> bool:
        """Whether the place where a difference ends up makes it a result."""
        inner = use
        for block in self.index.ancestors(use):
            if isinstance(block, (ast.Raise, ast.Assert)) or block in self.progress:
                return False
            if callee_name(block) in PROGRESS_BARS or PROGRESS_LABEL.search(self.label(block)):
                return False
            if any(self.is_alarm(branch, taken, use) for branch, taken in guards(block, inner)):
                return False
            inner = block
        return True

    def label(self, field: ast.AST) -> str:
        text = self.index.parent.get(field)
        if not isinstance(text, ast.JoinedStr) or field is text.values[0]:
            return ""
        return next(
            str(getattr(a, "value", "")) for a, b in zip(text.values, text.values[1:]) if b is field
        )

    def is_alarm(self, branch: ast.If, taken: bool, use: ast.AST) -> bool:
        """Whether the use runs only once enough time has passed, as in a heartbeat."""
        file, line = self.sites.file_of[branch], start_of(use)[0]
        if any(f.file == file and branch.lineno < f.line < line for f in self.open_frames):
            return False  # The whole timer comes after the test.
        stored = {
            variable_key(node)
            for node in ast.walk(branch)
            if isinstance(getattr(node, "ctx", None), ast.Store)
        }
        for test in ast.walk(branch.test):
            if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ORDERINGS):
                continue
            more, less = test.left, test.comparators[0]
            if isinstance(test.ops[0], (ast.Lt, ast.LtE)) == taken:
                more, less = less, more
            limit = getattr(less, "value", None)
            if isinstance(limit, (int, float)) and limit < SMALLEST_THRESHOLD:
                continue
            # `if best > seconds: best = seconds` keeps a record.
            if self.is_time(more) and not {variable_key(more), variable_key(less)} & stored:
                return True
        return False

    def is_time(self, expression: ast.AST) -> bool:
        """Whether a value is computed from a clock, directly or in the step before."""
        parts = list(ast.walk(expression))
        values = [value for part in parts for value in self.stamps.assigned(part)]
        parts += [part for value in values for part in ast.walk(value)]
        return any(part in self.seen or self.stamps.of(part) for part in parts)
