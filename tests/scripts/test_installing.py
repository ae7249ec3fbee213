import subprocess

import pytest

from harness.scripts import BUILD_DIR, ON_DEBIAN_13
from sandbox import reference
from sandbox.command import BINARY


@pytest.mark.skipif(ON_DEBIAN_13, reason="its CLI11 lays the help out differently")
def test_the_reference_and_the_man_page_are_those_of_the_command():
    assert reference.MARKDOWN.read_text() == reference.markdown(), "run scripts/reference"
    assert reference.MAN_PAGE.read_text() == reference.man_page(), "run scripts/reference"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD_DIR, "--prefix", path], check=True)
    return path


def test_cmake_installs_both_parts(prefix):
    assert subprocess.check_output([prefix / "bin/coldbase", "--version"]).startswith(b"coldbase")
    for name in ("lib/mysql/plugin/ha_hbase.so", "lib/systemd/system/coldbase-rotate.timer"):
        assert (prefix / name).is_file()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", ["restore", "release", "reinstate", "relink"]),
        ("store c", ["copy"]),
        ("store copy --exe", ["--execute"]),
        ("rotate shop.orders --lock", ["--lock-retries", "--lock-wait"]),
        ("rotate --config pol", []),
    ],
)
def test_completion(prefix, typed, offered):
    program = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _coldbase "$1";'
        ' echo "${COMPREPLY[@]}"'
    )
    completion = prefix / "share/bash-completion/completions/coldbase"
    line = ["bash", "-c", program, completion, BINARY, *typed.split()]
    assert subprocess.check_output(line, text=True).split() == offered
