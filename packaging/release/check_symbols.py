"""Fails if a program or library needs more than an old distribution has.

check_symbols.py GLIBC_VERSION FOLDER
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

# GCC 8's runtime libraries, which the distributions with glibc 2.28 have.
COMPILER_RUNTIME = {"GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "GCC": "7.0.0"}


def is_elf(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def needed_versions(file: Path) -> list[str]:
    """Such as GLIBC_2.17."""
    listing = subprocess.check_output(["readelf", "--version-info", "--wide", file], text=True)
    return re.findall(r"Name: (\S+) +Flags:", listing)


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def is_too_new(needed: str, newest: dict[str, str]) -> bool:
    library, _, version = needed.partition("_")
    if library not in newest:
        return False
    # A name in place of a number, as in GLIBC_ABI_DT_RELR, marks a recent or private feature.
    return not re.fullmatch(r"[\d.]+", version) or numbers(version) > numbers(newest[library])


def main(glibc: str, folder: str) -> None:
    files = sorted(filter(is_elf, Path(folder).rglob("*")))
    if not files:
        sys.exit(f"{folder} holds no program or library.")
    newest = {"GLIBC": glibc, **COMPILER_RUNTIME}
    faults = [
        f"{file.relative_to(folder)} needs {needed}"
        for file in files
        for needed in needed_versions(file)
        if is_too_new(needed, newest)
    ]
    if faults:
        sys.exit("\n".join([f"Too new for a machine with glibc {glibc}:", *faults]))
    print(f"All {len(files)} programs and libraries suit glibc {glibc}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
