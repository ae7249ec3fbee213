"""A client that inserts rows during a measurement, and records its longest wait."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Self

from sandbox.session import Session

MARK = "live"
PAUSE_SECONDS = 0.01


class Writer:
    """Inserts rows with MARK as their invoice_no. A failure is raised at the end of the `with`."""

    def __init__(self, db: Session, table: str, day: date) -> None:
        self._db = db
        self._sql = (
            f"INSERT INTO {table} (invoice_no, stock_code, quantity, create_time, unit_price,"
            f" country) VALUES ('{MARK}', '1', 1, '{day}', 1, 'Norway')"
        )
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(1)
        self.rows = 0
        self.longest_wait_seconds = 0.0

    def __enter__(self) -> Self:
        self._work = self._pool.submit(self._insert)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown()
        self._work.result()

    def _insert(self) -> None:
        while not self._stop.wait(PAUSE_SECONDS):
            start = time.perf_counter()
            self.rows += self._db.run(self._sql)
            self.longest_wait_seconds = max(self.longest_wait_seconds, time.perf_counter() - start)
