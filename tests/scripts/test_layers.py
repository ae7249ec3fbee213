"""The folders of src depend one way, and only the adapter sees the server."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from harness.server_source import server_source

SOURCES = Path(__file__).parents[2] / "src"
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
ANY_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)


def files_in(folder):
    files = sorted(path for kind in ("*.cc", "*.h") for path in folder.rglob(kind))
    assert files, f"{folder} has no source files"
    return files


def part_of(path, parent):
    """A subfolder, as `txn/`, or a header with its source file, as `database`."""
    first, *rest = path.relative_to(parent).parts
    return f"{first}/" if rest else Path(first).stem


def dependencies(sources, parent):
    """{part: {another part: a line by which it needs that}}"""
    needs = defaultdict(dict)
    for file in files_in(parent):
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


@pytest.mark.parametrize("folder", [".", "db", "table", "mariadb", "gateway", "tiering"])
def test_no_folder_depends_on_itself(folder):
    assert cycles(SOURCES, folder) == {}


def reachable(sources, start):
    """The top folders whose headers `start` includes, directly or through other folders."""
    needs = dependencies(sources.resolve(), sources.resolve())
    found = [start]
    for part in found:
        found += [used for used in needs.get(part, {}) if used not in found]
    return set(found[1:])


def test_the_database_layer_knows_no_layout_and_no_server():
    assert reachable(SOURCES, "db/") == {"base/", "format/", "hbase/", "store/"}


def test_no_folder_includes_the_adapter():
    folders = {f"{path.name}/" for path in SOURCES.iterdir() if path.is_dir()}
    assert {folder for folder in folders if "mariadb/" in reachable(SOURCES, folder)} == set()


def test_only_the_adapter_includes_a_server_header():
    client = ["pkg-config", "--variable=includedir", "libmariadb"]
    client_headers = Path(subprocess.check_output(client, text=True).strip())

    def belongs_to_server(name):
        in_source = any((server_source() / part / name).is_file() for part in ("sql", "include"))
        return in_source and not (client_headers / name).exists()

    found = defaultdict(set)
    for file in files_in(SOURCES):
        for name in filter(belongs_to_server, ANY_INCLUDE.findall(file.read_text())):
            found[str(file.relative_to(SOURCES))].add(name)
    # The command reads my.cnf with mysys, the utility library of MariaDB's own client programs.
    assert found.pop("options/option_files.cc") == {"my_default.h", "my_getopt.h"}
    assert found.keys() == {"mariadb/server.h"}


def test_the_workarounds_use_nothing_else_of_the_adapter():
    needs = dependencies(SOURCES.resolve(), SOURCES.resolve() / "mariadb")
    assert needs["workarounds/"].keys() <= {"server", "server_thread"}


def write_includes(sources, includes):
    for name, header in includes.items():
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        (sources / name).write_text(f'#include "{header}"\n')


def test_a_cycle_of_three_folders_is_found(tmp_path):
    write_includes(tmp_path, {"a/a.h": "b/b.h", "b/deep/b.cc": "c/c.h", "top/top.h": "a/a.h"})
    assert cycles(tmp_path, ".") == {}
    write_includes(tmp_path, {"c/c.cc": "../a/a.h"})
    assert cycles(tmp_path, ".").keys() == {"a/", "b/", "c/"}


def test_an_indirect_dependency_is_found(tmp_path):
    write_includes(tmp_path, {"db/a.h": "store/b.h", "store/b.h": "cells/c.h"})
    assert reachable(tmp_path, "db/") == {"store/", "cells/"}


def test_a_cycle_through_a_file_beside_the_folders_is_found(tmp_path):
    write_includes(tmp_path, {"db/top.cc": "db/txn/locks.h", "db/txn/commit.cc": "db/top.h"})
    assert cycles(tmp_path, "db") == {
        "txn/": ["db/txn/commit.cc includes db/top.h", "db/top.cc includes db/txn/locks.h"]
    }
