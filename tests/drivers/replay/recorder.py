"""Runs one test on InnoDB, and records its statements with their answers.

This follows the test's variables, loops, includes and connections. It runs no program and writes
no file for the test, and it ignores the errors and the output that the test expects.
"""

import contextlib
import operator
import re
from pathlib import Path
from typing import NamedTuple

from drivers.compare.raw_connection import CONNECTION_LOST, Answer, values
from drivers.replay.parser import SQL, Command, parse
from drivers.replay.server import TIMESTAMP, VAR_DIRECTORY, FreshServer
from sandbox.errors import SandboxError

_MOST_ITERATIONS = 1000
# These check for a feature, wait for something, or restart the server.
_IGNORED_INCLUDE = re.compile(r"(?:^|/)(?:have_|not?_|wait_)|_mysqld|count_sessions")
# Statements that reach outside the test or stop it, and those whose answer no two runs share.
_LEFT_OUT = re.compile(
    r"(?is)^(?:kill|shutdown|(?:un)?install|change\s+master|start\s+(?:all\s+)?(?:slave|replica))\b"
    r"|\b(?:uuid|uuid_short|sys_guid|sysdate|random_bytes|benchmark|master_\w+_wait)\s*\("
    r"|\bconnection_id\s*\(|(?:data|tmp|plugin_)dir\b|pid_file"
    r"|event_scheduler|lock_wait_timeout|max_statement_time|max_session_mem_used|\bsoname\b"
    r"|^set\b.*(?:wait|interactive|transaction|read|write)_timeout"
    # These work on InnoDB's data files, and HBASE refuses them.
    r"|\b(?:discard|import)\s+tablespace\b|^flush\b.*\bfor\s+export\b"
)
_REWRITES = [
    (r"""\b((?:\w*storage_)?engine\s*=?\s*)(['"`]?)(?:myisam|aria|maria|innodb)\2""", r"\1InnoDB"),
    # HBASE refuses SERIALIZABLE.
    (r"\blevel\s+serializable\b", "LEVEL REPEATABLE READ"),
    (r"""(_isolation\s*=\s*)(['"]?)serializable\2""", r"\1'REPEATABLE-READ'"),
    # The data directory is in another place on each run.
    (r"@@(?:global\.)?datadir\b", "'./'"),
    (r"\b(sleep\s*\()[\s\d.]+\)", r"\g<1>0)"),
    (r"\b(get_lock\s*\([^,()]*,)[\s\d.]+\)", r"\g<1>0)"),
    (r"\b(set\s+[@\w.]*timestamp\s*=\s*)(?:default|0|-\d+)$", rf"\g<1>{TIMESTAMP}"),
]
_DROP = re.compile(r"(?is)drop\s+tables?\s+(?!if\s)(.*)")
_VARIABLE = re.compile(r"\\([\\$\"])|\$(?:\{(\w+)\}|(\w+))")
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


class Statement(NamedTuple):
    session: str
    sql: str
    place: str
    answer: Answer


class Login(NamedTuple):
    name: str
    user: str
    password: str
    database: str


class Logout(NamedTuple):
    name: str


Step = Statement | Login | Logout


class _EndOfTestError(Exception):
    pass


def record(server: FreshServer, test: Path) -> list[Step]:
    recorder = _Recorder(server, test)
    with contextlib.suppress(_EndOfTestError):
        recorder.run(parse(test))
    return recorder.steps


def _number(text: str) -> int:
    digits = re.match(r"\s*-?\d+", text)
    return int(digits[0]) if digits else 0


class _Recorder:
    def __init__(self, server: FreshServer, test: Path) -> None:
        self.steps: list[Step] = []
        self._server = server
        self._folders = [test.parent, test.parent.parent]
        self._session = "default"
        self._place = ""
        self._variables = {
            "MYSQLTEST_VARDIR": VAR_DIRECTORY,
            "MYSQL_TEST_DIR": VAR_DIRECTORY,
            "MYSQL_TMP_DIR": f"{VAR_DIRECTORY}/tmp",
        }

    def run(self, commands: tuple[Command, ...]) -> None:
        for command in commands:
            self._place = command.place
            self._run_one(command)

    def _run_one(self, command: Command) -> None:
        name, argument = command.name, command.argument
        if name in (SQL, "query_vertical", "query_horizontal"):
            self._ask(argument)
        elif name in ("eval", "evalp"):
            self._ask(self._expand(argument))
        elif name == "send" and not argument:
            self._variables["_send"] = "1"
        elif name == "let":
            variable, _, value = argument.partition("=")
            self._variables[variable.strip().lstrip("$")] = self._value(value.strip())
        elif name in ("inc", "dec"):
            value = str(_number(self._expand(argument)) + (1 if name == "inc" else -1))
            self._variables[argument.strip("$; ")] = value
        elif name in ("if", "while"):
            polls = any(inner.name.endswith("sleep") for inner in command.body)
            for _ in range(1 if name == "if" or polls else _MOST_ITERATIONS):
                if not self._holds(argument):
                    break
                self.run(command.body)
        elif name == "source":
            self._include(self._expand(argument).strip("; "))
        elif name == "exit":
            raise _EndOfTestError
        else:
            self._change_session(name, self._expand(argument).strip("(); "))

    def _include(self, name: str) -> None:
        paths = [folder / name for folder in self._folders if (folder / name).is_file()]
        if paths and not _IGNORED_INCLUDE.search(name):
            self.run(parse(paths[0]))

    def _change_session(self, command: str, argument: str) -> None:
        if command == "connection":
            self._session = argument
        elif command == "connect":
            parts = [part.strip(" '\"") for part in argument.split(",")] + [""] * 4
            name, _, user, password, database = parts[:5]
            database = {"": "test", "*NO-ONE*": ""}.get(database, database)
            login = Login(name, user or "root", password, database)
            if self._server.open(*login):
                self._session = name
                self.steps.append(login)
        elif command in ("disconnect", "dirty_close"):
            self._server.close(argument)
            self.steps.append(Logout(argument))

    def _expand(self, text: str) -> str:
        return _VARIABLE.sub(lambda m: m[1] or self._variables.get(m[2] or m[3], ""), text)

    def _value(self, text: str) -> str:
        text = self._expand(text)
        if text.startswith("`"):
            rows = self._ask(text[1 : text.rfind("`")]).rows
            found = values(rows[0]) if rows else []
        elif call := re.fullmatch(r"(?s)query_get_value\s*\((.*),(.*),(.*)\)", text):
            answer = self._ask(call[1].strip(' "'))
            rows = answer.rows[_number(call[3]) - 1 :]
            row = dict(zip(answer.columns, values(rows[0]), strict=False)) if rows else {}
            found = [row.get(call[2].strip(' "').encode("latin-1"), b"No such row")]
        else:
            return text
        return b"\t".join(value or b"" for value in found).decode("latin-1")

    def _holds(self, condition: str) -> bool:
        if condition.startswith("!"):
            return not self._holds(condition[1:].strip())
        if parts := re.fullmatch(r"(?s)(\$\w+)\s*(==|!=|<=|>=|<|>)\s*(.*)", condition):
            left, right = self._value(parts[1]), self._value(parts[3].strip("'\""))
            if parts[2] in ("==", "!="):
                return bool(_COMPARISONS[parts[2]](left, right))
            return bool(_COMPARISONS[parts[2]](_number(left), _number(right)))
        return self._value(condition).strip() not in ("", "0")

    def _ask(self, sql: str) -> Answer:
        # A test sends a statement without waiting for it when it expects the statement to block.
        blocks = self._variables.pop("_send", "")
        for pattern, replacement in _REWRITES:
            sql = re.sub(pattern, replacement, sql, flags=re.IGNORECASE)
        if blocks or _LEFT_OUT.search(sql) or not self._server.is_open(self._session):
            return Answer([])
        # Many tests drop a table without reading what their last changes did to it.
        if drop := _DROP.match(sql):
            self._ask(f"CHECKSUM TABLE {drop[1]}")
        answer = self._server.ask(self._session, sql)
        if answer.error == CONNECTION_LOST:
            raise SandboxError(f"{self._place}: InnoDB gave {answer.message}")
        self.steps.append(Statement(self._session, sql, self._place, answer))
        return answer
