"""A year of a made-up web shop's order lines, the same on every run.

They are skewed as real ones are: a few products, customers and countries make most of the trade.
"""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

Choice = TypeVar("Choice")

NULL = r"\N"
OPENING = datetime(2024, 1, 1, 8)
OPEN_MINUTES_PER_DAY = 11 * 60
MEAN_LINES_PER_INVOICE = 20

STYLES = "VINTAGE RUSTIC STRIPED DOTTED FLORAL NORDIC PAINTED WOVEN GLAZED FOLDING MINI GIANT"
COLOURS = "RED BLUE IVORY GREEN PINK SILVER BLACK AMBER TEAL LILAC COPPER YELLOW"
THINGS = (
    "MUG,LANTERN,CAKE STAND,LUNCH BOX,DOORMAT,TEA TOWEL,PHOTO FRAME,WALL CLOCK,NOTEBOOK,APRON,"
    "CUSHION COVER,GIFT WRAP,CANDLE HOLDER,STORAGE JAR,SHOPPING BAG,BUNTING,EGG CUP,COAT HOOK,"
    "PLANT POT,JIGSAW,WATER BOTTLE,PENCIL CASE,BREAD BIN,GARLAND,TRAY,MIRROR,UMBRELLA,TEAPOT"
)
COUNTRIES = {"United Kingdom": 880, "Germany": 30, "France": 28, "Ireland": 20, "Spain": 12}
COUNTRIES |= {"Netherlands": 10, "Belgium": 7, "Norway": 5, "Türkiye": 4, "Japan": 4}
QUANTITIES = {1: 28, 2: 15, 3: 7, 4: 7, 5: 2, 6: 8, 8: 3, 10: 4, 12: 12, 24: 5, 48: 2, 100: 1}


@dataclass(frozen=True)
class Product:
    stock_code: str
    description: str
    pence: int


class Shop:
    def __init__(self) -> None:
        self._random = rng = random.Random(1)
        names = list(itertools.product(STYLES.split(), COLOURS.split(), THINGS.split(",")))
        rng.shuffle(names)
        codes = rng.sample(range(10_000, 90_000), len(names))
        self._products = [
            Product(f"{code}{rng.choice(['', '', '', 'A', 'B'])}", " ".join(name), self._price())
            for code, name in zip(codes, names, strict=True)
        ]
        self._customers = [
            (str(number), self._pick(COUNTRIES)) for number in rng.sample(range(10**4, 10**5), 4500)
        ]

    def invoice(self, number: int, time: datetime) -> Iterator[list[str]]:
        """The lines' fields, from invoice_no on."""
        rng = self._random
        customer, country = self._customers[self._popular(len(self._customers))]
        is_guest = rng.random() < 0.2
        is_refund = rng.random() < 0.02
        for _ in range(1 + round(rng.expovariate(1 / (MEAN_LINES_PER_INVOICE - 1)))):
            product = self._products[self._popular(len(self._products))]
            quantity = self._pick(QUANTITIES)
            pence = product.pence * 85 // 100 if quantity >= 24 else product.pence
            yield [
                f"C{number}" if is_refund else str(number),
                product.stock_code,
                NULL if rng.random() < 0.003 else product.description,
                str(-quantity if is_refund else quantity),
                time.isoformat(" "),
                f"{pence / 100:.2f}",
                NULL if is_guest else customer,
                country,
            ]

    def _price(self) -> int:
        return 15 + 10 * round(self._random.lognormvariate(3, 0.9))

    def _popular(self, count: int) -> int:
        return int(count * self._random.random() ** 2.5)

    def _pick(self, weights: dict[Choice, int]) -> Choice:
        return self._random.choices(list(weights), list(weights.values()))[0]


def order_lines(count: int) -> Iterator[str]:
    """`count` lines of TSV, without line ends."""
    shop = Shop()
    invoices = itertools.count(500_000)
    made = 0
    while made < count:
        day, minute = divmod(365 * OPEN_MINUTES_PER_DAY * made // count, OPEN_MINUTES_PER_DAY)
        lines = shop.invoice(next(invoices), OPENING + timedelta(days=day, minutes=minute))
        for fields in itertools.islice(lines, count - made):
            made += 1
            yield "\t".join([str(made), *fields])
