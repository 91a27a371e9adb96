"""Finds the syntax that a recorded frame was executing."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import NamedTuple

from syntax_index import SyntaxIndex, callee_name, end_of


class Frame(NamedTuple):
    file: int
    line: int
    end_column: int  # 0 before Python 3.11, and for a call that spans lines


class Read(NamedTuple):
    """A clock read whose value is the result of a call in `frames[0]`."""

    stack: int
    depth: int  # Frames of helpers that only returned it
    frames: list[Frame]
    certain: bool


class CallSites:
    def __init__(self, trees: dict[int, ast.Module], index: SyntaxIndex) -> None:
        self.trees = trees
        self.index = index
        self.file_of = {node: file for file, tree in trees.items() for node in ast.walk(tree)}
        self.by_line: dict[tuple[int, int], list[ast.AST]] = defaultdict(list)
        for node, file in self.file_of.items():
            if isinstance(node, ast.Call):
                for line in {node.lineno, end_of(node.func)[0]}:
                    self.by_line[file, line].append(node)
            elif isinstance(node, ast.Attribute):
                self.by_line[file, end_of(node)[0]].append(node)

    def nodes_at(self, frame: Frame) -> list[ast.AST]:
        nodes = self.by_line[frame.file, frame.line]
        end = (frame.line, frame.end_column)
        return [node for node in nodes if not frame.end_column or end_of(node) == end]

    def calls_at(self, frame: Frame) -> list[ast.Call]:
        return [node for node in self.nodes_at(frame) if isinstance(node, ast.Call)]

    def entries(self, function: ast.AST, caller: Frame) -> list[ast.AST]:
        """The calls in a frame that may have run a function; for a property, the loads."""
        name = self.index.name_of(function)
        nodes = self.nodes_at(caller)
        named: list[ast.AST] = [node for node in nodes if name and callee_name(node) == name]
        return named or [node for node in nodes if getattr(node, "attr", None) == name]

    def contains(self, block: ast.AST, frame: Frame) -> bool:
        first = getattr(block, "lineno", None)
        inside = first is None or first <= frame.line <= end_of(block)[0]
        return inside and self.file_of[block] == frame.file

    def frames_from(self, node: ast.AST, frames: list[Frame]) -> list[Frame]:
        """The frames from that of the node's own function outwards; none if it is not running."""
        scope = self.index.scope(node)
        for position, frame in enumerate(frames):
            if self.contains(scope, frame):
                return frames[position:]
        return []

    def blocks_around(self, frame: Frame) -> list[ast.AST]:
        """The statements around a frame's line, innermost first."""
        found: list[ast.AST] = []
        node: ast.AST | None = self.trees.get(frame.file)
        while node is not None:
            found.append(node)
            inner = [
                c
                for c in ast.iter_child_nodes(node)
                if isinstance(c, (ast.stmt, ast.ExceptHandler))
            ]
            node = next((child for child in inner if self.contains(child, frame)), None)
        return found[::-1]

    def with_statement_at(self, frame: Frame) -> ast.With | ast.AsyncWith | None:
        """Python 3.9 leaves a `with` block on its last line; later versions on its first."""
        blocks = self.blocks_around(frame)
        return next((b for b in blocks if isinstance(b, (ast.With, ast.AsyncWith))), None)
