"""How Sqoop's command line names a private MariaDB or MySQL."""

from pathlib import Path

from sandbox.servers import client_options

# Sqoop's driver speaks no TLS version that MySQL 8 still takes.
PLAIN_TEXT = ("useSSL=false", "allowPublicKeyRetrieval=true")


def flags(directory: Path, database: str, *parameters: str) -> list[str]:
    """`parameters` go into the JDBC URL."""
    client = client_options(directory)
    query = "&".join((*PLAIN_TEXT, *parameters))
    return [
        *("--connect", f"jdbc:mysql://127.0.0.1:{client['port']}/{database}?{query}"),
        *("--username", client["user"], "--password-file", str(directory / "password")),
    ]
