"""Triggers. They write to the table `trail`, whose rows have no order."""

from drivers.compare.context import Context
from drivers.compare.schema import GROUPS, Table

CREATE_TRAIL = "CREATE TABLE trail (event CHAR(1), tag INT, detail INT, KEY (tag))"

_REFUSE = "IF {}.tag % 29 = 0 THEN SIGNAL SQLSTATE '45000'; END IF"

# Only inserts come in a fixed order, so only their triggers may look at other rows. An UPDATE's may
# not refuse a row either, because a duplicate could be met before it or after.
_TRIGGERS = [
    ("BEFORE INSERT", f"SET NEW.grp = NEW.tag % {GROUPS}"),
    ("AFTER INSERT", _REFUSE.format("NEW")),
    ("AFTER INSERT", "INSERT INTO trail VALUES ('i', NEW.tag, NEW.grp)"),
    (
        "AFTER INSERT",
        "INSERT INTO trail SELECT 'n', NEW.tag, COUNT(*) FROM {t} WHERE grp = NEW.grp",
    ),
    ("BEFORE UPDATE", "INSERT INTO trail VALUES ('b', OLD.tag, OLD.grp)"),
    ("AFTER UPDATE", "INSERT INTO trail VALUES ('u', OLD.tag, NEW.grp - OLD.grp)"),
    ("BEFORE DELETE", "INSERT INTO trail VALUES ('d', OLD.tag, OLD.grp)"),
    ("AFTER DELETE", "DELETE FROM trail WHERE tag = OLD.tag AND event = 'i'"),
    ("AFTER DELETE", _REFUSE.format("OLD")),
]


def add(ctx: Context, table: Table) -> None:
    if table.temporary or table.size > 200:
        return
    if len(table.triggers) >= 3:
        drop_all(ctx, table)
    moment, body = ctx.rng.choice(_TRIGGERS)
    name = ctx.generator.name("r")
    sql = f"CREATE TRIGGER {name} {moment} ON {table.name} FOR EACH ROW {body.format(t=table.name)}"
    if ctx.run_ddl("trigger create", sql):
        table.triggers.append(name)


def drop_all(ctx: Context, table: Table) -> None:
    while table.triggers:
        ctx.run_ddl("trigger drop", f"DROP TRIGGER {table.triggers.pop()}")


def check_trail(ctx: Context) -> None:
    ctx.run("delete all", "DELETE FROM trail RETURNING event, tag, detail")
