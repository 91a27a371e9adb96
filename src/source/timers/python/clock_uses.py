"""Finds which of a program's clock reads it subtracts from each other. Needs Python 3.9 or later.

The file named on the command line holds these lines:

    stack ID (FILE LINE END_COLUMN)...    the user's frames at a read, innermost first
    file FILE SIZE IS_CELL                followed by SIZE bytes of source

The reply on standard output has the fields of ClockUse (../clock_use.hpp):

    examined ID
    use ID SUBTRACTION CLOSES DEPTH OWNER CERTAIN VARIABLE LABEL
    unclear ID DEPTH
"""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Iterator

from call_sites import CallSites, Frame, Read
from differences import Difference, Differences
from labels import Labels, Naming
from loose_ends import LooseEnds
from owners import Owners
from purposes import Purpose
from stamps import Stamp, Stamps
from syntax_index import SyntaxIndex


class Analysis:
    def __init__(
        self, trees: dict[int, ast.Module], stacks: dict[int, list[Frame]], cells: list[ast.Module]
    ) -> None:
        self.index = SyntaxIndex(list(trees.values()), cells)
        self.sites = CallSites(trees, self.index)
        self.stamps = Stamps(self.index, self.sites)
        self.owners = Owners(self.sites)
        self.labels = Labels(self.sites)
        self.examined = [stack for stack, frames in stacks.items() if frames[0].file in trees]
        for stack in self.examined:
            self.stamps.place_read(stack, stacks[stack])

    def reply(self) -> Iterator[str]:
        yield from (f"examined {stack}" for stack in self.examined)
        differences = list(Differences(self.stamps))
        for number, difference in enumerate(differences):
            for read, closes, owner, naming in self.uses(difference):
                certain = read.certain and difference.certain
                yield (
                    f"use {read.stack} python-{number} {closes:d} {naming.depth} {hash(owner)} "
                    f"{certain:d} {naming.variable} {' '.join(naming.label.split())}"
                )
        for read in LooseEnds(self.stamps, {difference.node for difference in differences}):
            yield f"unclear {read.stack} {read.depth}"

    def uses(self, difference: Difference) -> Iterator[tuple[Read, bool, str, Naming]]:
        opens = [(stamp, read) for stamp in difference.opens for read in self.reads_of(stamp)]
        open_reads = [read for _, read in opens]
        close_reads = [read for stamp in difference.closes for read in self.reads_of(stamp)]
        held = next((stamp.route.load for stamp in difference.opens if stamp.route.load), None)
        scopes = {self.index.scope(stamp.call) for stamp in difference.closes + difference.opens}
        handed = max((stamp.route.arguments for stamp in difference.opens), key=len, default=())

        def owner(stamp: Stamp, read: Read) -> str:
            if held:
                holder = stamp.route.holder or held
                table = getattr(holder, "value", holder) if stamp.route.key else holder
                return self.owners.of_holder(table, read.frames)
            return self.owners.of_local(stamp.call, read.frames) if len(scopes) == 1 else ""

        def naming(stamp: Stamp, read: Read, partners: list[Read]) -> Naming:
            return self.labels.of(stamp.call, read, partners, held is not None, difference.node)

        for stamp in difference.closes:
            for read in self.reads_of(stamp):
                if not self.ran_under(handed[len(stamp.route.arguments) :], read):
                    continue
                if Purpose(self.stamps, read, open_reads).measures(difference.node):
                    yield read, True, owner(stamp, read), naming(stamp, read, open_reads)
        yield from (
            (read, False, owner(stamp, read), naming(stamp, read, close_reads))
            for stamp, read in opens
        )

    def reads_of(self, stamp: Stamp) -> list[Read]:
        reads = self.stamps.reads[stamp.call]
        holder = stamp.route.holder
        if not stamp.route.key or not isinstance(holder, ast.Subscript):
            return reads
        return [r for r in reads if self.owners.identity(holder.slice, r.frames) == stamp.route.key]

    def ran_under(self, calls: tuple[ast.Call, ...], read: Read) -> bool:
        """Whether a read inside a helper was made for these calls of it."""
        callers = read.frames[1:]
        return all(call in self.sites.calls_at(frame) for call, frame in zip(calls, callers))


def read_request(path: str) -> Analysis:
    trees = {}
    stacks = {}
    cells = []
    with open(path, "rb") as request:
        while words := request.readline().split():
            first, *rest = map(int, words[1:])
            if words[0] == b"stack":
                stacks[first] = [Frame(*rest[i : i + 3]) for i in range(0, len(rest), 3)]
                continue
            try:
                trees[first] = ast.parse(request.read(rest[0]))
            except (SyntaxError, ValueError, RecursionError):
                continue  # Its reads stay unexamined.
            if rest[1]:
                cells.append(trees[first])
    return Analysis(trees, stacks, cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(10_000)
    reply = "\n".join(read_request(sys.argv[1]).reply())
    sys.stdout.buffer.write(reply.encode(errors="replace"))
