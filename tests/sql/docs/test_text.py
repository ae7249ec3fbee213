"""The commands, flags and files that the manual names exist, and its links lead somewhere."""

import functools
import re
import subprocess

import pytest

from harness import manual
from harness.manual import PAGES, ROOT
from sandbox.command import BINARY


@functools.cache
def help_of(*line):
    return subprocess.check_output([*line, "--help"], text=True)


def unknown_words(words):
    """Of a command line: the files, `coldbase` commands and flags that do not exist."""
    for word in words:
        path = re.match(r"(?:scripts|examples|tests)/[^:\s]*", word)
        if path and not any(ROOT.glob(re.sub(r"\{.*\}|\bN\b", "*", path[0]))):
            yield word
            return
    if words[0] == "coldbase":
        line = [BINARY]
        for word in words[1:]:
            if "\nSubcommands:" not in help_of(*line) or not word.isalpha():
                break
            if f"\n  {word} " not in help_of(*line):
                yield word
                return
            line.append(word)
    elif re.fullmatch(r"scripts/(?!test$|lib$)[\w-]+", words[0]):
        # Those of scripts/test are pytest's and ctest's.
        line = [ROOT / words[0]]
    else:
        return
    own = words[: words.index("--")] if "--" in words else words
    for flag in re.findall(r"(?<!\S)--[a-z][\w-]*", " ".join(own)):
        if flag != "--help" and flag not in re.findall(r"--[\w-]+", help_of(*line)):
            yield flag


def test_the_commands_and_flags_that_are_named_exist():
    unknown = []
    for page in PAGES:
        lines = [span.split() for span in manual.SPAN.findall(manual.prose(page))]
        for block in manual.blocks(page):
            lines += manual.commands(block.text) if block.language == "sh" else []
        unknown += [(page, word) for words in lines if words for word in unknown_words(words)]
    assert unknown == []


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("coldbase store copy --from URI --too URI", "--too"),
        ("coldbase store backup", "backup"),
        ("scripts/hbase up DIR --versions 2.5", "--versions"),
        ("scripts/missing", "scripts/missing"),
    ],
)
def test_a_wrong_word_is_noticed(line, word):
    assert list(unknown_words(line.split())) == [word]


def test_links_and_anchors_resolve():
    assert [(page, link) for page in PAGES for link in manual.broken_links(page)] == []
