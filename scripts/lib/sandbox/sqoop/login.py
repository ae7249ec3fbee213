"""How Sqoop's command line names a private MariaDB or MySQL."""

import configparser
from pathlib import Path

# Sqoop's driver speaks no TLS version that MySQL 8 still takes.
PLAIN_TEXT = ("useSSL=false", "allowPublicKeyRetrieval=true")


def flags(directory: Path, database: str, *parameters: str) -> list[str]:
    """`parameters` go into the JDBC URL."""
    options = configparser.ConfigParser(interpolation=None)
    options.read(directory / "client.cnf")
    client = options["client"]
    query = "&".join((*PLAIN_TEXT, *parameters))
    return [
        *("--connect", f"jdbc:mysql://127.0.0.1:{client['port']}/{database}?{query}"),
        *("--username", client["user"], "--password-file", str(directory / "password")),
    ]
