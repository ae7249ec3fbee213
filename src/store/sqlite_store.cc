#include "store/sqlite_store.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <mutex>
#include <utility>

#include "base/log.h"
#include "store/sqlite_connection.h"
#include "store/sqlite_file.h"
#include "store/sqlite_reserve.h"

namespace coldbase::store {
namespace {

constexpr std::size_t kMaxIdleReaders = 16;
constexpr int kMaxDiskFullRetries = 64;
constexpr std::uint64_t kFreePagesBeforeShrinking = 128;

Result<std::string> TagOf(SqliteConnection& connection, std::string_view name) {
  CB_ASSIGN(auto rows, connection.Query("SELECT tag FROM journal WHERE name = ?", {name}));
  return rows.empty() ? std::string() : std::move(rows[0][0]);
}

// Runs `write`. While it fails because the disk is full, this frees space and retries: first by a
// checkpoint alone, and then by also shrinking the reserve.
Status RetryWhileDiskFull(SqliteConnection& connection, const std::filesystem::path& file,
                          const std::function<Status()>& write) {
  Status status = write();
  // The retries are bounded, because another thread may be refilling the reserve.
  for (int tries = 0; !status && connection.disk_was_full() && tries < kMaxDiskFullRetries;
       ++tries) {
    if (tries > 0 && !ShrinkReserve(file)) break;
    // After a checkpoint, the log is overwritten from its start and need not grow.
    static_cast<void>(connection.Query("PRAGMA wal_checkpoint(PASSIVE)"));
    status = write();
  }
  return status;
}

// Returns free pages to the operating system. It works in small steps, because the moved pages pass
// through the write-ahead log and the disk may be nearly full.
Status Shrink(SqliteConnection& connection, const std::filesystem::path& file, Deadline deadline) {
  bool finished = false;
  const auto step = [&]() -> Status {
    CB_ASSIGN(const auto freed, connection.Query("PRAGMA incremental_vacuum(128)"));
    finished = freed.empty();
    return {};
  };
  while (!finished && !deadline.Expired()) CB_TRY(RetryWhileDiskFull(connection, file, step));
  // The checkpoint blocks writers while it waits for readers, so do not wait for a long read.
  connection.SetDeadline(deadline.AtMost(std::chrono::milliseconds(50)));
  CB_TRY(connection.Query("PRAGMA wal_checkpoint(TRUNCATE)"));
  RefillReserve(file);
  return {};
}

class SqliteStore final : public Store {
 public:
  SqliteStore(std::filesystem::path file, bool create) : file_(std::move(file)), create_(create) {}

  std::string Describe() const override { return "the embedded store " + file_.string(); }

  Status Prepare(Deadline deadline) override {
    const std::unique_lock lock(writer_mutex_, deadline.when());
    if (!lock) return WriterBusy();
    auto connection = (create_ ? OpenStoreFile : FindStoreFile)(file_, deadline);
    if (!connection) return WithContext(Describe(), connection.error());
    writer_ = std::move(*connection);
    return {};
  }

  Status PutBlocks(std::span<const Block> blocks, Deadline deadline) override {
    return Write(deadline, Reserve::kKeep, [&](SqliteConnection& writer) -> Status {
      for (const Block& block : blocks) {
        CB_TRY(
            writer.Query("INSERT OR REPLACE INTO blocks VALUES (?, ?)", {block.key, block.bytes}));
      }
      return {};
    });
  }

  Result<std::vector<std::optional<std::string>>> GetBlocks(std::span<const std::string> keys,
                                                            Deadline deadline) override {
    std::vector<std::optional<std::string>> values;
    const Work work = [&](SqliteConnection& reader) -> Status {
      for (const std::string& key : keys) {
        CB_ASSIGN(auto rows, reader.Query("SELECT bytes FROM blocks WHERE key = ?", {key}));
        values.emplace_back();
        if (!rows.empty()) values.back() = std::move(rows[0][0]);
      }
      return {};
    };
    CB_TRY(Read(deadline, work));
    return values;
  }

  Result<std::vector<std::string>> ListBlocks(std::string_view start, std::size_t limit,
                                              Deadline deadline) override {
    const std::string count =
        std::to_string(std::min<std::size_t>(limit, std::numeric_limits<std::int64_t>::max()));
    std::vector<std::string> keys;
    const Work work = [&](SqliteConnection& reader) -> Status {
      constexpr std::string_view kSql =
          "SELECT key FROM blocks WHERE key >= ? ORDER BY key LIMIT CAST(? AS INTEGER)";
      CB_ASSIGN(auto rows, reader.Query(kSql, {start, count}));
      for (SqliteConnection::Row& row : rows) keys.push_back(std::move(row[0]));
      return {};
    };
    CB_TRY(Read(deadline, work));
    return keys;
  }

  Status DeleteBlocks(std::span<const std::string> keys, Deadline deadline) override {
    const Work work = [&](SqliteConnection& writer) -> Status {
      for (const std::string& key : keys) {
        CB_TRY(writer.Query("DELETE FROM blocks WHERE key = ?", {key}));
      }
      return {};
    };
    CB_TRY(Write(deadline, Reserve::kUse, work));
    ShrinkIfFree(0, deadline);
    return {};
  }

  Result<std::vector<std::optional<Slot>>> ReadSlots(std::span<const std::string> names,
                                                     Deadline deadline) override {
    std::vector<std::optional<Slot>> slots;
    const Work work = [&](SqliteConnection& reader) -> Status {
      for (const std::string& name : names) {
        CB_ASSIGN(auto rows, reader.Query("SELECT tag, body FROM journal WHERE name = ?", {name}));
        slots.emplace_back();
        if (!rows.empty()) slots.back() = Slot{std::move(rows[0][0]), std::move(rows[0][1])};
      }
      return {};
    };
    CB_TRY(Read(deadline, work));
    return slots;
  }

  Result<std::vector<std::string>> ReadTags(std::span<const std::string> names,
                                            Deadline deadline) override {
    std::vector<std::string> tags;
    const Work work = [&](SqliteConnection& reader) -> Status {
      for (const std::string& name : names) {
        CB_ASSIGN(tags.emplace_back(), TagOf(reader, name));
      }
      return {};
    };
    CB_TRY(Read(deadline, work));
    return tags;
  }

  Result<bool> SwapSlot(std::string_view name, std::string_view expected_tag, const Slot& slot,
                        Deadline deadline) override {
    bool matched = false;
    const Work work = [&](SqliteConnection& writer) -> Status {
      CB_ASSIGN(const std::string tag, TagOf(writer, name));
      matched = tag == expected_tag;
      if (!matched) return {};
      CB_TRY(writer.Query("INSERT OR REPLACE INTO journal VALUES (?, ?, ?)",
                          {name, slot.tag, slot.body}));
      return {};
    };
    CB_TRY(Write(deadline, Reserve::kUse, work));
    // A write that keeps the tag is how a body is made shorter.
    if (matched && slot.tag == expected_tag) ShrinkIfFree(kFreePagesBeforeShrinking, deadline);
    return matched;
  }

 private:
  using Work = std::function<Status(SqliteConnection&)>;
  // Whether a write may take its space from the reserve when the disk is full.
  enum class Reserve : std::uint8_t { kKeep, kUse };

  Failure WriterBusy() const {
    return Fail(ErrorCode::kUnreachable, Describe() + ": timed out behind other writes");
  }

  Status Write(Deadline deadline, Reserve reserve, const Work& work) {
    const std::unique_lock lock(writer_mutex_, deadline.when());
    if (!lock) return WriterBusy();
    if (!writer_) return Fail(ErrorCode::kInternal, Describe() + " has not been prepared");
    writer_->SetDeadline(deadline);
    const auto transact = [&] { return writer_->Transact([&] { return work(*writer_); }); };
    const Status status =
        reserve == Reserve::kUse ? RetryWhileDiskFull(*writer_, file_, transact) : transact();
    if (!status) return WithContext(Describe(), status.error());
    return {};
  }

  // The write that freed the pages has succeeded, so a failure to shrink the file is not an error.
  // Free pages are reused, or returned later.
  void ShrinkIfFree(std::uint64_t pages, Deadline deadline) {
    const std::unique_lock lock(writer_mutex_, deadline.when());
    if (!lock) return;
    const auto unused = writer_->Query("PRAGMA freelist_count");
    if (unused && std::stoull(unused->at(0).at(0)) < pages) return;
    if (const Status shrunk = Shrink(*writer_, file_, deadline); !shrunk) {
      Log(LogLevel::kWarning, "cannot shrink " + Describe() + ": " + shrunk.error().message);
    }
  }

  Status Read(Deadline deadline, const Work& work) {
    auto reader = TakeReader();
    if (!reader) return WithContext(Describe(), reader.error());
    (*reader)->SetDeadline(deadline);
    if (const Status status = work(**reader); !status)
      return WithContext(Describe(), status.error());
    const std::lock_guard lock(readers_mutex_);
    if (idle_readers_.size() < kMaxIdleReaders) idle_readers_.push_back(std::move(*reader));
    return {};
  }

  Result<std::unique_ptr<SqliteConnection>> TakeReader() {
    if (const std::lock_guard lock(readers_mutex_); !idle_readers_.empty()) {
      std::unique_ptr<SqliteConnection> reader = std::move(idle_readers_.back());
      idle_readers_.pop_back();
      return reader;
    }
    return SqliteConnection::Open(file_, /*create=*/false);
  }

  const std::filesystem::path file_;
  const bool create_;

  std::timed_mutex writer_mutex_;
  std::unique_ptr<SqliteConnection> writer_;

  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<SqliteConnection>> idle_readers_;
};

}  // namespace

std::unique_ptr<Store> MakeSqliteStore(std::filesystem::path file, bool create) {
  return std::make_unique<SqliteStore>(std::move(file), create);
}

}  // namespace coldbase::store
