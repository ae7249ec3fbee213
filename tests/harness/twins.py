"""The same table on InnoDB and on HBASE, with InnoDB as the oracle.

In every statement, `{t}` stands for the table.
"""

import pymysql

ORACLE, SUBJECT = "innodb_twin", "hbase_twin"


class Twins:
    """Creates both tables, replacing any earlier pair. Each method asserts that they agree."""

    def __init__(self, db, columns):
        self.db = db
        db.run(f"DROP TABLE IF EXISTS {ORACLE}, {SUBJECT}")
        db.run(f"CREATE TABLE {ORACLE} ({columns}) ENGINE=InnoDB STATS_PERSISTENT=0")
        db.run(f"CREATE TABLE {SUBJECT} ({columns}) ENGINE=HBASE")

    def run(self, sql):
        """Returns the number of rows affected."""
        return self._agreed(sql, self.db.run)

    def attempt(self, sql):
        """Returns the error code, or 0."""

        def outcome(statement):
            try:
                self.db.run(statement)
            except pymysql.DatabaseError as error:
                return error.args
            return 0, ""

        return self._agreed(sql, outcome)[0]

    def rows(self, sql):
        return self._agreed(sql, self.db.rows)

    def rows_by_index(self, index, sql):
        """As `rows`, and HBASE must read its last table through `index`, with no sorting."""
        plan = self.plan(sql)
        assert plan[-1]["key"] == index, (sql, plan)
        assert not any("filesort" in (step["Extra"] or "") for step in plan), (sql, plan)
        return self.rows(sql)

    def plan(self, sql):
        """EXPLAIN on HBASE alone, since plans may differ."""
        return self.db.records("EXPLAIN " + sql.replace("{t}", SUBJECT))

    def checksum(self):
        return self._agreed("{t}", self.db.checksum)

    def _agreed(self, sql, ask):
        expected = ask(sql.replace("{t}", ORACLE))
        actual = ask(sql.replace("{t}", SUBJECT))
        assert actual == expected, f"{sql}\nInnoDB: {expected}\nHBASE:  {actual}"
        return actual
