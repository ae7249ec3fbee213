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
  using Visit =
      std::function<Status(format::Kind kind, std::uint64_t ordinal, std::string_view payload)>;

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
      std::vector<db::BlockExtent> extents;
      for (std::uint64_t bytes = 0; !places.empty() && bytes < kFetchBytes;
           places = places.subspan(1)) {
        extents.push_back(
            {{run_.id, db::BlockSpace::kRun, places.front().ordinal}, places.front().bytes});
        bytes += places.front().bytes;
      }
      CB_ASSIGN(const auto blocks, db::FetchBlocks(runs_.store(), runs_.settings(), extents));
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        CB_ASSIGN(const auto children, Block(extents[i].address, blocks[i], height));
        CB_TRY(Level(children, height - 1));
      }
    }
    return {};
  }

  Result<std::vector<format::BlockHandle>> Block(const db::BlockAddress& address,
                                                 const std::optional<std::string>& sealed,
                                                 std::uint32_t height) {
    if (!sealed) return runs_.reader().ExplainAbsence(address);
    const format::Kind kind =
        height == 0 ? format::Kind::kDataBlock : format::Kind::kDirectoryBlock;
    const Result<std::string_view> payload = format::Unseal(kind, address.Key(), *sealed);
    if (!payload)
      return WithContext(
          fmt::format("block {} in {}", Hex(address.Key()), runs_.store().Describe()),
          payload.error());
    CB_TRY(visit_(kind, address.number, *payload));
    std::vector<format::BlockHandle> children;
    if (height == 0) return children;
    CB_ASSIGN(const db::Directory entries, format::DecodeDirectory(*payload));
    for (const format::DirectoryEntry& entry : entries) children.push_back(entry.place);
    return children;
  }

  db::RunStore& runs_;
  const db::Run& run_;
  Visit visit_;
};

Status ReadBack(db::RunStore& target, const db::Run& run, const OnBytes& on_bytes) {
  return RunWalk(target, run,
                 [&](format::Kind /*kind*/, std::uint64_t /*ordinal*/,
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
  const auto reseal = [&](format::Kind kind, std::uint64_t ordinal,
                          std::string_view payload) -> Status {
    const db::BlockAddress address{copy.id, db::BlockSpace::kRun, ordinal};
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
