"""Sequences of Thrift calls, which record every answer so that two servers can be compared."""

import re

from sandbox.gateway import module

FILTERS = [
    "PrefixFilter('r1')",
    "PrefixFilter('it''s')",
    "PageFilter(3)",
    "PageFilter(0)",
    "KeyOnlyFilter()",
    "KeyOnlyFilter(TRUE) AND FirstKeyOnlyFilter ()",
    "ColumnPaginationFilter(2, 1)",
    "ColumnCountGetFilter(2)",
    "ColumnPrefixFilter('n')",
    "MultipleColumnPrefixFilter('n', 'o')",
    "ColumnRangeFilter('n', false, 'parity', true)",
    "ColumnRangeFilter('', true, 'o', false)",
    "InclusiveStopFilter('r12')",
    "TimestampsFilter(10, 30)",
    *(f"RowFilter({sign}, 'binary:r12')" for sign in ("<", "<=", "=", "!=", ">", ">=")),
    "RowFilter(>=, 'binaryprefix:r2')",
    "RowFilter(=, 'regexstring:^r.[37]$')",
    "RowFilter(=, 'regexstringnocase:R0')",
    "FamilyFilter(=, 'binary:g')",
    "QualifierFilter(!=, 'substring:RIT')",
    "ValueFilter(=, 'binary:odd')",
    "ValueFilter(=, 'substring:é')",
    "SingleColumnValueFilter('g', 'rare', =, 'binary:é:)')",
    "SingleColumnValueFilter('g', 'rare', =, 'binary:é:)', true, false)",
    "SingleColumnValueExcludeFilter('f', 'parity', !=, 'binary:odd')",
    "ColumnValueFilter('f', 'n', <, 'binary:2')",
    "DependentColumnFilter('g', 'rare')",
    "DependentColumnFilter('f', 'parity', true, =, 'binary:odd')",
    "PrefixFilter('r0') OR PrefixFilter('r2') AND ValueFilter(=, 'binary:odd')",
    "(PrefixFilter('r0') OR PrefixFilter('r2')) AND ValueFilter(=, 'binary:odd')",
    "SKIP ValueFilter(!=, 'binary:odd') AND PageFilter(4)",
    "WHILE RowFilter(<, 'binary:r05')",
    *("", "Nothing()", "PageFilter(-1)", "PageFilter('1')", "PrefixFilter(r)", "KeyOnlyFilter("),
    *("RowFilter(<, 'substring:r')", "RowFilter(=, 'r')", "KeyOnlyFilter() AND"),
]


def plain(value):
    """Converts an answer to plain Python values, and masks timestamps of the server's clock."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if hasattr(value, "thrift_spec"):
        return plain(vars(value))
    if isinstance(value, bytes):
        return re.sub(rb"^(ours|stock)_", b"", value)
    if not isinstance(value, str) and hasattr(value, "__iter__"):
        return [plain(item) for item in value]
    return "now" if isinstance(value, int) and 1e12 < value < 1e13 else value


class Notes:
    """Makes calls to one server, and records each call with its answer or its exception."""

    def __init__(self, server):
        self.server = server
        self.connection = server.connect()
        self.taken = []

    def __call__(self, call, *arguments, **options):
        try:
            answer = plain(call(*arguments, **options))
        except module("thriftpy2.thrift").TException as error:
            answer = type(error).__name__, getattr(error, "type", None)
        name = getattr(call, "__name__", None) or call.args[0]
        self.taken.append((f"{name}{plain(arguments)}{options}", answer))
        return answer


def tables(note, name):
    connection, client = note.connection, note.connection.client
    families = {"f": {}, "g": {"max_versions": 2, "compression": "gz", "time_to_live": 10**9 * 2}}
    families["g"] |= {"in_memory": True, "bloom_filter_type": "ROW", "block_cache_enabled": True}
    wrong = [{"max_versions": 0}, {"compression": "zip"}, {"bloom_filter_type": "row"}]
    for family, options in [*(("f", one) for one in wrong), ("", {}), (".f", {}), ("f/g", {})]:
        note(connection.create_table, name, {family: options})
    note(client.createTable, name, [])
    note(connection.create_table, b"no such name", families)
    note(connection.create_table, b"nowhere:t", families)
    for call in (client.isTableEnabled, client.enableTable, client.disableTable, client.compact):
        note(call, name)
    for call in (client.deleteTable, client.getColumnDescriptors, client.getTableRegions):
        note(call, name)
    table = connection.table(name)
    note(table.row, "r")
    note(table.put, "r", {"f:q": "v"})
    note(table.scan)

    note(connection.create_table, name, families)
    note(connection.create_table, name, families)
    assert name in connection.tables()
    note(table.families)
    note(connection.enable_table, name)
    note(connection.delete_table, name)
    note(connection.compact_table, name)
    note(connection.compact_table, name, major=True)
    note(connection.disable_table, name)
    note(connection.disable_table, name)
    note(connection.is_table_enabled, name)
    note(table.row, "r")
    note(connection.enable_table, name)
    note(connection.is_table_enabled, name)
    note(connection.delete_table, name, disable=True)
    assert name not in connection.tables()


def rows(note, name):
    table, client = note.connection.table(name), note.connection.client
    mutation = module("Hbase_thrift").Mutation

    def look():
        note(table.scan, include_timestamp=True)

    for time in (10, 20, 30, 40):
        cells = {"f:a": f"a{time}", "f:": "", b"f:\x00\xff:": b"\x00", "g:b": f"b{time}"}
        note(table.put, b"r\x00\xff", cells, timestamp=time)
    row = b"r\x00\xff"
    for columns in (None, [], ["f"], ["f:"], ["g:b", "f:a"], ["f", "f:a"], ["f:a", "f"], ["h"]):
        for time in (None, 30, 31, 0, -1):
            note(table.row, row, columns, time, include_timestamp=True)
            note(table.rows, ["absent", row, row], columns, time)
    for column in ("f:a", "g:b", "f", "f:", "f:absent", "h:a"):
        for versions, time in [(None, None), (2, None), (1, 40), (None, 31)]:
            note(table.cells, row, column, versions, time, include_timestamp=True)
    note(client.getVer, name, row, "f:a", 0, {})
    for call, key in [(client.getRow, row), (client.getRows, [row]), (client.getRows, [])]:
        note(call, name, key, {})
    note(client.getRowTs, name, row, 31, {})
    note(client.getRowsTs, name, [row], 31, {})
    for key in ("", "k" * 32768):
        note(table.row, key)
        note(table.put, key, {"f:a": "v"})
        note(client.mutateRow, name, key, [mutation(column="f:a", value="v")], {})
    note(table.put, "k", {"h:a": "v"})
    note(table.put, "k", {"f": "v"})
    note(table.put, "k", {"f:a": "v"}, timestamp=-1)
    note(table.put, "k" * 30000, {"f:a": "v" * 3_000_000}, wal=False)
    look()

    note(table.delete, "k" * 30000)
    note(table.delete, row, ["f:"], timestamp=40)
    note(client.deleteAllTs, name, row, "g", 30, {})
    look()
    with table.batch(timestamp=50) as batch:
        for value in ("first", "last"):
            batch.put("twice", {"f:a": value})
        batch.delete("both", ["f:a"])
        batch.put("both", {"f:a": "hidden", "f:b": "kept"})
        for number in range(2500):
            batch.put(f"many{number}", {"g:n": str(number)})
    note(table.rows, [f"many{number}" for number in range(3000)])
    with table.batch(batch_size=700) as batch:
        for number in range(2500):
            batch.delete(f"many{number}")
    changes = [mutation(column="f:c", value="v"), mutation(isDelete=True, column="f:b")]
    note(client.mutateRowTs, name, "both", changes, 60, {})
    look()
    note(client.deleteAllRowTs, name, "twice", 49, {})
    note(client.deleteAll, name, "both", "f:c", {})
    note(client.deleteAllRow, name, row, {})
    look()


def counters_and_conditions(note, name):
    table, client = note.connection.table(name), note.connection.client
    types = module("Hbase_thrift")
    note(table.counter_get, "n", "f:n")
    note(table.counter_inc, "n", "f:n", 5)
    note(table.counter_dec, "n", "f:n", 7)
    note(table.counter_inc, "n", "f", 2**62)
    note(table.counter_set, "n", "g:n", 2**63 - 1)
    note(table.counter_inc, "n", "g:n")
    note(table.put, "n", {"f:text": "short"})
    note(table.counter_inc, "n", "f:text")
    note(table.counter_inc, "n", "h:n")
    note(client.increment, types.TIncrement(name, "n", "f:n", 10))
    note(client.incrementRows, [types.TIncrement(name, row, "f:n", 1) for row in "nmn"])
    note(client.append, types.TAppend(name, "n", ["g:new", "f:text"], ["a", "er"]))
    for column, expected in [("f:q", "x"), ("f:q", None), ("f:q", None), ("f:q", "v"), ("h:q", "")]:
        put = types.Mutation(column="f:q", value="v" if expected is None else "w")
        note(client.checkAndPut, name, "c", column, expected, put, {})
    note(client.checkAndPut, name, "c", "f:absent", "", types.Mutation(column="g:q", value=""), {})
    note(table.rows, ["c", "m", "n"])


def fill(connection, name):
    for time in (10, 30):
        with connection.table(name).batch(timestamp=time) as batch:
            batch.put("it's", {"f:n": "quote"})
            for n in range(0, 30, time // 10):
                cells = {"f:n": str(n + time), "f:parity": "odd" if n % 2 else "even", "g:o": "."}
                batch.put(f"r{n:02}", cells | ({"g:rare": "é:)"} if n % 7 == 0 else {}))


def scans(note, name):
    table = note.connection.table(name)
    for start in (None, "r10", "r105", "r20", "s"):
        for stop in (None, "a", "r10", "r20"):
            for reverse in (False, True):
                note(table.scan, start, stop, columns=["f:n"], reverse=reverse, batch_size=7)
    for options in [
        {"row_prefix": b"r1"},
        {"row_prefix": b"r1", "reverse": True},
        {"limit": 11, "batch_size": 4},
        {"timestamp": 30, "include_timestamp": True},
        {"columns": ["g:rare"], "sorted_columns": True},
        {"columns": ["h"]},
        {"scan_batching": 3, "batch_size": 5},
        {"scan_batching": 1, "filter": "KeyOnlyFilter()", "sorted_columns": True},
    ]:
        note(table.scan, **options)
    old = note.server.connect(compat="0.90").table(name)
    for stop, time in [(None, None), ("r12", None), (None, 11), ("r12", 11)]:
        note(old.scan, "r08", stop, timestamp=time)
    note(table.regions)


def filters(note, name):
    table = note.connection.table(name)
    for text in FILTERS:
        note(table.scan, filter=text)
        note(table.scan, filter=text, reverse=True, batch_size=3)


def hue(note, name):
    """The HBase browser's calls. It gives None for attributes, and seldom closes a scanner."""
    client, types = note.connection.client, module("Hbase_thrift")

    def page(scanner, count):
        note.taken.append(("scannerGetList", plain(client.scannerGetList(scanner, count))))

    def search(start, text, count):
        scan = types.TScan(startRow=start, columns=[], filterString=text)
        page(client.scannerOpenWithScan(name, scan, None), count)

    assert name in client.getTableNames()
    note(client.isTableEnabled, name)
    note(client.getColumnDescriptors, name)
    search("", "(ColumnPaginationFilter(500,0) AND PageFilter(500))", 10)
    search("r1", "PrefixFilter('r1') AND ColumnPaginationFilter(1,0)", 100)
    search("r14", "ColumnPaginationFilter(2, 1)", 1)
    mine = "SingleColumnValueFilter('f', 'parity', =, 'binary:odd') OR PrefixFilter('r2')"
    search("r05", f"(ColumnPaginationFilter(50,0) AND PageFilter(5)) AND ({mine})", 50)
    page(client.scannerOpen(name, "r27", ["g"], None), 5)
    scanner = client.scannerOpenWithPrefix(name, "r2", ["f:n"], None)
    for count in (0, 3, 100, 1):
        page(scanner, count)
    note.taken.append(("scannerGet", client.scannerGet(scanner)))
    client.scannerClose(scanner)
    note(client.scannerGetList, -5, 1)
    note(client.scannerClose, -5)

    edit = [types.Mutation(column="f:note", value="é".encode())]
    note(client.mutateRow, name, "hue", edit, None)
    note(client.mutateRows, name, [types.BatchMutation("hue2", edit)], None)
    note(client.get, name, "hue", "f:note", None)
    note(client.getVerTs, name, "r03", "f:n", 31, 15, None)
    note(client.mutateRow, name, "hue", [types.Mutation(isDelete=True, column="f:note")], None)
    note(client.deleteAllRow, name, "hue2", None)
    note(client.getRows, name, ["hue", "hue2"], None)
