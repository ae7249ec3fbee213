#include "admin/run_copy.h"

#include <fmt/core.h>

#include <span>
#include <vector>

#include "base/bytes.h"
#include "format/envelope.h"

namespace coldbase::admin {
namespace {

constexpr std::uint64_t kFetchBytes = 4 << 20;
constexpr std::uint64_t kRowsPerPoll = 4096;

// Reads and checks every block of a run, in memory that does not grow with it.
class RunWalk {
 public:
  using Visit = std::function<Status(format::Kind kind, const db::BlockAddress& address,
                                     std::string_view payload)>;

  RunWalk(db::RunStore& runs, const db::Run& run, Visit visit)
      : runs_(runs), run_(run), visit_(std::move(visit)) {}

  Status All() {
    const format::BlockHandle root{run_.root_ordinal, run_.root_bytes};
    return Level({&root, 1}, run_.height);
  }

 private:
  Status Level(std::span<const format::BlockHandle> places,
               std::uint32_t height) {  // NOLINT(misc-no-recursion): as deep as the tree.
    while (!places.empty()) {
      std::vector<db::BlockRequest> batch;
      for (std::uint64_t bytes = 0; !places.empty() && bytes < kFetchBytes;
           places = places.subspan(1)) {
        batch.push_back({run_.id, places.front(), height > 0});
        bytes += places.front().bytes;
      }
      if (height == 0) {
        CB_TRY(VisitDataBlocks(std::move(batch)));
        continue;
      }
      for (const db::BlockRequest& request : batch) {
        CB_ASSIGN(const auto children, VisitDirectory(request));
        CB_TRY(Level(children, height - 1));
      }
    }
    return {};
  }

  // A parsed directory no longer has its payload, so this does not go through the reader.
  Result<std::vector<format::BlockHandle>> VisitDirectory(const db::BlockRequest& request) {
    const db::BlockExtent extent{request.address(), request.place.bytes};
    CB_ASSIGN(const auto blocks, db::FetchBlocks(runs_.store(), runs_.settings(), {&extent, 1}));
    const std::optional<std::string>& sealed = blocks.front();
    if (!sealed) return runs_.reader().ExplainAbsence(extent.address);
    const std::string key = extent.address.Key();
    const auto payload = format::Unseal(format::Kind::kDirectoryBlock, key, *sealed);
    if (!payload)
      return WithContext(fmt::format("block {} in {}", Hex(key), runs_.store().Describe()),
                         payload.error());
    CB_TRY(visit_(format::Kind::kDirectoryBlock, extent.address, *payload));
    CB_ASSIGN(const db::Directory entries, format::DecodeDirectory(*payload));
    std::vector<format::BlockHandle> children;
    for (const format::DirectoryEntry& entry : entries) children.push_back(entry.place);
    return children;
  }

  // Only a block's head says how many columns it has, so the heads are fetched first.
  Status VisitDataBlocks(std::vector<db::BlockRequest> batch) {
    CB_ASSIGN(const std::vector<db::Node> heads, runs_.reader().FetchAll(batch));
    for (std::size_t i = 0; i < batch.size(); ++i) {
      batch[i].partial = heads[i].data;
      for (std::uint32_t column = 0; column < heads[i].data->columns(); ++column) {
        if (!heads[i].data->Has(column)) batch[i].columns.push_back(column);
      }
    }
    CB_TRY(runs_.reader().FetchAll(batch));
    for (const db::BlockRequest& request : batch) {
      const format::DataBlock& block = *request.partial;
      CB_TRY(visit_(block.kind(), request.address(), block.payload()));
      for (const std::uint32_t column : request.columns) {
        CB_TRY(visit_(format::Kind::kColumn, request.address().OfColumn(column),
                      block.payload(column)));
      }
    }
    return {};
  }

  db::RunStore& runs_;
  const db::Run& run_;
  Visit visit_;
};

Status ReadBack(db::RunStore& target, const db::Run& run, const OnBytes& on_bytes) {
  return RunWalk(target, run,
                 [&](format::Kind /*kind*/, const db::BlockAddress& /*address*/,
                     std::string_view /*payload*/) { return on_bytes(0); })
      .All();
}

}  // namespace

Result<db::Run> CopyRun(db::RunStore& source, const db::Run& run, db::RunStore& target,
                        const OnBytes& on_bytes) {
  CB_ASSIGN(auto ids, target.reservations().Reserve(1));
  db::Run copy = run;
  copy.id = ids.front().id;
  copy.lease = std::move(ids.front().lease);
  db::UnsentBlocks unsent;
  const auto reseal = [&](format::Kind kind, db::BlockAddress address,
                          std::string_view payload) -> Status {
    address.owner = copy.id;
    unsent.Add(address, format::Seal(kind, address.Key(), payload));
    if (unsent.IsFullBatch()) CB_TRY(unsent.Send(target.store(), target.settings()));
    return on_bytes(payload.size());
  };
  CB_TRY(RunWalk(source, run, reseal).All());
  CB_TRY(unsent.Send(target.store(), target.settings()));
  CB_TRY(ReadBack(target, copy, on_bytes));
  return copy;
}

Result<std::optional<db::Run>> WriteRun(db::IndexCursor& cursor, const format::Schema& schema,
                                        std::optional<std::uint32_t> cleared, db::RunStore& target,
                                        const OnBytes& on_bytes) {
  CB_TRY(cursor.Seek(""));
  if (!cursor.Valid()) return std::nullopt;
  CB_ASSIGN(const auto writer, target.NewRun(schema));
  std::vector<format::Value> row;
  for (std::uint64_t rows = 1; cursor.Valid(); ++rows) {
    CB_TRY(cursor.ReadAll(row));
    if (cleared && *cleared < row.size()) row[*cleared] = format::Value::Bytes("");
    CB_TRY(writer->Add(cursor.key(), row, cursor.deleted()));
    CB_TRY(cursor.Next());
    if (rows % kRowsPerPoll == 0) CB_TRY(on_bytes(0));
  }
  CB_ASSIGN(db::Run run, writer->Finish());
  CB_TRY(on_bytes(run.stored_bytes));
  CB_TRY(ReadBack(target, run, on_bytes));
  return run;
}

}  // namespace coldbase::admin
