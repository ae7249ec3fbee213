#include "hbase/scanner.h"

#include <exception>
#include <limits>
#include <utility>

#include "base/log.h"
#include "hbase/cell_block.h"
#include "hbase/cluster.h"
#include "hbase/messages.h"

namespace coldbase::hbase {
namespace {

constexpr std::size_t kMaxCount = std::numeric_limits<std::int32_t>::max();

void FillScan(pb::Scan& message, const Scan& scan, bool include_from) {
  Fill(*message.mutable_columns(), scan.columns);
  message.set_max_reply_bytes(scan.reply_bytes);
  message.set_reversed(scan.reversed);
  message.set_start_row(scan.reversed ? scan.to : scan.from);
  message.set_include_start_row(scan.reversed ? scan.to.empty() : include_from);
  message.set_stop_row(scan.reversed ? scan.from : scan.to);
  message.set_include_stop_row(scan.reversed);
  FillVersions(message, scan.versions);
  if (scan.raw) {
    pb::Scan::Setting& raw = *message.add_settings();
    raw.set_name("_raw_");
    raw.set_value("\xFF");
  }
  if (!scan.cache_blocks) message.set_cache_blocks(false);
  if (scan.filter) {
    message.mutable_filter()->set_java_class(scan.filter->java_class);
    message.mutable_filter()->set_content(scan.filter->content);
  } else if (scan.keys_only) {
    pb::KeyOnlyFilter filter;
    filter.set_length_as_value(false);
    message.mutable_filter()->set_java_class("org.apache.hadoop.hbase.filter.KeyOnlyFilter");
    message.mutable_filter()->set_content(filter.SerializeAsString());
  }
}

void Extend(Row& row, const Row& piece) {
  row.cells.insert(row.cells.end(), piece.cells.begin(), piece.cells.end());
  row.storage.insert(row.storage.end(), piece.storage.begin(), piece.storage.end());
}

}  // namespace

Scanner::Scanner(Cluster& cluster, TableName table, Scan scan)
    : cluster_(cluster),
      table_(std::move(table)),
      remaining_(std::move(scan)),
      finished_(remaining_.limit == 0 ||
                (!remaining_.to.empty() && remaining_.to <= remaining_.from)) {}

Scanner::~Scanner() {
  try {
    DropSession();
  } catch (const std::exception& exception) {
    Log(LogLevel::kWarning, exception.what());  // The server's scanner ends with its lease.
  }
}

Result<std::vector<Row>> Scanner::Next(Deadline deadline) {
  Retry retry = cluster_.RetryUntil(deadline);
  do {
    CB_ASSIGN(std::vector<Row> rows, Fetch(retry));
    if (!rows.empty()) return rows;
  } while (!finished_);
  return std::vector<Row>();
}

Result<std::vector<Row>> Scanner::NextReply(Deadline deadline) {
  if (!restarted_) retry_ = cluster_.RetryUntil(deadline);
  Result<std::vector<Row>> rows = Fetch(*retry_);
  if (!rows) restarted_ = false;
  return rows;
}

Result<std::vector<Row>> Scanner::Fetch(Retry& retry) {
  if (!remaining_.from.empty()) CB_TRY(CheckRowKey(remaining_.from));
  if (!remaining_.to.empty()) CB_TRY(CheckRowKey(remaining_.to));
  if (finished_) return std::vector<Row>();
  return retry.Run([&] { return TryFetch(retry); });
}

void Scanner::ReadAhead(Deadline deadline) {
  if (finished_ || session_.ahead) return;
  // Ignore a failure here. Next will meet the same failure, and handles it.
  const Deadline call = cluster_.RetryUntil(deadline).ForCall();
  if (Locate(call)) session_.ahead = SendRequest(call);
}

Attempt<void> Scanner::Locate(Deadline deadline) {
  if (session_.region) return {};
  const std::string& key = remaining_.reversed ? remaining_.to : remaining_.from;
  const Side side = remaining_.reversed ? Side::kBefore : Side::kAt;
  CB_ATTEMPT(session_.region, cluster_.locator.Locate(table_, key, side, deadline));
  return {};
}

Transport::Pending Scanner::SendRequest(Deadline deadline) {
  return cluster_.transport.Start(session_.region->server,
                                  {.method = "Scan", .message = NextRequest()}, deadline);
}

Attempt<std::vector<Row>> Scanner::TryFetch(const Retry& retry) {
  if (const auto located = Locate(retry.ForCall()); !located) return Faulted(located.error());
  auto rows = ReceivePage(retry.ForCall());
  if (!rows) {
    cluster_.locator.Report(session_.region, rows.error());
    restarted_ = true;
    DropSession();
  }
  return rows;
}

Attempt<std::vector<Row>> Scanner::ReceivePage(Deadline deadline) {
  const RegionPtr region = session_.region;
  std::optional<Transport::Pending> ahead = std::exchange(session_.ahead, std::nullopt);
  CB_ATTEMPT(const Reply reply, ahead ? ahead->Wait() : SendRequest(deadline).Wait());
  CB_ATTEMPT(ScanPage page, ReadScanPage(region->server, reply));
  if (!session_.id) {
    if (!page.message.has_scanner_id()) return Faulted(Malformed(region->server));
    session_.id = page.message.scanner_id();
  }
  CB_ATTEMPT(std::vector<Row> rows, AssembleRows(page));
  session_.bytes_since_row = rows.empty() ? session_.bytes_since_row + reply.cell_block.size() : 0;
  if (session_.bytes_since_row > cluster_.max_read_bytes)
    return Faulted(TooMuchToRead(cluster_.max_read_bytes));
  // Only a filter or the limit can end a scan early.
  if (!page.message.more_in_scan() && !remaining_.filter && rows.size() < remaining_.limit) {
    return Faulted(Malformed(region->server));
  }

  if (rows.size() > remaining_.limit) rows.resize(remaining_.limit);
  if (!rows.empty()) AdvancePastRow(rows.back().key);
  remaining_.limit -= rows.size();
  finished_ = remaining_.limit == 0 || !page.message.more_in_scan() ||
              (remaining_.reversed && !rows.empty() && remaining_.to == remaining_.from);
  if (!page.message.more_in_region()) AdvancePastRegion(*region);
  // In either case the server has closed its scanner.
  if (!page.message.more_in_region() || !page.message.more_in_scan()) session_ = {};
  return rows;
}

std::string Scanner::NextRequest() {
  pb::ScanRequest request;
  if (session_.id) {
    request.set_scanner_id(*session_.id);
    request.set_sequence(session_.sequence++);
  } else {
    Fill(*request.mutable_region(), session_.region->name);
    FillScan(*request.mutable_scan(), remaining_, include_from_);
  }
  request.set_max_results(std::min(page_rows_, kMaxCount));
  if (remaining_.limit <= kMaxCount)
    request.set_row_limit(static_cast<std::uint32_t>(remaining_.limit));
  request.set_accept_partial_rows(true);
  request.set_accept_heartbeats(true);
  return request.SerializeAsString();
}

// Joins the pieces of a page into complete rows. A piece that is marked partial may turn out to be
// the last piece of its row.
Attempt<std::vector<Row>> Scanner::AssembleRows(ScanPage& page) {
  std::vector<Row> rows;
  rows.reserve(page.pieces.size());
  std::optional<Row>& unfinished = session_.unfinished;
  const auto finish_row = [&] {
    if (unfinished) rows.push_back(std::move(*unfinished));
    unfinished.reset();
  };
  auto partial = page.message.partial().begin();
  for (Row& piece : page.pieces) {
    if (unfinished && unfinished->key == piece.key) {
      Extend(*unfinished, piece);
    } else {
      finish_row();
      const bool in_order = rows.empty() || (remaining_.reversed ? piece.key < rows.back().key
                                                                 : piece.key > rows.back().key);
      if (!in_order || !InRange(piece.key)) return Faulted(Malformed(session_.region->server));
      unfinished = std::move(piece);
    }
    if (!*partial++) finish_row();
  }
  if (!page.message.more_in_region() || !page.message.more_in_scan()) finish_row();
  return rows;
}

bool Scanner::InRange(std::string_view key) const {
  return (include_from_ ? key >= remaining_.from : key > remaining_.from) &&
         (remaining_.to.empty() || key < remaining_.to) && Covers(*session_.region, key, Side::kAt);
}

void Scanner::AdvancePastRow(std::string_view key) {
  restarted_ = false;
  if (remaining_.reversed) {
    remaining_.to = key;
  } else {
    remaining_.from = key;
    include_from_ = false;
  }
}

void Scanner::AdvancePastRegion(const Region& region) {
  restarted_ = false;
  if (remaining_.reversed) {
    finished_ |= region.start_key <= remaining_.from;
    remaining_.to = region.start_key;
  } else {
    finished_ |=
        region.end_key.empty() || (!remaining_.to.empty() && remaining_.to <= region.end_key);
    remaining_.from = region.end_key;
    include_from_ = true;
  }
}

void Scanner::DropSession() {
  const Session session = std::exchange(session_, {});
  if (!session.id) return;
  pb::ScanRequest request;
  request.set_scanner_id(*session.id);
  request.set_close(true);
  cluster_.transport.Send(session.region->server,
                          {.method = "Scan", .message = request.SerializeAsString()},
                          Deadline::After(cluster_.rpc_timeout), [](const Attempt<Reply>&) {});
}

}  // namespace coldbase::hbase
