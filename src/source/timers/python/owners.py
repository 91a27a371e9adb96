"""Names the timer that a read belongs to, where several timers share their code."""

from __future__ import annotations

import ast

from call_sites import CallSites, Frame
from syntax_index import argument_for, integer, last_word, start_of

WITH_METHODS = ("__enter__", "__exit__", "__aenter__", "__aexit__")
UNKNOWN = "?"


class Owners:
    def __init__(self, sites: CallSites) -> None:
        self.sites = sites
        self.index = sites.index

    def of_local(self, node: ast.AST, frames: list[Frame]) -> str:
        """The call of the node's function, by where it was made."""
        function = self.index.scope(node)
        callers = self.sites.frames_from(node, frames)[1:]
        if not callers:
            return ""
        if any(isinstance(inner, ast.Yield) for inner in ast.walk(function)):
            block = self.sites.with_statement_at(callers[0])
            if block and getattr(function, "decorator_list", None):
                return f"with {callers[0].file}:{block.lineno}"
            return ""  # A plain generator may be resumed from anywhere.
        return str(callers[0])

    def of_holder(self, holder: ast.AST, frames: list[Frame]) -> str:
        """The object that has an attribute, and the key under which a dict has an item."""
        if isinstance(holder, ast.Attribute):
            return self.identity(holder.value, frames)
        if isinstance(holder, ast.Subscript):
            return self.of_holder(holder.value, frames) + self.label([holder.slice], frames)
        if isinstance(holder, ast.Call) and isinstance(holder.func, ast.Attribute):
            return self.of_holder(holder.func.value, frames) + self.label(holder.args[:1], frames)
        return ""

    def label(self, keys: list[ast.expr], frames: list[Frame]) -> str:
        """Only a key that the caller chose tells timers apart; a position or an index does not."""
        names = [key for key in keys if integer(key) is None and self.parameter(key)]
        return "".join(f"[{self.identity(name, frames)}]" for name in names)

    def parameter(self, node: ast.AST) -> ast.arg | None:
        stores = self.index.reaching_stores(node) if isinstance(node, ast.Name) else []
        return next((store for store in stores if isinstance(store, ast.arg)), None)

    def identity(self, node: ast.AST, frames: list[Frame]) -> str:
        """The same text for expressions that mean the same object, as far as the stack shows."""
        if isinstance(node, ast.Attribute):
            return f"{self.identity(node.value, frames)}.{node.attr}"
        if isinstance(node, ast.Subscript):
            return f"{self.identity(node.value, frames)}[{self.identity(node.slice, frames)}]"
        if not isinstance(node, ast.Name):
            return ast.unparse(node)
        if parameter := self.parameter(node):
            return self.argument(parameter, self.sites.frames_from(parameter, frames)[1:])
        home = self.index.home(node, node.id)
        if isinstance(home, ast.Module):
            return node.id
        return f"{node.id} of {start_of(home)} {self.of_local(node, frames)}"

    def argument(self, parameter: ast.arg, callers: list[Frame]) -> str:
        function = self.index.scope(parameter)
        if not callers:
            return UNKNOWN
        name = getattr(function, "name", "")
        entries = self.sites.entries(function, callers[0])
        block = self.sites.with_statement_at(callers[0])
        if parameter.arg == "self":
            if name in WITH_METHODS and block and not entries:
                return self.managed(block.items[-1], callers)
            return self.receiver(entries[0], name, callers) if entries else UNKNOWN
        if not entries and block:  # A generator, on its way out of the block
            entries = [item.context_expr for item in block.items]
        given = [argument_for(parameter, function, e) for e in entries if isinstance(e, ast.Call)]
        return self.identity(given[0], callers) if given and given[0] else UNKNOWN

    def receiver(self, entry: ast.AST, method: str, frames: list[Frame]) -> str:
        if method == "__init__" and last_word(getattr(entry, "func", entry)) != method:
            return self.new_object(entry, frames)
        member = getattr(entry, "func", entry)
        if not isinstance(member, ast.Attribute):
            return UNKNOWN
        if isinstance(member.value, ast.Call) and isinstance(self.index.parent[entry], ast.Assign):
            return self.new_object(entry, frames)  # timer = Timer().start()
        return self.identity(member.value, frames)

    def new_object(self, call: ast.AST, frames: list[Frame]) -> str:
        parent = self.index.parent[call]
        if isinstance(parent, ast.withitem):
            return self.managed(parent, frames)
        if isinstance(parent, ast.Assign):
            return self.identity(parent.targets[0], frames)
        return (
            self.identity(parent.target, frames) if isinstance(parent, ast.AnnAssign) else UNKNOWN
        )

    def managed(self, item: ast.withitem, frames: list[Frame]) -> str:
        if not isinstance(item.context_expr, ast.Call):
            return self.identity(item.context_expr, frames)
        if item.optional_vars:
            return self.identity(item.optional_vars, frames)
        return f"with {frames[0].file}:{start_of(item.context_expr)}"
