"""Says what people call a timer, and on which line of the stack they would look for it."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from call_sites import CallSites, Frame, Read
from owners import WITH_METHODS
from syntax_index import FUNCTIONS, LOOPS, argument_for, callee_name, last_word, parameters

TIMER_WORD = re.compile(
    r"timers?|timings?|timed|(stop)?watch|clock|chrono(meter)?|profiler|lap|tic|toc|tick|tock"
    r"|since|elapsed"
)
LABEL_PARAMETERS = {"name", "label", "tag", "title", "section", "stage", "phase", "desc", "what"}


class Naming(NamedTuple):
    depth: int
    label: str  # A text that the program gives the timer
    variable: str  # Serves where neither read has such a text


def text_of(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def name_of(variable: ast.AST | None) -> str:
    return last_word(variable) if variable else ""


def first_text(expression: ast.AST) -> str:
    """The "x" of `timers("x")`, `timers["x"]` and `Timer(name="x").start()`."""
    if isinstance(expression, ast.Call):
        named = [word.value for word in expression.keywords if word.arg in LABEL_PARAMETERS]
        texts = filter(None, map(text_of, [*named, *expression.args[:1]]))
        return next(texts, "") or first_text(expression.func)
    if isinstance(expression, ast.Subscript):
        return text_of(expression.slice)
    return first_text(expression.value) if isinstance(expression, ast.Attribute) else ""


class Labels:
    def __init__(self, sites: CallSites) -> None:
        self.sites = sites
        self.index = sites.index

    def of(
        self, call: ast.AST, read: Read, partners: list[Read], held: bool, difference: ast.AST
    ) -> Naming:
        """`partners` are the reads at the other end. A `held` start outlives its function."""
        function = self.index.scope(call)
        helper = self.index.class_of(function) or function
        users = [
            frame
            for partner in partners
            for frame in partner.frames
            if not held or not self.sites.contains(helper, frame)
        ]
        found = Naming(read.depth, "", "")
        for caller in read.frames[1:]:
            outer = None if found.label else self.at_caller(function, caller, users)
            if outer is None:
                break
            label, variable = outer
            found = Naming(found.depth + 1, label, variable or found.variable)
            blocks = self.sites.blocks_around(caller)
            function = next(b for b in blocks if isinstance(b, (*FUNCTIONS, ast.Module)))
        if found.depth > read.depth:
            return found
        label = self.given_label(function, read.frames[1:]) or self.printed_text(difference)
        return Naming(read.depth, label, self.result_variable(difference))

    def at_caller(
        self, function: ast.AST, caller: Frame, users: list[Frame]
    ) -> tuple[str, str] | None:
        """The label and the variable in the caller's frame, if the function only keeps time."""
        if not isinstance(function, FUNCTIONS) or caller.file not in self.sites.trees:
            return None
        entries = self.sites.entries(function, caller)
        if self.manages_a_block(function) and (block := self.sites.with_statement_at(caller)):
            return self.of_block(block, function)
        if decorator := self.decorator_around(function):
            return self.of_decorated(decorator, caller)
        has_both_ends = any(self.sites.contains(function, frame) for frame in users)
        if has_both_ends or not entries or not self.keeps_time(function):
            return None
        member = getattr(entries[0], "func", entries[0])
        label, variable = self.of_object(member.value) if hasattr(member, "value") else ("", "")
        return first_text(entries[0]) or label, variable

    def manages_a_block(self, function: ast.AST) -> bool:
        decorators = map(last_word, getattr(function, "decorator_list", ()))
        return self.index.name_of(function) in WITH_METHODS or any(
            name.endswith("contextmanager") for name in decorators
        )

    def keeps_time(self, function: ast.AST) -> bool:
        """By its name, or by taking a label. One with a loop does work of its own."""
        if any(isinstance(node, LOOPS) for node in ast.walk(function)):
            return False
        owner = getattr(self.index.class_of(function), "name", "")
        words = re.findall(r"[A-Z]?[a-z]+", f"{owner} {self.index.name_of(function)}")
        return any(TIMER_WORD.fullmatch(word.lower()) for word in words) or any(
            parameter.arg in LABEL_PARAMETERS for parameter in parameters(function)
        )

    def decorator_around(self, function: ast.AST) -> ast.AST | None:
        """The function that wraps its argument in this one."""
        outer = self.index.scope(function)
        wrapped = {parameter.arg for parameter in parameters(outer)}
        calls = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
        wraps = any(isinstance(call, ast.Name) and call.id in wrapped for call in calls)
        name = self.index.name_of(function)
        returned = any(
            isinstance(node, ast.Return) and node.value and last_word(node.value) == name
            for node in ast.walk(outer)
        )
        return outer if wraps and returned else None

    def of_decorated(self, decorator: ast.AST, caller: Frame) -> tuple[str, str]:
        around = (decorator, *self.index.ancestors(decorator))
        names = {getattr(node, "name", None) for node in around}
        called = {callee_name(call) for call in self.sites.calls_at(caller)}
        uses = [
            (first_text(use), name)
            for name in sorted(called)
            for function in self.index.functions.get(name, ())
            for use in getattr(function, "decorator_list", ())
            if (callee_name(use) or last_word(use)) in names
        ]
        if len(uses) == 1:
            return uses[0]
        return "", called.pop() if len(called) == 1 else ""

    def of_block(self, block: ast.With | ast.AsyncWith, function: ast.AST) -> tuple[str, str]:
        names = {getattr(node, "name", None) for node in (function, self.index.class_of(function))}
        items = [item for item in block.items if callee_name(item.context_expr) in names]
        items = items or block.items
        if len(items) > 1:
            # In `with timers("x"), torch.no_grad():`, only the timer has a text.
            items = [item for item in items if first_text(item.context_expr)]
        if len(items) != 1:
            return "", ""
        label, variable = self.of_object(items[0].context_expr)
        return label, name_of(items[0].optional_vars) or variable

    def of_object(self, timer: ast.AST) -> tuple[str, str]:
        if isinstance(timer, (ast.Call, ast.Subscript)):
            return first_text(timer), ""
        stores = self.index.reaching_stores(timer) if last_word(timer) else []
        made = [getattr(self.index.parent[store], "value", store) for store in stores]
        return first_text(made[0]) if len(made) == 1 else "", name_of(timer)

    def given_label(self, function: ast.AST, callers: list[Frame]) -> str:
        """The "x" of `benchmark("x", model)`."""
        entries = self.sites.entries(function, callers[0]) if callers else []
        if len(entries) != 1 or not isinstance(entries[0], ast.Call):
            return ""
        labels = [p for p in parameters(function) if p.arg in LABEL_PARAMETERS]
        return text_of(argument_for(labels[0], function, entries[0])) if labels else ""

    def printed_text(self, value: ast.AST) -> str:
        """The text just before a value in a message, or the key that it is filed under."""
        for parent in self.index.ancestors(value):
            parts: list[ast.AST] = []
            if isinstance(parent, ast.JoinedStr):
                parts = [*parent.values]
            elif isinstance(parent, ast.Call):
                parts = [getattr(parent.func, "value", parent.func), *parent.args]
            elif isinstance(parent, ast.BinOp):
                parts = [parent.left, parent.right]
            elif isinstance(parent, (ast.Assign, ast.AugAssign)):
                target = parent.targets[0] if isinstance(parent, ast.Assign) else parent.target
                return first_text(target)
            elif isinstance(parent, (ast.stmt, ast.Tuple)):
                break
            if value in parts[1:]:
                before = parts[parts.index(value) - 1]
                if text := text_of(before) or (first_text(before) if before is parts[0] else ""):
                    return text
            value = parent
        return ""

    def result_variable(self, value: ast.AST) -> str:
        statement = self.index.statement(value)
        if isinstance(statement, ast.Assign):
            return name_of(statement.targets[0])
        call = getattr(statement, "value", statement)
        if isinstance(call, ast.Call) and callee_name(call) in ("append", "update"):
            return name_of(getattr(call.func, "value", None))
        return name_of(getattr(statement, "target", None))
