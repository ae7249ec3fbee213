"""No folder of src depends, through any chain of #include lines, on itself."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "src"
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


def part_of(path, parent):
    """A subfolder, as `txn/`, or a header with its source file, as `database`."""
    first, *rest = path.relative_to(parent).parts
    return f"{first}/" if rest else Path(first).stem


def dependencies(sources, parent):
    """{part: {another part: a line by which it needs that}}"""
    needs = defaultdict(dict)
    for file in sorted(path for kind in ("*.cc", "*.h") for path in parent.rglob(kind)):
        for name in INCLUDE.findall(file.read_text()):
            header = file.parent / name if (file.parent / name).exists() else sources / name
            header = header.resolve()
            if header.is_relative_to(parent):
                user, used = part_of(file, parent), part_of(header, parent)
                if user != used:
                    needs[user].setdefault(used, f"{file.relative_to(sources)} includes {name}")
    return dict(needs)


def cycles(sources, folder):
    """For each subfolder that depends on itself, the shortest chain of lines by which it does.

    A chain may lead through the files that lie beside the subfolders.
    """
    sources = sources.resolve()
    needs = dependencies(sources, sources / folder)
    assert needs, f"found no #include between the parts of {sources / folder}"
    found = {}
    for start in (part for part in needs if part.endswith("/")):
        chains, queue = {}, [start]
        for part in queue:
            for used, line in needs.get(part, {}).items():
                if used not in chains:
                    chains[used] = [*chains.get(part, []), line]
                    queue.append(used)
        if start in chains:
            found[start] = chains[start]
    return found


@pytest.mark.parametrize("folder", [".", "db", "mariadb", "gateway", "tiering"])
def test_no_folder_depends_on_itself(folder):
    assert cycles(SOURCES, folder) == {}


def write_includes(sources, includes):
    for name, header in includes.items():
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        (sources / name).write_text(f'#include "{header}"\n')


def test_a_cycle_of_three_folders_is_found(tmp_path):
    write_includes(tmp_path, {"a/a.h": "b/b.h", "b/deep/b.cc": "c/c.h", "top/top.h": "a/a.h"})
    assert cycles(tmp_path, ".") == {}
    write_includes(tmp_path, {"c/c.cc": "../a/a.h"})
    assert cycles(tmp_path, ".").keys() == {"a/", "b/", "c/"}


def test_a_cycle_through_a_file_beside_the_folders_is_found(tmp_path):
    write_includes(tmp_path, {"db/top.cc": "db/txn/locks.h", "db/txn/commit.cc": "db/top.h"})
    assert cycles(tmp_path, "db") == {
        "txn/": ["db/txn/commit.cc includes db/top.h", "db/top.cc includes db/txn/locks.h"]
    }
