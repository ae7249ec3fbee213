"""An application that writes a table, and checks each answer about it against what it wrote."""

import contextlib
import itertools
import random
import threading
from collections import Counter

import pymysql

from harness.server import CONNECTION_LOST
from harness.waiting import until

NO_SUCH_TABLE = 1146
DEADLOCK = 1213
DEFINITION_CHANGED = 1412
NO_PARTITION = 1526
SERVER_UNAVAILABLE = (*CONNECTION_LOST, 2003)

COLUMNS = "tag, id, day, version"
ABSENT = None
WRITERS = 2
READERS = 2
REST_SECONDS = 0.004


class Model:
    """For each row's tag, the values (day, version) that the row may have.

    A row has several possible values while a change to it awaits its reply, and after a change
    whose reply was lost.
    """

    def __init__(self):
        self._lock = threading.Lock()
        self._values = {}
        self._attempts = []
        self._tags_by_id = {}
        self.ids = {}

    def allow(self, tag, value):
        """Adds a possible value before a change is sent. Returns the values possible until now."""
        with self._lock:
            before = self._values.get(tag, frozenset([ABSENT]))
            self._values[tag] = before | {value}
            self._attempts.append((tag, value))
            return before

    def record_outcome(self, tag, values):
        with self._lock:
            self._values[tag] = frozenset(values)

    def record_id(self, tag, number):
        with self._lock:
            assert self._tags_by_id.setdefault(number, tag) == tag, f"id {number} was given twice"
            self.ids[tag] = number

    def tags(self, wanted):
        """Returns the tags of the rows that may have a value for which `wanted(day)` holds."""
        with self._lock:
            rows = list(self._values.items())
        return [tag for tag, values in rows if any(one and wanted(one[0]) for one in values)]

    def checker(self):
        """A function that checks the rows of a read which begins after this call."""
        with self._lock:
            at_start, seen = dict(self._values), len(self._attempts)

        def check(rows, tags=None):
            allowed = dict(at_start)
            for tag, value in self._attempts[seen:]:
                allowed[tag] = allowed.get(tag, frozenset([ABSENT])) | {value}
            found = {tag: (day, version) for tag, _, day, version in rows}
            if len(found) != len(rows):
                twice = [tag for tag, n in Counter(row[0] for row in rows).items() if n > 1]
                raise AssertionError(f"{len(twice)} rows came twice, such as {twice[:5]}")
            wrong = [
                (tag, found.get(tag), set(allowed.get(tag, [ABSENT])))
                for tag in found.keys() | (allowed.keys() if tags is None else tags)
                if found.get(tag) not in allowed.get(tag, [ABSENT])
            ]
            assert not wrong, f"{len(wrong)} rows are wrong; (tag, found, allowed): {wrong[:5]}"
            assert all(self.ids.get(row[0], row[1]) == row[1] for row in rows), "an id changed"

        return check


class Reader:
    """One session, and its methods of reading. `branches` are the tables that the view unites."""

    def __init__(self, db, model, table, branches):
        self.db, self.model = db, model
        self.query = f"SELECT {COLUMNS} FROM {table}"
        self.branches = " UNION ALL ".join(f"SELECT {COLUMNS} FROM {arm}" for arm in branches)
        self.is_prepared = False
        self.methods = [
            self.autocommit,
            self.repeatable_read,
            self.prepared,
            self.read_committed,
            self.by_key,
            self.by_branches,
            self.older_snapshot,
        ]

    def _check(self, query):
        check = self.model.checker()
        check(rows := self.db.rows(query))
        return rows

    @contextlib.contextmanager
    def _transaction(self, isolation, start="START TRANSACTION"):
        self.db.run(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
        self.db.run(start)
        try:
            yield
        finally:
            if self.db.connection.open:
                self.db.run("ROLLBACK")

    def autocommit(self):
        self._check(self.query)

    def by_branches(self):
        self._check(self.branches)

    def prepared(self):
        if not self.is_prepared:
            self.db.run("PREPARE everything FROM %s", [self.query])
            self.is_prepared = True
        self._check("EXECUTE everything")

    def by_key(self):
        # The newest rows are those on the move.
        newest = list(self.model.ids.items())[-60:]
        for tag, number in random.sample(newest, min(len(newest), 4)):
            check = self.model.checker()
            check(self.db.rows(f"{self.query} WHERE id = {number}"), {tag})

    def repeatable_read(self):
        with self._transaction("REPEATABLE READ"):
            first = self._check(self.query)
            assert sorted(self.db.rows(self.branches)) == sorted(first), "a second read differs"

    def read_committed(self):
        with self._transaction("READ COMMITTED"):
            self._check(self.query)
            self._check(self.query)

    def older_snapshot(self):
        """Takes its snapshot before its locks, so this read alone may be told to retry."""
        check = self.model.checker()
        with self._transaction("REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT"):
            if (rows := rows_unless_too_old(self.db, self.query)) is not None:
                check(rows)


def rows_unless_too_old(db, query):
    try:
        return db.rows(query)
    except pymysql.OperationalError as error:
        if error.args[0] != DEFINITION_CHANGED:
            raise
        return None


class Traffic:
    """Writers of `table` and readers of `view`, which run from `start` to `stop`.

    The table has the columns in COLUMNS, of which id is AUTO_INCREMENT. Writers put rows on the
    `days`, and change and delete rows that are there, except the ones that `seed` keeps still.
    """

    def __init__(self, server, database, table, view, branches):
        self.server, self.database = server, database
        self.table, self.view, self.branches = table, view, branches
        self.model = Model()
        self.days = []
        self.counts = Counter()
        self._numbers = itertools.count(1)
        self._untouched = set()
        self._has_view = table == view
        self._outages = 0  # It is odd while an outage lasts.
        self._stop = threading.Event()
        self._threads = []
        self._errors = []

    def start(self, writers=WRITERS):
        self._stop.clear()
        works = [self._reading] * READERS
        works += [lambda db, n=n: self._writing(db, n) for n in range(writers)]
        self._threads = [threading.Thread(target=self._work, args=[work]) for work in works]
        for thread in self._threads:
            thread.start()

    def stop(self):
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self.raise_errors()

    def raise_errors(self):
        if self._errors:
            raise self._errors.pop(0)

    @contextlib.contextmanager
    def outage(self):
        """In this block, and only here, connections may be lost."""
        self._outages += 1
        yield
        self._outages += 1

    def seed(self, db, day, count):
        """Inserts rows, and returns the tags of the half that writers leave alone."""
        tags = [next(self._numbers) for _ in range(count)]
        self._untouched.update(tags[::2])
        for tag in tags:
            self.model.allow(tag, (day, 0))
        insert = f"INSERT INTO {self.table} (tag, day, version) VALUES (%s, %s, %s)"
        db.run_many(insert, [(tag, day, 0) for tag in tags])
        for tag, number in db.rows(f"SELECT tag, id FROM {self.table} WHERE tag IN %s", [tags]):
            self.model.record_outcome(tag, [(day, 0)])
            self.model.record_id(tag, number)
        return tags[::2]

    def check(self, db):
        """Reads in every way now, and raises what the threads have found so far."""
        if db.rows("SHOW TABLES LIKE %s", [self.view]):
            self._has_view = True
            reader = Reader(db, self.model, self.view, self.branches)
        else:
            assert not self._has_view, "the view has gone"
            reader = Reader(db, self.model, self.table, [self.table])
        for method in reader.methods:
            method()
        self.raise_errors()

    def let_write(self, statements=6):
        goal = self.counts["writes"] + statements
        until(lambda: self.counts["writes"] >= goal or self._errors, "the writers have written")

    def write(self, db, writer=0):
        """One statement. No two writers share a row, so the model knows the order of changes."""
        day, version = random.choice(self.days), next(self._numbers)
        own = [
            tag
            for tag in self.model.tags(lambda other: other in self.days)
            if tag % WRITERS == writer and tag not in self._untouched and tag in self.model.ids
        ]
        choice = random.random()
        if choice < 0.25 or not own:
            # Tags from here are negative, and so apart from those of `seed`.
            tag, value = -version * WRITERS + writer, (day, 0)
            statement = f"INSERT INTO {self.table} SET tag = {tag}, day = '{day}', version = 0"
        elif choice < 0.5:
            tag, value = random.choice(own), ABSENT
            statement = f"DELETE FROM {self.table} WHERE id = {self.model.ids[tag]}"
        else:
            tag, value = random.choice(own), (day, version)
            statement = (
                f"UPDATE {self.table} SET day = '{day}', version = {version} "
                f"WHERE id = {self.model.ids[tag]}"
            )
        before = self.model.allow(tag, value)
        try:
            changed = db.run(statement)
        except pymysql.OperationalError as error:
            # A write that finds its row by a secondary index locks in the opposite order to the
            # DELETE of `archive`, so it may deadlock.
            if error.args[0] not in (NO_PARTITION, DEADLOCK):
                raise
            changed = 0
        # A row that has left the hot table is not found there.
        self.model.record_outcome(tag, [value] if changed else before)
        if changed and statement.startswith("INSERT"):
            self.model.record_id(tag, db.connection.insert_id())
        self.counts.update(writes=1, changes=changed)

    def _writing(self, db, writer):
        # With gap locks, the writers of a keyless table would deadlock among themselves.
        db.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        while True:
            self.write(db, writer)
            yield

    def _reading(self, db):
        methods = Reader(db, self.model, self.view, self.branches).methods
        for method in itertools.cycle(random.sample(methods, len(methods))):
            had_view = self._has_view
            try:
                method()
                self.counts.update(reads=1)
            except pymysql.ProgrammingError as error:
                if had_view or error.args[0] != NO_SUCH_TABLE:
                    raise
            yield

    def _work(self, work):
        while not self._stop.wait(REST_SECONDS):
            outages = self._outages
            try:
                with self.server.connect(self.database) as db:
                    for _ in work(db):
                        if self._stop.wait(REST_SECONDS):
                            return
            except Exception as error:
                excused = outages % 2 == 1 or outages != self._outages
                # The option file is empty for a moment while the server starts.
                unavailable = isinstance(error, KeyError) or error.args[0] in SERVER_UNAVAILABLE
                if not (excused and unavailable):
                    self._errors.append(error)
                    return
                self._stop.wait(0.05)
