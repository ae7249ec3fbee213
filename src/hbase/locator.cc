#include "hbase/locator.h"

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "hbase/cell_block.h"
#include "hbase/messages.h"

namespace coldbase::hbase {
namespace {

constexpr std::string_view kMetaRegion = "hbase:meta,,1";

// The row keys of hbase:meta are `table,start key,id`, and sort by those three parts in turn. The
// wanted region has the greatest row key that is not above the key that this function returns.
std::string SearchKey(const std::string& table, std::string_view key, Side side) {
  if (side == Side::kBefore && key.empty()) return table + '\0';
  constexpr std::string_view kBelowAnyId = ",00000000000000";
  constexpr std::string_view kAboveAnyId = ",99999999999999";
  const std::size_t room = kMaxRowKeyBytes - table.size() - 1 - kAboveAnyId.size();
  const bool strictly_below = side == Side::kBefore && key.size() <= room;
  return fmt::format("{},{}{}", table, key.substr(0, room),
                     strictly_below ? kBelowAnyId : kAboveAnyId);
}

std::string_view InfoOf(const Row& row, std::string_view qualifier) {
  const Cell* const cell = row.Find("info", qualifier);
  return cell == nullptr ? std::string_view() : cell->value;
}

Fault Unassigned(const Endpoint& meta, const TableName& table) {
  return NotReady(meta, fmt::format("a region of {} has no server", table.ToString()));
}

}  // namespace

struct Locator::MetaRange {
  std::string lowest;
  std::string highest;
  bool include_highest = true;
  Selection columns;
};

Attempt<RegionPtr> Locator::Locate(const TableName& table, std::string_view key, Side side,
                                   Deadline deadline) {
  if (RegionPtr known = cache_.Find(table, key, side)) return known;
  CB_ATTEMPT(const Endpoint meta, registry_.Find(Registry::Role::kMeta, deadline));
  Attempt<RegionPtr> region = LookUp(meta, table, key, side, deadline);
  if (region) {
    cache_.Insert(*region);
  } else {
    region.error().maybe_executed = false;
  }
  return region;
}

void Locator::Report(const RegionPtr& region, const Fault& fault) {
  if (fault.remedy == Remedy::kFindRegion) cache_.Erase(region);
  if (fault.remedy == Remedy::kAvoidServer) {
    cache_.EraseServer(region->server);
    registry_.Forget(Registry::Role::kMeta, region->server);
  }
}

Attempt<RegionPtr> Locator::LookUp(const Endpoint& meta, const TableName& table,
                                   std::string_view key, Side side, Deadline deadline) {
  const std::string name = table.ToString();
  MetaRange range{.lowest = name + ",,",
                  .highest = SearchKey(name, key, side),
                  .columns = {{"info", {"regioninfo", "server", "state"}}}};
  while (true) {
    CB_ATTEMPT(const Row row, LastRow(meta, range, deadline));
    if (row.cells.empty()) {
      if (!range.include_highest) return Faulted(Unassigned(meta, table));
      return Faulted({{ErrorCode::kMissing,
                       fmt::format("HBase at {} has no table {}", meta.ToString(), name)}});
    }
    CB_ATTEMPT(const auto info, ParseStored<pb::RegionInfo>(meta, InfoOf(row, "regioninfo")));
    if (info.split()) {  // A split parent's row stays for a while. Skip it to find a daughter.
      range.highest = row.key;
      range.include_highest = false;
      continue;
    }
    const bool inverted = !info.end_key().empty() && info.end_key() <= info.start_key();
    if (inverted || TableName{info.table().space(), info.table().name()} != table) {
      return Faulted(Malformed(meta));
    }
    if (InfoOf(row, "state") == "CLOSED") return Faulted(ExplainClosed(meta, table, deadline));
    const std::optional<Endpoint> server = ParseEndpoint(InfoOf(row, "server"));
    if (!server) return Faulted(Unassigned(meta, table));
    auto region = std::make_shared<const Region>(
        Region{table, std::string(row.key), info.id(), info.start_key(), info.end_key(), *server});
    if (!Covers(*region, key, side)) return Faulted(Unassigned(meta, table));
    return region;
  }
}

Fault Locator::ExplainClosed(const Endpoint& meta, const TableName& table, Deadline deadline) {
  const std::string name = table.ToString();
  const auto row =
      LastRow(meta, {.lowest = name, .highest = name, .columns = {{"table", {"state"}}}}, deadline);
  if (row && !row->cells.empty()) {
    const auto state = Parse<pb::TableState>(meta, row->cells.front().value);
    if (state && state->state() == pb::TableState::DISABLED) {
      return {{ErrorCode::kRefused,
               fmt::format("table {} is disabled in HBase at {}", name, meta.ToString())}};
    }
  }
  return Unassigned(meta, table);
}

Attempt<Row> Locator::LastRow(const Endpoint& meta, const MetaRange& range, Deadline deadline) {
  pb::ScanRequest request;
  Fill(*request.mutable_region(), kMetaRegion);
  request.set_max_results(1);
  request.set_close(true);
  pb::Scan& scan = *request.mutable_scan();
  Fill(*scan.mutable_columns(), range.columns);
  scan.set_reversed(true);
  scan.set_start_row(range.highest);
  scan.set_include_start_row(range.include_highest);
  scan.set_stop_row(range.lowest);
  scan.set_include_stop_row(true);

  const auto reply = transport_.Call(
      meta, {.method = "Scan", .message = request.SerializeAsString(), .high_priority = true},
      deadline);
  auto page = reply ? ReadScanPage(meta, *reply) : Faulted(reply.error());
  if (!page) {
    if (page.error().remedy != Remedy::kWait) registry_.Forget(Registry::Role::kMeta, meta);
    return Faulted(std::move(page.error()));
  }
  if (!page->pieces.empty()) return std::move(page->pieces.front());
  if (page->message.more_in_region()) return Faulted(NotReady(meta, "hbase:meta is slow"));
  return Row();
}

}  // namespace coldbase::hbase
