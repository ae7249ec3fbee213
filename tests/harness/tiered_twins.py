"""A tiered table beside a plain InnoDB one, which is the oracle.

In every statement, `{t}` stands for the table.
"""

import pymysql

from harness import tiered

COLUMNS = """(id INT AUTO_INCREMENT, day DATE NOT NULL DEFAULT '2024-04-15', code VARCHAR(20),
    customer INT, amount DECIMAL(9, 2), note TEXT,
    PRIMARY KEY (id{0}), UNIQUE KEY code (code{0}), KEY customer (customer), KEY day (day))
    ENGINE=InnoDB"""
BY_MONTH = """PARTITION BY RANGE (TO_DAYS(day)) (
    PARTITION jan VALUES LESS THAN (TO_DAYS('2024-02-01')),
    PARTITION feb VALUES LESS THAN (TO_DAYS('2024-03-01')),
    PARTITION mar VALUES LESS THAN (TO_DAYS('2024-04-01')),
    PARTITION apr VALUES LESS THAN (TO_DAYS('2024-05-01')))"""
SHAPES = {"plain": COLUMNS.format(""), "partitioned": f"{COLUMNS.format(', day')} {BY_MONTH}"}
# One row for each day from January to April. Rows 1 to 60 are those of January and February.
ROWS = """SELECT seq, '2023-12-31' + INTERVAL seq DAY, CONCAT('c', 997 * seq MOD 1000), seq MOD 7,
    seq * 1.25, REPEAT('n', seq) FROM seq_1_to_120"""
OLD = "day < '2024-03-01'"


def create_orders(db, shape="plain", name="t", cold=OLD):
    """Makes the table, tiers it unless `cold` is None, and moves the rows that match that."""
    db.run(f"CREATE TABLE {name} {SHAPES[shape]}")
    db.run(f"INSERT INTO {name} {ROWS}")
    if cold is not None:
        tiered.tier(db, name)
        tiered.move(db, name, cold)


def outcome(db, sql):
    """The rows and their count, or the number of the error."""
    try:
        with db.connection.cursor() as cursor:
            return cursor.execute(sql), list(cursor.fetchall())
    except pymysql.DatabaseError as error:
        return error.args[0]


class TieredTwins:
    """The tables are `t` and `oracle`. Each method asserts that they agree."""

    def __init__(self, db, shape="plain", cold=OLD):
        self.db = db
        create_orders(db, shape, "oracle", None)
        create_orders(db, shape, "t", cold)

    def run(self, sql, db=None):
        expected, actual = (outcome(db or self.db, sql.format(t=t)) for t in ("oracle", "t"))
        assert actual == expected, f"{sql}\nplain:  {expected}\ntiered: {actual}"
        return actual

    def check(self, db=None):
        """Compares all rows, through every index."""
        db = db or self.db
        for index in {row[2] for row in db.rows("SHOW INDEX FROM oracle")}:
            count, _ = self.run(f"SELECT * FROM {{t}} FORCE INDEX (`{index}`) ORDER BY id", db)
            assert self.run(f"SELECT COUNT(*) FROM {{t}} FORCE INDEX (`{index}`)", db)[1] == [
                (count,)
            ]

    def check_stored(self):
        self.check()
        assert self.db.records("CHECK TABLE t")[-1]["Msg_text"] == "OK"
