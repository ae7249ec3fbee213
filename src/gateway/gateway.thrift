// What `coldbase gateway` serves. Names, numbers and defaults are those of HBase's Thrift1, so that
// its clients work unchanged. A column is `family:qualifier`, or `family` for all of them.
namespace cpp coldbase.gateway.thrift

typedef map<binary, binary> Attributes

struct TCell {
  1: binary value
  2: i64 timestamp
}

struct TColumn {
  1: binary columnName
  2: TCell cell
}

struct TRowResult {
  1: binary row
  2: optional map<binary, TCell> columns
  3: optional list<TColumn> sortedColumns
}

struct Mutation {
  1: bool isDelete = false
  2: binary column
  3: binary value
  4: bool writeToWAL = true
}

struct BatchMutation {
  1: binary row
  2: list<Mutation> mutations
}

struct TIncrement {
  1: binary table
  2: binary row
  3: binary column
  4: i64 ammount
}

struct TAppend {
  1: binary table
  2: binary row
  3: list<binary> columns
  4: list<binary> values
}

struct TScan {
  1: optional binary startRow
  2: optional binary stopRow
  3: optional i64 timestamp
  4: optional list<binary> columns
  5: optional i32 caching
  6: optional binary filterString
  7: optional i32 batchSize
  8: optional bool sortColumns
  9: optional bool reversed
  10: optional bool cacheBlocks
}

struct ColumnDescriptor {
  1: binary name
  2: i32 maxVersions = 3
  3: string compression = "NONE"
  4: bool inMemory = false
  5: string bloomFilterType = "NONE"
  6: i32 bloomFilterVectorSize = 0
  7: i32 bloomFilterNbHashes = 0
  8: bool blockCacheEnabled = false
  9: i32 timeToLive = 2147483647
}

struct TRegionInfo {
  1: binary startKey
  2: binary endKey
  3: i64 id
  4: binary name
  5: i8 version
  6: binary serverName
  7: i32 port
}

exception IOError {
  1: string message
  2: bool canRetry
}

exception IllegalArgument {
  1: string message
}

exception AlreadyExists {
  1: string message
}

service Hbase {
  // Tables.
  list<binary> getTableNames() throws (1: IOError io)
  map<binary, bool> getTableNamesWithIsTableEnabled() throws (1: IOError io)
  map<binary, ColumnDescriptor> getColumnDescriptors(1: binary tableName) throws (1: IOError io)
  list<TRegionInfo> getTableRegions(1: binary tableName) throws (1: IOError io)
  bool isTableEnabled(1: binary tableName) throws (1: IOError io)
  void createTable(1: binary tableName, 2: list<ColumnDescriptor> columnFamilies)
      throws (1: IOError io, 2: IllegalArgument ia, 3: AlreadyExists exist)
  void enableTable(1: binary tableName) throws (1: IOError io)
  void disableTable(1: binary tableName) throws (1: IOError io)
  void deleteTable(1: binary tableName) throws (1: IOError io)
  void compact(1: binary tableNameOrRegionName) throws (1: IOError io)
  void majorCompact(1: binary tableNameOrRegionName) throws (1: IOError io)
  // Not in HBase's own interface. It empties the table, enabled or not, and leaves it enabled.
  void truncateTable(1: binary tableName, 2: bool preserveSplits) throws (1: IOError io)

  // Reads. They see what is older than `timestamp`.
  list<TCell> get(1: binary tableName, 2: binary row, 3: binary column, 4: Attributes attributes)
      throws (1: IOError io)
  list<TCell> getVer(1: binary tableName, 2: binary row, 3: binary column, 4: i32 numVersions,
      5: Attributes attributes) throws (1: IOError io)
  list<TCell> getVerTs(1: binary tableName, 2: binary row, 3: binary column, 4: i64 timestamp,
      5: i32 numVersions, 6: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRow(1: binary tableName, 2: binary row, 3: Attributes attributes)
      throws (1: IOError io)
  list<TRowResult> getRowTs(1: binary tableName, 2: binary row, 3: i64 timestamp,
      4: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRowWithColumns(1: binary tableName, 2: binary row, 3: list<binary> columns,
      4: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRowWithColumnsTs(1: binary tableName, 2: binary row, 3: list<binary> columns,
      4: i64 timestamp, 5: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRows(1: binary tableName, 2: list<binary> rows, 3: Attributes attributes)
      throws (1: IOError io)
  list<TRowResult> getRowsTs(1: binary tableName, 2: list<binary> rows, 3: i64 timestamp,
      4: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRowsWithColumns(1: binary tableName, 2: list<binary> rows,
      3: list<binary> columns, 4: Attributes attributes) throws (1: IOError io)
  list<TRowResult> getRowsWithColumnsTs(1: binary tableName, 2: list<binary> rows,
      3: list<binary> columns, 4: i64 timestamp, 5: Attributes attributes) throws (1: IOError io)

  // Writes.
  void mutateRow(1: binary tableName, 2: binary row, 3: list<Mutation> mutations,
      4: Attributes attributes) throws (1: IOError io, 2: IllegalArgument ia)
  void mutateRowTs(1: binary tableName, 2: binary row, 3: list<Mutation> mutations,
      4: i64 timestamp, 5: Attributes attributes) throws (1: IOError io, 2: IllegalArgument ia)
  void mutateRows(1: binary tableName, 2: list<BatchMutation> rowBatches, 3: Attributes attributes)
      throws (1: IOError io, 2: IllegalArgument ia)
  void mutateRowsTs(1: binary tableName, 2: list<BatchMutation> rowBatches, 3: i64 timestamp,
      4: Attributes attributes) throws (1: IOError io, 2: IllegalArgument ia)
  void deleteAll(1: binary tableName, 2: binary row, 3: binary column, 4: Attributes attributes)
      throws (1: IOError io)
  void deleteAllTs(1: binary tableName, 2: binary row, 3: binary column, 4: i64 timestamp,
      5: Attributes attributes) throws (1: IOError io)
  void deleteAllRow(1: binary tableName, 2: binary row, 3: Attributes attributes)
      throws (1: IOError io)
  void deleteAllRowTs(1: binary tableName, 2: binary row, 3: i64 timestamp,
      4: Attributes attributes) throws (1: IOError io)
  i64 atomicIncrement(1: binary tableName, 2: binary row, 3: binary column, 4: i64 value)
      throws (1: IOError io, 2: IllegalArgument ia)
  void increment(1: TIncrement increment) throws (1: IOError io)
  void incrementRows(1: list<TIncrement> increments) throws (1: IOError io)
  list<TCell> append(1: TAppend append) throws (1: IOError io)
  bool checkAndPut(1: binary tableName, 2: binary row, 3: binary column, 5: binary value,
      6: Mutation mput, 7: Attributes attributes) throws (1: IOError io, 2: IllegalArgument ia)

  // Scanners. An id is good on any connection.
  i32 scannerOpenWithScan(1: binary tableName, 2: TScan scan, 3: Attributes attributes)
      throws (1: IOError io)
  i32 scannerOpen(1: binary tableName, 2: binary startRow, 3: list<binary> columns,
      4: Attributes attributes) throws (1: IOError io)
  i32 scannerOpenTs(1: binary tableName, 2: binary startRow, 3: list<binary> columns,
      4: i64 timestamp, 5: Attributes attributes) throws (1: IOError io)
  i32 scannerOpenWithStop(1: binary tableName, 2: binary startRow, 3: binary stopRow,
      4: list<binary> columns, 5: Attributes attributes) throws (1: IOError io)
  i32 scannerOpenWithStopTs(1: binary tableName, 2: binary startRow, 3: binary stopRow,
      4: list<binary> columns, 5: i64 timestamp, 6: Attributes attributes) throws (1: IOError io)
  i32 scannerOpenWithPrefix(1: binary tableName, 2: binary startAndPrefix, 3: list<binary> columns,
      4: Attributes attributes) throws (1: IOError io)
  list<TRowResult> scannerGet(1: i32 id) throws (1: IOError io, 2: IllegalArgument ia)
  list<TRowResult> scannerGetList(1: i32 id, 2: i32 nbRows)
      throws (1: IOError io, 2: IllegalArgument ia)
  void scannerClose(1: i32 id) throws (1: IOError io, 2: IllegalArgument ia)
}
