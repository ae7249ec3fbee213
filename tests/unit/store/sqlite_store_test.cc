// What is particular to the embedded store: its file, and a disk that fails.
#include <gmock/gmock.h>
#include <sqlite3.h>

#include <fstream>

#include "store/open.h"
#include "store/scratch_directory.h"
#include "support/hbase_cluster.h"

namespace coldbase::store {
namespace {

using testing::ElementsAre;
using Keys = std::vector<std::string>;

// While it exists, the write-ahead logs that SQLite opens fail as told.
class FaultyDisk {
 public:
  FaultyDisk() {
    real_system = sqlite3_vfs_find(nullptr);
    system_ = *real_system;
    system_.zName = "faulty";
    system_.xOpen = OpenFile;
    sqlite3_vfs_register(&system_, /*makeDflt=*/1);
  }
  FaultyDisk(const FaultyDisk&) = delete;
  FaultyDisk& operator=(const FaultyDisk&) = delete;
  ~FaultyDisk() { sqlite3_vfs_unregister(&system_); }

  static inline bool full = false;
  static inline bool sync_fails = false;

 private:
  static int OpenFile(sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* opened) {
    const int code = real_system->xOpen(real_system, name, file, flags, opened);
    if (code != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return code;
    real = file->pMethods;
    faulty = *real;
    faulty.xWrite = [](sqlite3_file* log, const void* bytes, int size, sqlite3_int64 offset) {
      return full ? SQLITE_FULL : real->xWrite(log, bytes, size, offset);
    };
    faulty.xSync = [](sqlite3_file* log, int mode) {
      return sync_fails ? SQLITE_IOERR_FSYNC : real->xSync(log, mode);
    };
    file->pMethods = &faulty;
    return code;
  }

  static inline sqlite3_vfs* real_system = nullptr;
  static inline const sqlite3_io_methods* real = nullptr;
  static inline sqlite3_io_methods faulty{};
  sqlite3_vfs system_{};
};

struct SqliteStore : testing::Test {
  using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;

  std::unique_ptr<Store> OpenPrepared() const {
    std::unique_ptr<Store> store = Must(Open({.embedded_file = file}));
    Must(store->Prepare(Patiently()));
    return store;
  }

  Status Prepare() const { return Must(Open({.embedded_file = file}))->Prepare(Patiently()); }

  // As another program would. A transaction stays open as long as the result is kept.
  Database Execute(const char* sql) const {
    sqlite3* database = nullptr;
    sqlite3_open(file.c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK) << sql;
    return {database, sqlite3_close};
  }

  std::uintmax_t DiskBytes() const {
    std::uintmax_t bytes = 0;
    for (const auto& entry : std::filesystem::directory_iterator(file.parent_path())) {
      bytes += entry.file_size();
    }
    return bytes;
  }

  const ScratchDirectory directory;
  const std::filesystem::path file = directory.path() / "nested" / "store";
};

TEST_F(SqliteStore, TouchesNothingBeforePrepareAndIsOneFileWhenClosed) {
  auto store = Must(Open({.embedded_file = file}));
  EXPECT_FALSE(std::filesystem::exists(directory.path()));
  Must(store->Prepare(Patiently()));
  Must(store->SwapSlot("name", "", {"tag", "body"}, Patiently()));
  Must(store->ReadTags(Keys{"name"}, Patiently()));
  store.reset();
  EXPECT_EQ(DiskBytes(), std::filesystem::file_size(file));
  EXPECT_THAT(Must(OpenPrepared()->ReadTags(Keys{"name"}, Patiently())), ElementsAre("tag"));
}

TEST_F(SqliteStore, GivesDeletedSpaceBack) {
  const auto store = OpenPrepared();
  Keys keys;
  for (int i = 0; i < 40; ++i) {
    keys.push_back(std::to_string(i));
    Must(store->PutBlocks(std::array{Block{keys.back(), std::string(500'000, 'x')}}, Patiently()));
  }
  ASSERT_GT(DiskBytes(), 20'000'000);
  keys.pop_back();
  Must(store->DeleteBlocks(keys, Patiently()));
  EXPECT_LT(DiskBytes(), 1'000'000);
  EXPECT_TRUE(Must(store->GetBlocks(Keys{"39"}, Patiently())).at(0) == std::string(500'000, 'x'));
}

TEST_F(SqliteStore, AWriterHoldsUpOtherWritersUntilTheirDeadlineAndNoReader) {
  const auto store = OpenPrepared();
  Must(store->SwapSlot("name", "", {"1", ""}, Patiently()));
  const Database writer = Execute("BEGIN EXCLUSIVE; DELETE FROM journal");
  EXPECT_THAT(Must(store->ReadTags(Keys{"name"}, Patiently())), ElementsAre("1"));
  EXPECT_TRUE(
      FailsWith(store->SwapSlot("name", "1", {"2", ""}, Briefly()), ErrorCode::kUnreachable));
}

TEST_F(SqliteStore, AFullDiskRefusesAndAFailedSyncLeavesDoubt) {
  const FaultyDisk disk;
  const auto store = OpenPrepared();
  Must(store->SwapSlot("name", "", {"1", ""}, Patiently()));

  FaultyDisk::full = true;
  EXPECT_TRUE(FailsWith(store->SwapSlot("name", "1", {"2", ""}, Patiently()), ErrorCode::kRefused));
  // This one overflows SQLite's cache, and so fails before its commit.
  const std::array large = {Block{"key", std::string(kMaxValueBytes, 'x')}};
  EXPECT_TRUE(FailsWith(store->PutBlocks(large, Patiently()), ErrorCode::kRefused));
  EXPECT_THAT(Must(store->ReadTags(Keys{"name"}, Patiently())), ElementsAre("1"));
  FaultyDisk::full = false;

  FaultyDisk::sync_fails = true;
  EXPECT_TRUE(
      FailsWith(store->SwapSlot("name", "1", {"2", ""}, Patiently()), ErrorCode::kUnknownOutcome));
  FaultyDisk::sync_fails = false;
  Must(store->SwapSlot("name", "1", {"2", ""}, Patiently()));
  EXPECT_THAT(Must(store->ReadTags(Keys{"name"}, Patiently())), ElementsAre("2"));
}

TEST_F(SqliteStore, DamageIsCorruptAndNotAbsence) {
  Must(OpenPrepared()->PutBlocks(std::array{Block{"key", "bytes"}}, Patiently()));
  const auto overwrite_from = [&](std::uintmax_t offset) {
    const std::string junk(std::filesystem::file_size(file) - offset, 'j');
    std::fstream(file).seekp(static_cast<std::streamoff>(offset)) << junk;
  };
  overwrite_from(8192);  // The first page, with the schema, is spared.
  EXPECT_TRUE(FailsWith(OpenPrepared()->GetBlocks(Keys{"key"}, Patiently()), ErrorCode::kCorrupt));
  EXPECT_TRUE(FailsWith(OpenPrepared()->ReadTags(Keys{"name"}, Patiently()), ErrorCode::kCorrupt));
  overwrite_from(0);
  EXPECT_TRUE(FailsWith(Prepare(), ErrorCode::kCorrupt));
}

TEST_F(SqliteStore, LeavesAloneAFileThatIsIncompleteNewerOrForeign) {
  Must(Prepare());
  Execute("DROP TABLE journal");
  EXPECT_TRUE(FailsWith(Prepare(), ErrorCode::kMissing));
  Execute("PRAGMA user_version = 2");
  EXPECT_TRUE(FailsWith(Prepare(), ErrorCode::kUnsupported));
  Execute("PRAGMA application_id = 0");
  EXPECT_TRUE(FailsWith(Prepare(), ErrorCode::kAlreadyExists));
}

}  // namespace
}  // namespace coldbase::store
