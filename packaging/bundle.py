"""Adds to an installation what it needs on another machine.

    bundle.py licences PREFIX HEADER...         the licences of headers that were compiled in
    bundle.py libraries PREFIX EXECUTABLE...    their shared libraries, with their licences
    bundle.py portable PREFIX EXECUTABLE...     the same, for a build that suits any libstdc++

The libraries stay separate, unmodified files that a user can replace, as the LGPL of libdw asks.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

GLIBC = re.compile(r"lib(c|m|dl|rt|pthread|util|resolv)\.so|ld-linux")
COMPILER_RUNTIME = re.compile(r"lib(stdc\+\+|gcc_s)\.so")


class Package(NamedTuple):
    name: str
    origin: str  # Where to get the source of exactly this build.
    licences: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def libraries_of(executable: Path, portable: bool) -> dict[str, Path]:
    """Those that a Linux machine cannot be expected to have, by soname."""
    listing = subprocess.check_output(["ldd", executable], text=True)
    libraries = {}
    for soname, path in re.findall(r"^\s*(\S+) => (.*?)(?: \(0x\w+\))?$", listing, re.M):
        if path == "not found":
            sys.exit(f"{executable} needs {soname}, which is not installed")
        from_system = portable or path.startswith(("/lib", "/usr/lib"))
        if not GLIBC.search(soname) and not (COMPILER_RUNTIME.match(soname) and from_system):
            libraries[soname] = Path(path)
    return libraries


def debian_package(file: Path) -> Package | None:
    if shutil.which("dpkg-query") is None:
        return None
    # With a merged /usr, dpkg knows the file under either name.
    owners = output_of("dpkg-query", "--search", file, str(file).removeprefix("/usr"))
    if not owners:
        return None
    owner = owners.splitlines()[-1].split(": ")[0]
    source = output_of("dpkg-query", "-W", "-f", "${source:Package}=${source:Version}", owner)
    name = owner.split(":")[0]
    notice = Path("/usr/share/doc", name, "copyright")
    if not notice.is_file():
        return None
    cited = set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text("utf-8")))
    texts = [text for text in map(Path, sorted(cited)) if text.is_file()]
    return Package(name, f"apt-get source {source}", [notice, *texts])


def conda_package(file: Path) -> Package | None:
    for prefix in file.parents:
        for listing in prefix.glob("conda-meta/*.json"):
            record = json.loads(listing.read_text("utf-8"))
            if str(file.relative_to(prefix)) in record.get("files", []):
                folder = Path(record.get("extracted_package_dir", ""), "info/licenses")
                texts = [text for text in folder.rglob("*") if text.is_file()]
                origin = f"the recipe of the conda package {listing.stem} ({record.get('license')})"
                return Package(record["name"], origin, texts)
    return None


def add_licences(prefix: Path, files: Iterable[Path]) -> None:
    for file in map(Path.resolve, files):
        package = conda_package(file) or debian_package(file)
        if package is None:
            print(f"No licence found for {file}: add it before you pass this package on.")
            continue
        folder = prefix / "share/doc/gpudiag/licences" / package.name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "SOURCE").write_text(f"Source code: {package.origin}\n")
        if not package.licences:
            print(f"{package.name} has no licence text: see {folder / 'SOURCE'} for its terms.")
        for text in package.licences:
            shutil.copyfile(text, folder / text.name)


def add_libraries(prefix: Path, executables: Iterable[Path], portable: bool) -> None:
    libraries: dict[str, Path] = {}
    for file in executables:
        libraries |= libraries_of(file, portable)
    folder = prefix / "lib/gpudiag/bundled"
    folder.mkdir(parents=True, exist_ok=True)
    for soname, path in libraries.items():
        shutil.copyfile(path, folder / soname)
    add_licences(prefix, libraries.values())


if __name__ == "__main__":
    action, root, *paths = sys.argv[1:]
    if action == "licences":
        add_licences(Path(root), map(Path, paths))
    else:
        add_libraries(Path(root), map(Path, paths), portable=action == "portable")
