"""Text keys are equal, and are ordered, exactly as on InnoDB, under every collation."""

import random

import pytest

from harness.twins import Twins

DUPLICATE_KEY = 1062

# Spaces and what sorts below them, ignorables, expansions, contractions, marks and the extremes.
TRICKY = (
    "\0\1\t  aAbcChHlLsSeEzdo-0~\xa0ßäÄåáéæčžñİıǆﬃ\u0301\u0308\u200b\u3000"
    "йиเแกข่้์ｱあアー中文한\ufffd\uffff\ufdfa😀😁𠀀\U0010ffff"
)
ALPHABETS = [(0x20, 0x7E), (0xA0, 0x17F), (0x391, 0x6FF), (0xE01, 0xE5B)]
SCRIPTS = [*ALPHABETS, (0x4E00, 0x9FA5), (0xAC00, 0xD7A3)]
EDGES = ["", " ", "\0", "a", "A", "a ", "a\0", "a\t", "a \t", "a  b", "a b", "ch", "cz", "d", "aa"]
EDGES += ["ss", "ß", "ä", "ae", "e\u0301", "é", "e", "ก่", "ก่ ", "ก", "เก", "กเ"]
LENGTH = 5

# A collation for each way in which sort values are made.
SAMPLES = [
    "latin1_swedish_ci",
    "latin1_german2_ci",
    "latin1_nopad_bin",
    "latin2_czech_cs",
    "tis620_thai_ci",
    "utf8mb4_general_ci",
    "utf8mb4_general_nopad_ci",
    "utf8mb4_bin",
    "utf8mb4_nopad_bin",
    "utf8mb4_czech_ci",
    "utf8mb4_uca1400_ai_ci",
    "utf8mb4_uca1400_as_cs",
    "utf8mb4_uca1400_nopad_ai_cs",
    "utf8mb3_thai_520_w2",
    "ucs2_general_ci",
    "utf16_unicode_520_ci",
    "utf16le_bin",
    "utf32_nopad_bin",
    "big5_chinese_ci",
    "gbk_chinese_ci",
    "sjis_japanese_ci",
    "ujis_bin",
]


def allows_char_key(collation):
    if "_0900_" in collation:
        return collation.endswith("_bin")
    return "nopad" not in collation or not ("unicode" in collation or "uca" in collation)


def encodable(db, charset, characters):
    """Those of the characters that the set has, in their order."""
    back = db.value(f"SELECT CONVERT(CONVERT(%s USING {charset}) USING utf8mb4)", [characters])
    return [wanted for wanted, got in zip(characters, back, strict=True) if wanted == got]


def sample_strings(db, charset, seed):
    """Each group of strings draws on a few characters, so that many are close or equal."""
    rng = random.Random(seed)
    tricky = encodable(db, charset, TRICKY)
    drawn = "".join(chr(rng.randint(*rng.choice(SCRIPTS))) for _ in range(2000))
    ordinary = encodable(db, charset, drawn)
    strings = [edge for edge in EDGES if set(edge) <= set(tricky)]
    strings += rng.sample(tricky, 15) + rng.sample(ordinary, 15)
    for _ in range(6):
        alphabet = [" ", *rng.sample(tricky, 2), rng.choice(ordinary)]
        strings += ["".join(rng.choices(alphabet, k=rng.randint(1, LENGTH))) for _ in range(6)]
    rng.shuffle(strings)
    return strings


def literal(text):
    return f"_utf8mb4 X'{text.encode().hex()}'"


@pytest.mark.store("embedded")
def test_every_collation_orders_its_keys_as_innodb_does(db):
    by_charset = {}
    for charset, collation in db.rows(
        "SELECT character_set_name, full_collation_name"
        " FROM information_schema.collation_character_set_applicability"
        " WHERE character_set_name <> 'binary' ORDER BY id"
    ):
        by_charset.setdefault(charset, []).append(collation)
    assert sum(map(len, by_charset.values())) > 1000

    for charset, collations in by_charset.items():
        for start in range(0, len(collations), 30):
            check_orders(db, charset, collations[start : start + 30])


def check_orders(db, charset, collations):
    """Each string is there twice, in mirrored order. Ties follow the ids, so two strings interleave
    exactly when they are equal."""
    types = {f"varchar_{name}": f"VARCHAR({LENGTH}) COLLATE {name}" for name in collations}
    for name in filter(allows_char_key, collations):
        types[f"char_{name}"] = f"CHAR({LENGTH}) COLLATE {name}"
    columns = ", ".join(f"{column} {kind}, KEY ({column})" for column, kind in types.items())
    twins = Twins(db, f"id INT PRIMARY KEY, {columns}")
    strings = sample_strings(db, charset, seed=collations[0])
    db.run("CREATE OR REPLACE TEMPORARY TABLE source (id INT, s VARCHAR(9)) ENGINE=MEMORY")
    db.run_many("INSERT INTO source VALUES (%s, %s)", list(enumerate(strings + strings[::-1])))
    twins.run(f"INSERT INTO {{t}} SELECT id{', s' * len(types)} FROM source")
    twins.checksum()
    for column in types:
        # With no ORDER BY of its own, GROUP_CONCAT shows the order in which the index is read.
        twins.rows_by_index(column, f"SELECT GROUP_CONCAT(id) FROM {{t}} FORCE INDEX ({column})")


@pytest.mark.parametrize("collation", SAMPLES)
def test_searches_and_duplicates(db, collation):
    parts = {
        "whole": (f"VARCHAR({LENGTH})", ""),
        "backward": (f"VARCHAR({LENGTH})", " DESC"),
        "head": (f"VARCHAR({LENGTH})", "(2)"),
        "text_head": ("TEXT", "(3)"),
    }
    if allows_char_key(collation):
        parts |= {"fixed": (f"CHAR({LENGTH})", ""), "fixed_head": (f"CHAR({LENGTH})", "(2)")}
    columns = [f"{name} {kind} COLLATE {collation}" for name, (kind, _) in parts.items()]
    keys = [f"KEY {name} ({name}{part})" for name, (_, part) in parts.items()]
    twins = Twins(db, ", ".join(["id INT PRIMARY KEY", *columns, *keys]))
    strings = sample_strings(db, collation.split("_")[0], seed=collation)
    rows = [f"({number}{f', {literal(text)}' * len(parts)})" for number, text in enumerate(strings)]
    twins.run(f"INSERT INTO {{t}} VALUES {', '.join(rows)}")

    for name in parts:
        ids = f"SELECT GROUP_CONCAT(id) FROM {{t}} FORCE INDEX ({name}) WHERE {name}"
        for text in ["a", "c", "a\t", *strings[:6]]:
            for condition in (f"= {literal(text)}", f"> {literal(text)}", f"<= {literal(text)}"):
                twins.rows(f"{ids} {condition}")
            twins.rows(f"{ids} LIKE {literal(text[:2] + '%')}")
        assert twins.rows_by_index(name, f"{ids} LIKE 'b%'")
        twins.rows_by_index(
            name,
            f"SELECT COUNT(*), SUM(CRC32(CONCAT(a.id, ' ', b.id))) FROM {{t}} a"
            f" STRAIGHT_JOIN {{t}} b FORCE INDEX ({name}) ON b.{name} = a.{name}",
        )

    twins = Twins(db, f"id INT, c VARCHAR({LENGTH}) COLLATE {collation} PRIMARY KEY")
    rows = [f"({number}, {literal(text)})" for number, text in enumerate(strings * 2)]
    assert twins.run(f"INSERT IGNORE INTO {{t}} VALUES {', '.join(rows)}") <= len(strings)
    twins.rows_by_index(
        "PRIMARY", "SELECT id, HEX(c) FROM {t} FORCE INDEX (PRIMARY) ORDER BY c DESC"
    )


def test_long_expansions_differ_to_their_last_weight(db):
    twins = Twins(db, "id INT, c VARCHAR(700) COLLATE utf8mb4_uca1400_as_cs PRIMARY KEY")
    for number, last in enumerate("bAaá"):
        twins.run(f"INSERT INTO {{t}} VALUES ({number}, CONCAT(REPEAT('㍿', 699), '{last}'))")
    assert twins.rows_by_index(
        "PRIMARY", "SELECT id FROM {t} FORCE INDEX (PRIMARY) ORDER BY c"
    ) == [
        (2,),
        (1,),
        (3,),
        (0,),
    ]


def test_one_key_has_many_spellings_and_keeps_the_first(db):
    twins = Twins(db, "id INT PRIMARY KEY, c VARCHAR(9) COLLATE utf8mb4_general_ci, UNIQUE k (c)")
    twins.run("INSERT INTO {t} VALUES (1, 'ab'), (2, 'cd')")
    assert twins.attempt("INSERT INTO {t} VALUES (3, 'AB ')") == DUPLICATE_KEY
    assert twins.rows_by_index("k", "SELECT c FROM {t} WHERE c = 'AB'") == [("ab",)]


def test_columns_of_one_row_keep_their_own_character_sets(db):
    twins = Twins(db, "a CHAR(2) CHARSET latin1, b TEXT CHARSET gbk, c VARCHAR(2) CHARSET utf8mb4")
    twins.run("INSERT INTO {t} VALUES ('é', '中', '😀')")
    assert twins.rows("SELECT HEX(a), HEX(b), HEX(c) FROM {t}") == [("E9", "D6D0", "F09F9880")]


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("CHAR(2) COLLATE utf8mb4_unicode_nopad_ci", ["utf8mb4_unicode_nopad_ci", "VARCHAR"]),
        ("CHAR(2) COLLATE ucs2_uca1400_nopad_as_cs", ["ucs2_uca1400_nopad_as_cs", "VARCHAR"]),
        ("VARCHAR(2) CHARSET filename", ["filename"]),
    ],
)
def test_text_without_a_sort_value_is_stored_but_refused_in_keys(db, kind, words):
    _, message = db.error(f"CREATE TABLE keyed (code {kind}, KEY (code)) ENGINE=HBASE")
    message += str(db.warnings())
    assert all(word in message for word in ["`code`", *words]), message

    twins = Twins(db, f"code {kind}")
    twins.run("INSERT INTO {t} VALUES ('a')")
    twins.checksum()


@pytest.mark.store("embedded")
def test_innodb_still_contradicts_itself_on_the_refused_char_keys(db):
    """When a server version fails this, the refusal can be reconsidered."""

    def equal(left, right):
        db.run("CREATE OR REPLACE TABLE t (c CHAR(2) COLLATE utf8mb4_unicode_nopad_ci UNIQUE)")
        return db.run("INSERT IGNORE INTO t VALUES (%s), (%s)", [left, right]) == 1

    assert equal("e", "é")
    assert equal("é", "é\0")
    assert not equal("e", "é\0")
