// Implements the calls of gateway.thrift. Each method only fills in defaults, and delegates.
#pragma once

#include "base/bytes.h"
#include "gateway/calls/reads.h"
#include "gateway/calls/scanners.h"
#include "gateway/calls/tables.h"
#include "gateway/calls/writes.h"
#include "gateway/thrift/Hbase.h"

namespace coldbase::gateway {

// Thread-safe.
class Handler final : public thrift::HbaseIf {
  using Text = const std::string&;
  using Texts = const std::vector<std::string>&;
  using Attributes = const thrift::Attributes&;
  using Cells = std::vector<thrift::TCell>;
  using Rows = std::vector<thrift::TRowResult>;
  static constexpr std::int64_t kNow = hbase::kServerTime;

 public:
  Handler(hbase::Client& client, const Options& options, TableGuard& guard, Scanners& scanners,
          GetBatcher& gets)
      : client_(client),
        guard_(guard),
        tables_(client, options, guard),
        reads_(client, options, guard, gets),
        writes_(client, options, guard),
        scanners_(scanners) {}

  // Sets the connection whose calls the current thread handles. Thrift's generated interface has no
  // parameter for it.
  static void set_caller(const Caller& caller) { current_caller = &caller; }

  void getTableNames(std::vector<std::string>& result) override { result = tables_.Names(); }
  void getTableNamesWithIsTableEnabled(std::map<std::string, bool>& result) override {
    result = tables_.States();
  }
  void getColumnDescriptors(std::map<std::string, thrift::ColumnDescriptor>& result,
                            Text table) override {
    result = tables_.Families(table);
  }
  void getTableRegions(std::vector<thrift::TRegionInfo>& result, Text table) override {
    result = tables_.Regions(table);
  }
  bool isTableEnabled(Text table) override { return tables_.IsEnabled(table); }
  void createTable(Text table, const std::vector<thrift::ColumnDescriptor>& families) override {
    tables_.Create(table, families);
  }
  void enableTable(Text table) override { tables_.Enable(table); }
  void disableTable(Text table) override { tables_.Disable(table); }
  void deleteTable(Text table) override { tables_.Delete(table); }
  void compact(Text name) override { tables_.Compact(name, /*major=*/false); }
  void majorCompact(Text name) override { tables_.Compact(name, /*major=*/true); }
  void truncateTable(Text table, bool keep_regions) override {
    tables_.Truncate(table, keep_regions);
  }

  void get(Cells& result, Text table, Text row, Text column, Attributes attributes) override {
    getVerTs(result, table, row, column, kNow, 1, attributes);
  }
  void getVer(Cells& result, Text table, Text row, Text column, std::int32_t versions,
              Attributes attributes) override {
    getVerTs(result, table, row, column, kNow, versions, attributes);
  }
  void getVerTs(Cells& result, Text table, Text row, Text column, std::int64_t timestamp,
                std::int32_t versions, Attributes attributes) override {
    RefuseAttributes(attributes);
    result = reads_.Cells(table, row, column, timestamp, versions);
  }
  void getRow(Rows& result, Text table, Text row, Attributes attributes) override {
    getRowWithColumnsTs(result, table, row, {}, kNow, attributes);
  }
  void getRowTs(Rows& result, Text table, Text row, std::int64_t timestamp,
                Attributes attributes) override {
    getRowWithColumnsTs(result, table, row, {}, timestamp, attributes);
  }
  void getRowWithColumns(Rows& result, Text table, Text row, Texts columns,
                         Attributes attributes) override {
    getRowWithColumnsTs(result, table, row, columns, kNow, attributes);
  }
  void getRowWithColumnsTs(Rows& result, Text table, Text row, Texts columns,
                           std::int64_t timestamp, Attributes attributes) override {
    RefuseAttributes(attributes);
    result = reads_.Rows(table, {&row, 1}, columns, timestamp);
  }
  void getRows(Rows& result, Text table, Texts rows, Attributes attributes) override {
    getRowsWithColumnsTs(result, table, rows, {}, kNow, attributes);
  }
  void getRowsTs(Rows& result, Text table, Texts rows, std::int64_t timestamp,
                 Attributes attributes) override {
    getRowsWithColumnsTs(result, table, rows, {}, timestamp, attributes);
  }
  void getRowsWithColumns(Rows& result, Text table, Texts rows, Texts columns,
                          Attributes attributes) override {
    getRowsWithColumnsTs(result, table, rows, columns, kNow, attributes);
  }
  void getRowsWithColumnsTs(Rows& result, Text table, Texts rows, Texts columns,
                            std::int64_t timestamp, Attributes attributes) override {
    RefuseAttributes(attributes);
    result = reads_.Rows(table, rows, columns, timestamp);
  }

  void mutateRow(Text table, Text row, const std::vector<thrift::Mutation>& mutations,
                 Attributes attributes) override {
    mutateRowTs(table, row, mutations, kNow, attributes);
  }
  void mutateRowTs(Text table, Text row, const std::vector<thrift::Mutation>& mutations,
                   std::int64_t timestamp, Attributes attributes) override {
    RefuseAttributes(attributes);
    writes_.MutateRow(table, row, mutations, timestamp);
  }
  void mutateRows(Text table, const std::vector<thrift::BatchMutation>& batches,
                  Attributes attributes) override {
    mutateRowsTs(table, batches, kNow, attributes);
  }
  void mutateRowsTs(Text table, const std::vector<thrift::BatchMutation>& batches,
                    std::int64_t timestamp, Attributes attributes) override {
    RefuseAttributes(attributes);
    writes_.MutateRows(table, batches, timestamp);
  }
  void deleteAll(Text table, Text row, Text column, Attributes attributes) override {
    deleteAllTs(table, row, column, kNow, attributes);
  }
  void deleteAllTs(Text table, Text row, Text column, std::int64_t timestamp,
                   Attributes attributes) override {
    RefuseAttributes(attributes);
    writes_.Delete(table, row, &column, timestamp);
  }
  void deleteAllRow(Text table, Text row, Attributes attributes) override {
    deleteAllRowTs(table, row, kNow, attributes);
  }
  void deleteAllRowTs(Text table, Text row, std::int64_t timestamp,
                      Attributes attributes) override {
    RefuseAttributes(attributes);
    writes_.Delete(table, row, nullptr, timestamp);
  }
  std::int64_t atomicIncrement(Text table, Text row, Text column, std::int64_t amount) override {
    return writes_.Increment(table, row, column, amount);
  }
  void increment(const thrift::TIncrement& increment) override {
    writes_.Increment(increment.table, increment.row, increment.column, increment.ammount);
  }
  void incrementRows(const std::vector<thrift::TIncrement>& increments) override {
    writes_.IncrementEach(increments, *current_caller);
  }
  void append(Cells& result, const thrift::TAppend& appended) override {
    result = writes_.Append(appended);
  }
  bool checkAndPut(Text table, Text row, Text column, Text value, const thrift::Mutation& put,
                   Attributes attributes) override {
    RefuseAttributes(attributes);
    return writes_.CheckAndPut(table, row, column, value, put);
  }

  std::int32_t scannerOpen(Text table, Text start, Texts columns, Attributes attributes) override {
    return scannerOpenWithStopTs(table, start, "", columns, kNow, attributes);
  }
  std::int32_t scannerOpenTs(Text table, Text start, Texts columns, std::int64_t timestamp,
                             Attributes attributes) override {
    return scannerOpenWithStopTs(table, start, "", columns, timestamp, attributes);
  }
  std::int32_t scannerOpenWithStop(Text table, Text start, Text stop, Texts columns,
                                   Attributes attributes) override {
    return scannerOpenWithStopTs(table, start, stop, columns, kNow, attributes);
  }
  std::int32_t scannerOpenWithPrefix(Text table, Text prefix, Texts columns,
                                     Attributes attributes) override {
    return scannerOpenWithStopTs(table, prefix, PrefixEnd(prefix), columns, kNow, attributes);
  }
  std::int32_t scannerOpenWithStopTs(Text table, Text start, Text stop, Texts columns,
                                     std::int64_t timestamp, Attributes attributes) override {
    thrift::TScan scan;
    scan.startRow = start;
    scan.stopRow = stop;
    scan.columns = columns;
    scan.__set_timestamp(timestamp);
    return scannerOpenWithScan(table, scan, attributes);
  }
  std::int32_t scannerOpenWithScan(Text table, const thrift::TScan& scan,
                                   Attributes attributes) override {
    RefuseAttributes(attributes);
    return scanners_.Add(std::make_shared<OpenScan>(client_, guard_, table, scan),
                         current_caller->id());
  }
  void scannerGet(Rows& result, std::int32_t id) override { scannerGetList(result, id, 1); }
  void scannerGetList(Rows& result, std::int32_t id, std::int32_t count) override {
    result = scanners_.Next(id, count, *current_caller);
  }
  void scannerClose(std::int32_t id) override { scanners_.Close(id); }

 private:
  hbase::Client& client_;
  TableGuard& guard_;
  Tables tables_;
  Reads reads_;
  Writes writes_;
  Scanners& scanners_;
  static inline thread_local const Caller* current_caller = nullptr;
};

}  // namespace coldbase::gateway
