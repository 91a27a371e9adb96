"""Questions about parsed Python files: what encloses a node, and which assignments reach a name."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
LOOPS = (ast.For, ast.AsyncFor, ast.While)


def last_word(node: ast.AST) -> str:
    """Of a name or a dotted name, else empty."""
    return str(getattr(node, "attr", getattr(node, "id", "")))


def callee_name(node: ast.AST) -> str:
    return last_word(node.func) if isinstance(node, ast.Call) else ""


def start_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def end_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


def is_operation(node: ast.AST, *operators: type) -> bool:
    return isinstance(getattr(node, "op", None), operators)


def integer(node: ast.AST) -> int | None:
    if isinstance(node, ast.UnaryOp) and is_operation(node, ast.USub):
        size = integer(node.operand)
        return None if size is None else -size
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, int) else None


def variable_key(node: ast.AST) -> str:
    """One name for every spelling of a variable; attributes go by their last word."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return "." + node.attr
    if isinstance(node, ast.Subscript) and (container := variable_key(node.value)):
        constant = isinstance(node.slice, ast.Constant)
        return f"{container}[{ast.dump(node.slice) if constant else ''}]"
    return ""


def parameters(function: ast.AST) -> list[ast.arg]:
    """Those that a call's positional arguments fill."""
    listed = (
        function.args.posonlyargs + function.args.args if isinstance(function, FUNCTIONS) else []
    )
    return [parameter for parameter in listed if parameter.arg not in ("self", "cls")]


def argument_for(parameter: ast.arg, function: ast.AST, call: ast.Call) -> ast.expr | None:
    given = [value for known, value in zip(parameters(function), call.args) if known is parameter]
    given += [word.value for word in call.keywords if word.arg == parameter.arg]
    return given[0] if given else None


class SyntaxIndex:
    """Several files, indexed together since an attribute may be set in one and read in another."""

    def __init__(self, trees: list[ast.Module], cells: list[ast.Module]) -> None:
        self.cells = cells  # Those of a notebook, which share their globals
        self.parent: dict[ast.AST, ast.AST] = {}
        self.stores: dict[str, list[ast.AST]] = defaultdict(list)
        self.loads: dict[str, list[ast.AST]] = defaultdict(list)
        self.calls: dict[str, list[ast.Call]] = defaultdict(list)
        self.functions: dict[str, list[ast.AST]] = defaultdict(list)
        self.nodes = [node for tree in trees for node in ast.walk(tree)]
        self._scopes: dict[ast.AST, ast.AST] = {}
        self._reaching: dict[ast.AST, list[ast.AST]] = {}
        self._shared: set[tuple[ast.AST, str]] = set()
        for node in self.nodes:
            for child in ast.iter_child_nodes(node):
                self.parent[child] = node
                opens_scope = isinstance(node, (*FUNCTIONS, ast.Module))
                self._scopes[child] = node if opens_scope else self._scopes[node]
            self._file(node)

    def _file(self, node: ast.AST) -> None:
        if isinstance(node, ast.Call):
            self.calls[callee_name(node)].append(node)
        elif isinstance(node, ast.arg):
            self.stores[node.arg].append(node)
        elif isinstance(node, FUNCTIONS):
            self.functions[self.name_of(node)].append(node)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            self._shared.update((self.scope(node), name) for name in node.names)
        elif key := variable_key(node):
            context = getattr(node, "ctx", None)
            if not isinstance(context, ast.Del):
                (self.loads if isinstance(context, ast.Load) else self.stores)[key].append(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            node = self.parent[node]
            yield node

    def is_within(self, node: ast.AST, block: ast.AST) -> bool:
        return block in self.ancestors(node)

    def scope(self, node: ast.AST) -> ast.AST:
        return self._scopes[node]

    def class_of(self, node: ast.AST) -> ast.AST | None:
        return next((n for n in self.ancestors(node) if isinstance(n, ast.ClassDef)), None)

    def statement(self, node: ast.AST) -> ast.AST:
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def name_of(self, function: ast.AST) -> str:
        """The word by which a function is called."""
        name = str(getattr(function, "name", ""))
        parent = self.parent.get(function)
        if isinstance(parent, ast.ClassDef) and name == "__init__":
            return parent.name
        return last_word(parent.targets[0]) if isinstance(parent, ast.Assign) else name

    def branches(self, node: ast.AST) -> set[tuple[ast.AST, bool]]:
        """The conditional and repeated blocks around a node, each with whether it is the else."""
        found: set[tuple[ast.AST, bool]] = set()
        for parent in self.ancestors(node):
            if isinstance(parent, (ast.If, *LOOPS)) and isinstance(node, ast.stmt):
                found.add((parent, node in parent.orelse))
            elif isinstance(parent, ast.ExceptHandler) or type(parent).__name__ == "match_case":
                found.add((parent, False))
            node = parent
        return found

    def loops(self, node: ast.AST) -> set[ast.AST]:
        return {block for block, _ in self.branches(node) if isinstance(block, LOOPS)}

    def is_local(self, node: ast.AST) -> bool:
        """Whether a variable lives in one call of the function that names it."""
        if not isinstance(node, ast.Name):
            return isinstance(node, ast.arg)
        scope = self.scope(node)
        if isinstance(scope, ast.Module) or (scope, node.id) in self._shared:
            return False
        return any(self.scope(store) is scope for store in self.stores[node.id])

    def comprehension_of(self, store: ast.AST) -> ast.AST | None:
        parent = self.parent[store]
        loop = self.parent[parent] if isinstance(parent, ast.Tuple) else parent
        return self.parent[loop] if isinstance(loop, ast.comprehension) else None

    def reaching_stores(self, load: ast.AST) -> list[ast.AST]:
        """The assignments whose value a variable may hold where it is read."""
        if load not in self._reaching:
            self._reaching[load] = self._find_reaching(load)
        return self._reaching[load]

    def _find_reaching(self, load: ast.AST) -> list[ast.AST]:
        everywhere = []
        for store in self.stores[variable_key(load)]:
            comprehension = self.comprehension_of(store)
            if comprehension and self.is_within(load, comprehension):
                return [store]
            if not comprehension and self.may_be_same(store, load):
                everywhere.append(store)
        local = [store for store in everywhere if self.scope(store) is self.scope(load)]
        elsewhere = [store for store in everywhere if store not in local]
        around = self.branches(load)
        reaching = []
        dominating = None
        for store in sorted(local, key=self.takes_effect, reverse=True):
            other_side = any((block, not side) in around for block, side in self.branches(store))
            if self.takes_effect(store) <= start_of(load) and not other_side:
                reaching.append(store)
                if self.branches(store) <= around and not self.may_be_skipped(store, load):
                    dominating = store
                    break
        # A later assignment comes round again, unless each pass overwrites it first.
        loops = self.loops(load) - (self.loops(dominating) if dominating else set())
        reaching += [s for s in local if s not in reaching and self.loops(s) & loops]
        if self.is_local(load):
            return reaching + elsewhere
        if dominating:
            return reaching + [store for store in elsewhere if self.may_intervene(store)]
        return everywhere

    def may_be_skipped(self, store: ast.AST, load: ast.AST) -> bool:
        """Whether an exception can lead past the store to the load."""
        blocks = [block for block in self.ancestors(store) if isinstance(block, ast.Try)]
        return any(start_of(load) > end_of(block.body[-1]) > start_of(store) for block in blocks)

    def may_intervene(self, store: ast.AST) -> bool:
        """Whether a store can run in the middle of another function."""
        return not isinstance(self.scope(store), ast.Module)

    def takes_effect(self, store: ast.AST) -> tuple[int, int]:
        parent = self.parent[store]
        if isinstance(parent, ast.NamedExpr):
            return end_of(parent)
        statement = self.statement(store)
        simple = isinstance(statement, (ast.Assign, ast.AnnAssign, ast.AugAssign))
        return end_of(statement if simple else store)

    def home(self, node: ast.AST, name: str) -> ast.AST:
        """The function or module that a plain name belongs to."""
        owners = {self.scope(store) for store in self.stores[name]}
        scope = self.scope(node)
        while not isinstance(scope, ast.Module):
            if scope in owners and (scope, name) not in self._shared:
                break
            scope = self.scope(scope)
        return self.cells[0] if scope in self.cells else scope

    def may_be_same(self, first: ast.AST, second: ast.AST) -> bool:
        """Whether two nodes with the same key can name the same variable."""
        while isinstance(first, ast.Subscript) and isinstance(second, ast.Subscript):
            first, second = first.value, second.value
        if isinstance(second, ast.Name):
            return self.home(first, second.id) is self.home(second, second.id)
        if not isinstance(first, ast.Attribute) or not isinstance(second, ast.Attribute):
            return False
        if last_word(first.value) == last_word(second.value) == "self":
            return self.are_related(self.class_of(first), self.class_of(second))
        return self.scope(first) is not self.scope(second) or (
            ast.dump(first.value) == ast.dump(second.value)
        )

    @staticmethod
    def are_related(first: ast.AST | None, second: ast.AST | None) -> bool:
        return first is second or any(
            last_word(base) == getattr(parent, "name", None)
            for child, parent in ((first, second), (second, first))
            for base in getattr(child, "bases", ())
        )

    def loads_of(self, store: ast.AST) -> list[ast.AST]:
        key = store.arg if isinstance(store, ast.arg) else variable_key(store)
        return [load for load in self.loads[key] if store in self.reaching_stores(load)]
