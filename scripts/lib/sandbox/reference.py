"""Writes docs/reference.md and the man page from the built command's help."""

import argparse
import re
import subprocess
from collections.abc import Iterator

from sandbox.command import BINARY
from sandbox.servers import SCRIPTS

MARKDOWN = SCRIPTS.parent / "docs/reference.md"
MAN_PAGE = SCRIPTS.parent / "packaging/coldbase.1"
EXIT_STATUS = "The exit status is 0 for done, 1 for failed or overdue, and 2 for wrong usage."


def helps(*words: str) -> Iterator[tuple[str, str]]:
    """The command and all below it, each with its help."""
    text = subprocess.check_output([BINARY, *words, "--help"], text=True)
    yield " ".join(["coldbase", *words]), text
    for name in re.findall(r"^  ([a-z]+) ", text.partition("\nSubcommands:")[2], re.MULTILINE):
        yield from helps(*words, name)


def sections() -> Iterator[tuple[str, str]]:
    """A group of flags that several commands share is given once."""
    first_seen: dict[str, str] = {}
    for command, text in helps():
        groups = []
        for group in re.sub(r"^  --help .*\n", "", text, flags=re.MULTILINE).strip().split("\n\n"):
            title, *lines = group.splitlines()
            if len(lines) > 2 and first_seen.setdefault(group, command) != command:
                groups.append(f"{title} as for {first_seen[group]}")
            elif lines or not title.endswith(":"):
                groups.append("\n".join(line.rstrip() for line in group.splitlines()))
        yield command, "\n\n".join(groups)


def markdown() -> str:
    head = (
        "# Reference\n\nEvery command and flag, as `--help` gives them. `scripts/reference` writes"
        " this page. [The command](command.md) has the\npolicy file and JSON,"
        " [Operating](operating.md#variables) the server's variables,"
        " [Tiered tables](tiered-tables.md#the-sql-interface)\nthe SQL functions, and"
        " [Tables as plain HBase rows](cells.md) the table options.\n"
    )
    return head + "".join(f"\n## {name}\n\n```text\n{text}\n```\n" for name, text in sections())


def man_page() -> str:
    def escaped(text: str) -> str:
        text = text.replace("\\", r"\e").replace("-", r"\-")
        return re.sub(r"^(?=[.'])", r"\\&", text, flags=re.MULTILINE)

    return (
        '.\\" scripts/reference writes this file.\n.TH COLDBASE 1\n.SH NAME\n'
        "coldbase \\- move a MariaDB database's history into Apache HBase\n"
        + "".join(f".SH {name.upper()}\n.nf\n{escaped(text)}\n.fi\n" for name, text in sections())
        + f".SH EXIT STATUS\n{EXIT_STATUS}\n.SH SEE ALSO\nThe manual in /usr/share/doc/coldbase.\n"
    )


if __name__ == "__main__":
    argparse.ArgumentParser(prog="scripts/reference", description=__doc__).parse_args()
    MARKDOWN.write_text(markdown())
    MAN_PAGE.write_text(man_page())
