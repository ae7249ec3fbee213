"""A web server's made-up log, the same on every run. A row has about 350 bytes of text."""

import itertools
import random
from collections.abc import Iterator
from datetime import datetime, timedelta

from sandbox.made_up_orders import COLOURS, COUNTRIES, STYLES, THINGS
from sandbox.session import Row, Session

CREATE_TABLE = """
    CREATE TABLE access_log (
      id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
      create_time DATETIME(3) NOT NULL,
      address VARCHAR(39) NOT NULL,
      user_id INT,
      url VARCHAR(2000) NOT NULL,
      referrer TEXT,
      agent VARCHAR(500) NOT NULL,
      status SMALLINT NOT NULL,
      bytes INT NOT NULL,
      seconds DECIMAL(8, 3) NOT NULL,
      country VARCHAR(32) NOT NULL,
      KEY by_user (user_id, create_time)
    ) ENGINE=InnoDB CHARACTER SET utf8mb4"""
WORDS = f"{STYLES} {COLOURS} {THINGS}".replace(",", " ").lower().split()
SYSTEMS = ("Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "Linux; Android 14; K", "iPhone")
STATUSES = (200,) * 44 + (304, 304, 302, 404, 404, 500)
USERS = 20_000
VISITS_AT_ONCE = 50
ROWS_PER_INSERT = 10_000


def create(db: Session, first_rows: int | None = None) -> None:
    """Makes a year's log with as many rows as order_line, or only the `first_rows` of that log."""
    db.run(CREATE_TABLE)
    rows = itertools.islice(_requests(db.value("SELECT COUNT(*) FROM order_line")), first_rows)
    while batch := list(itertools.islice(rows, ROWS_PER_INSERT)):
        db.run_many(f"INSERT INTO access_log VALUES ({', '.join(['%s'] * 11)})", batch)


def _requests(count: int) -> Iterator[Row]:
    rng = random.Random(1)
    visits = [_visit(rng) for _ in range(VISITS_AT_ONCE)]
    time = datetime(2024, 1, 1)
    for number in range(1, count + 1):
        time += timedelta(days=rng.expovariate(count / 365))
        place = rng.randrange(VISITS_AT_ONCE)
        while (request := next(visits[place], None)) is None:
            visits[place] = _visit(rng)
        yield (number, time, *request)


def _visit(rng: random.Random) -> Iterator[Row]:
    user = rng.randrange(USERS) if rng.random() < 0.7 else None
    address = ".".join(str(rng.randrange(256)) for _ in range(4))
    agent = (
        f"Mozilla/5.0 ({rng.choice(SYSTEMS)}) AppleWebKit/537.36 (KHTML, like Gecko) "
        f"Chrome/{rng.randrange(110, 130)}.0.{rng.randrange(6000, 6040)}.0 Safari/537.36"
    )
    [country] = rng.choices(list(COUNTRIES), list(COUNTRIES.values()))
    token = f"{rng.getrandbits(128):032x}"
    referrer = None
    for _ in range(1 + int(rng.expovariate(1 / 8))):
        url = (
            f"/shop/{'-'.join(rng.sample(WORDS, 3))}/{rng.randrange(10**5)}"
            f"?q={'+'.join(rng.sample(WORDS, 2))}&visit={token}&trace={rng.getrandbits(64):016x}"
        )
        size, seconds = int(rng.lognormvariate(9, 1.2)), f"{rng.lognormvariate(-3, 1):.3f}"
        yield address, user, url, referrer, agent, rng.choice(STATUSES), size, seconds, country
        referrer = f"https://shop.example{url}"
