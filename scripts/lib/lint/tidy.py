"""Runs clang-tidy in parallel, and skips files that passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SETTINGS = Path(__file__).resolve().parents[3] / ".clang-tidy"


@dataclass(frozen=True)
class Source:
    path: Path
    command: str
    directory: Path


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def compiled_by(unit: Path) -> list[Path]:
    """The unit itself, or the files that CMake has united in it."""
    if unit.parent.name != "Unity":
        return [unit.resolve()]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())]


def inputs(source: Source) -> list[Path] | None:
    """The file and what it includes; None if it does not preprocess."""
    command = shlex.split(source.command)
    output = command.index("-o")
    del command[output : output + 2]
    listing = subprocess.run([*command, "-M"], cwd=source.directory, capture_output=True, text=True)
    if listing.returncode != 0:
        return None
    # A rule for make: a target, then names with their spaces escaped.
    names = re.findall(r"(?:\\ |[^\s\\])+", listing.stdout)[1:]
    return [source.directory / name.replace("\\ ", " ") for name in names]


class Tidy:
    def __init__(self, program: str, build_dir: Path, cache_dir: Path) -> None:
        # Warnings are the compiler's job; Clang's differ from those that the code is built with.
        self._command = [program, "--quiet", "-p", str(build_dir), "--extra-arg=-w"]
        self._command.append(f"--config-file={SETTINGS}")
        self._version = subprocess.check_output([program, "--version"])
        self._cache_dir = cache_dir
        cache_dir.mkdir(parents=True, exist_ok=True)

    def findings(self, source: Source) -> str:
        """Empty if the file is clean."""
        passed = self._marker(source)
        if passed and passed.exists():
            return ""
        result = subprocess.run([*self._command, source.path], capture_output=True, text=True)
        if result.returncode != 0:
            return result.stdout or f"{source.path}: clang-tidy failed\n{result.stderr}"
        if passed:
            passed.touch()
        return ""

    def _marker(self, source: Source) -> Path | None:
        paths = inputs(source)
        if paths is None:
            return None
        key = hashlib.sha256(self._version + source.command.encode())
        for path in [Path(__file__), SETTINGS, *paths]:
            key.update(digest(path))
        return self._cache_dir / key.hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("--build-dir", type=Path, required=True)
    parser.add_argument("--cache-dir", type=Path, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    database = json.loads((options.build_dir / "compile_commands.json").read_text())
    built = {path: entry for entry in database for path in compiled_by(Path(entry["file"]))}
    sources = set()
    clean = True
    for path in map(Path.resolve, options.files):
        if entry := built.get(path):
            sources.add(Source(Path(entry["file"]), entry["command"], Path(entry["directory"])))
        elif path.suffix == ".cc":
            print(f"{path}: no target compiles this file; add it to one, or delete it")
            clean = False

    tidy = Tidy(options.clang_tidy, options.build_dir, options.cache_dir)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(tidy.findings, sources):
            print(findings, end="", flush=True)
            clean = clean and not findings
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
