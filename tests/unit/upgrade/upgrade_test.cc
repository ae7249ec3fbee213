#include <gmock/gmock.h>

#include "base/durable_file.h"
#include "db/database.h"
#include "db/faulty_store.h"
#include "store/scratch_directory.h"
#include "upgrade/format1/local_records.h"
#include "upgrade/local_files.h"
#include "upgrade/older_server.h"
#include "upgrade/store_upgrade.h"

namespace coldbase::upgrade {
namespace {

using testing::HasSubstr;

class Upgrade : public testing::Test {
 protected:
  Upgrade() {
    settings_.background = false;
    settings_.timeout_ms = 2000;
    settings_.identity_lease_ms = 200;
    settings_.older_format = &Format1Support();
    std::filesystem::create_directories(directory_.path());
    WriteStateFile({OlderServer::kId, OlderServer::kStoreId});
    InsertRows(10);
  }

  std::filesystem::path StateFile() const { return directory_.path() / "coldbase.state"; }

  // As release 0.1.0 wrote it, with one copy of the record.
  void WriteStateFile(const format1::StateFile& state) const {
    Must(ReplacePlainFile(StateFile(), Format1Writer::Seal(format::Kind::kLocalFile, "", state)));
  }

  void InsertRows(int count) {
    for (int i = 0; i < count; ++i) ASSERT_TRUE(older_.Insert());
  }

  std::unique_ptr<db::Database> StartServer() {
    Must(UpgradeLocalFiles(StateFile()));
    return Must(db::Database::Open(std::make_unique<db::FaultyStore>(store_, faults_), settings_,
                                   StateFile()));
  }

  Status RunUpgrade() {
    db::FaultyStore store(store_, faults_);
    return Format1Support().Upgrade(store, settings_);
  }

  bool IsUpgraded() { return db::ReadRoot(store_, settings_.NewDeadline()).has_value(); }

  void ExpectAllRows(db::Database& database) {
    const db::Snapshot state = Must(database.Sync());
    const db::Table* table = state->Find(OlderServer::kTable);
    ASSERT_NE(table, nullptr);
    EXPECT_EQ(table->rows, older_.rows());
    EXPECT_EQ(table->indexes.at(0).at(0).entries(), older_.rows());
  }

  // The server must leave the store as it is, until the command has upgraded it.
  void ExpectRefusal(const std::string& reason) {
    const auto before = store_.slots;
    const auto server = StartServer();
    for (int attempt = 0; attempt < 2; ++attempt) {
      const auto state = server->Sync();
      ASSERT_FALSE(state);
      EXPECT_THAT(state.error().message, HasSubstr(reason));
      EXPECT_THAT(state.error().message, HasSubstr("coldbase store upgrade"));
    }
    EXPECT_EQ(store_.slots, before);
    Must(RunUpgrade());
    ExpectAllRows(*server);
  }

  store::ScratchDirectory directory_;
  db::MemoryStore store_;
  db::Faults faults_;
  db::Settings settings_;
  OlderServer older_{store_};
};

TEST_F(Upgrade, TheOwnerUpgradesAsItOpensTheStore) {
  const auto server = StartServer();
  ExpectAllRows(*server);
  EXPECT_EQ(server->server(), OlderServer::kId);
  EXPECT_FALSE(server->ownership().problem());
  EXPECT_EQ(store_.blocks.size(), 1) << "the older checkpoint has been deleted";
  EXPECT_FALSE(older_.Insert());
  EXPECT_FALSE(older_.Checkpoint());
}

TEST_F(Upgrade, ASharedStoreWaitsForTheCommand) {
  settings_.shared = true;
  ExpectRefusal("hbase_shared is ON");
}

TEST_F(Upgrade, AStoreThatAnotherServerWroteToWaitsForTheCommand) {
  // Both have the same @@server_id, and the checkpoint covers the other server's entry.
  ASSERT_TRUE(older_.Insert(0xB2));
  InsertRows(1);
  ASSERT_TRUE(older_.Checkpoint());
  ExpectRefusal("another server has written");
}

TEST_F(Upgrade, AnEntryOfACommandDoesNotMakeTheStoreShared) {
  ASSERT_TRUE(older_.Insert(0xC3, 0));
  ExpectAllRows(*StartServer());
}

TEST_F(Upgrade, ACopiedDataDirectoryDoesNotUpgrade) {
  WriteStateFile({OlderServer::kId, OlderServer::kStoreId, {}, 1});
  ExpectRefusal("is a copy");
}

TEST_F(Upgrade, AnOlderSnapshotOfTheDataDirectoryDoesNotUpgrade) {
  const std::string name = "lease00000000000000a1";
  const std::string tag = db::SlotTag{OlderServer::kStoreId, 1}.Encode(name);
  // A lease of epoch 5 and token 9, which has been released.
  store_.slots[name] = {tag,
                        format::Seal(format::Kind::kLease, tag, std::string("\0\3\5\x09\1", 5))};
  db::LeaseRow row(store_, settings_, OlderServer::kStoreId, OlderServer::kId);
  EXPECT_EQ(Must(row.Read(settings_.NewDeadline())).record.token, 9);
  ExpectRefusal("is a copy");
}

TEST_F(Upgrade, OnlyTheQueuedDropOfATemporaryTableIsNoObstacle) {
  const auto check_with_queued_drop = [&](const std::string& name) {
    WriteStateFile({OlderServer::kId, OlderServer::kStoreId, {{1, OlderServer::kStoreId, name}}});
    return CheckDdlIsFinished(StateFile(), false);
  };
  EXPECT_TRUE(check_with_queued_drop("tmp/#sql-temptable-7fcf-4-1#00000000000000a1"));
  EXPECT_TRUE(FailsWith(check_with_queued_drop("d/t"), ErrorCode::kRefused));
}

class UpgradeAfterDdl : public Upgrade {
 protected:
  UpgradeAfterDdl() {
    settings_.older_format = support_.get();
    older_.AlterWithoutEnding();
  }

  // What `coldbase store upgrade` would convert.
  db::Catalog Load() { return Must(Format1Support().LoadCatalog(store_, settings_)).value(); }

  void ExpectAltered(const db::Catalog& catalog) const {
    EXPECT_EQ(catalog.ddl_locks.size(), 0);
    ASSERT_NE(catalog.FindDefinition("d/t"), nullptr);
    EXPECT_EQ(*catalog.FindDefinition("d/t"), definition_);
    EXPECT_EQ(catalog.Find(OlderServer::kTable)->SchemaOf(0)->columns.size(), 2);
  }

  const db::SqlDefinition definition_{"v2", std::string("\3new\0", 5)};
  const std::unique_ptr<const db::OlderFormat> support_ =
      NewFormat1Support([this](const std::string& /*name*/) {
        return std::optional(db::DictionaryEntry{
            "v2", std::make_shared<const db::SqlDefinition>(definition_), {""}});
      });
};

TEST_F(UpgradeAfterDdl, TheOwnerEndsItsStatementFromItsFiles) {
  const auto server = StartServer();
  ExpectAllRows(*server);
  ExpectAltered(*server->Current());
}

TEST_F(UpgradeAfterDdl, ASharingServerEndsItsStatementAndShutsNobodyOut) {
  settings_.shared = true;
  EXPECT_EQ(Load().ddl_locks.size(), 1);
  EXPECT_FALSE(StartServer()->Sync());
  EXPECT_TRUE(older_.Insert(0xB2));
  ExpectAltered(Load());
}

TEST_F(UpgradeAfterDdl, AReportDoesNotEndALaterStatement) {
  settings_.shared = true;
  EXPECT_FALSE(StartServer()->Sync());
  older_.AlterWithoutEnding();
  EXPECT_EQ(Load().ddl_locks.size(), 1);
}

TEST_F(UpgradeAfterDdl, ACopiedDataDirectoryReportsNothing) {
  settings_.shared = true;
  WriteStateFile({OlderServer::kId, OlderServer::kStoreId, {}, 1});
  EXPECT_FALSE(StartServer()->Sync());
  EXPECT_EQ(Load().ddl_locks.size(), 1);
}

TEST_F(Upgrade, AReaderFollowsTheStoreBeforeAndAfterItsUpgrade) {
  settings_.read_only = true;
  const auto before = store_.slots;
  const auto reader = StartServer();
  ExpectAllRows(*reader);
  EXPECT_EQ(store_.slots, before);
  for (const int rows : {1, 20}) {
    InsertRows(rows);
    ExpectAllRows(*reader);
  }
  InsertRows(1);
  Must(RunUpgrade());
  ExpectAllRows(*reader);

  db::Settings writer_settings;
  writer_settings.command = true;
  writer_settings.background = false;
  const auto writer = Must(
      db::Database::Open(std::make_unique<db::FaultyStore>(store_, faults_), writer_settings, {}));
  const db::Snapshot state = Must(writer->Sync());
  Must(writer->TruncateTable({OlderServer::kTable, state->Find(OlderServer::kTable)->defined_at}));
  EXPECT_EQ(Must(reader->Sync())->Find(OlderServer::kTable)->rows, 0);
}

TEST_F(Upgrade, AReaderRecoversIfItsFirstLoadAfterTheUpgradeFails) {
  settings_.read_only = true;
  const auto reader = StartServer();
  ExpectAllRows(*reader);
  InsertRows(1);
  Must(RunUpgrade());
  auto blocks = std::exchange(store_.blocks, {});
  EXPECT_FALSE(reader->Sync());
  store_.blocks = std::move(blocks);
  ExpectAllRows(*reader);
}

TEST_F(Upgrade, ACommitThatWinsTheRaceWithTheBarrierIsKept) {
  faults_.before_swap = [&] { InsertRows(3); };
  Must(RunUpgrade());
  EXPECT_FALSE(older_.Insert());
  ExpectAllRows(*StartServer());
}

TEST_F(Upgrade, AnOlderCheckpointAfterTheBarrierOnlyDelaysIt) {
  faults_.before_swap = [&] {
    faults_.before_swap = [&] {
      EXPECT_FALSE(older_.Insert());
      EXPECT_TRUE(older_.Checkpoint());
    };
  };
  Must(RunUpgrade());
  EXPECT_TRUE(IsUpgraded());
  ExpectAllRows(*StartServer());
}

TEST_F(Upgrade, AFullRingNeedsNoBarrier) {
  ASSERT_TRUE(older_.Checkpoint());
  InsertRows(OlderServer::kRingSlots);
  Must(RunUpgrade());
  EXPECT_FALSE(older_.Insert());
  ExpectAllRows(*StartServer());
}

TEST_F(Upgrade, ACommitThatFreesAFullRingIsKept) {
  ASSERT_TRUE(older_.Checkpoint());
  InsertRows(OlderServer::kRingSlots);
  faults_.before_swap = [&] { InsertRows(1); };
  Must(RunUpgrade());
  EXPECT_FALSE(older_.Insert());
  ExpectAllRows(*StartServer());
}

TEST_F(Upgrade, ARunThatFailsAfterTheBarrierIsFinishedByTheNext) {
  faults_.puts_fail = true;
  EXPECT_FALSE(RunUpgrade());
  EXPECT_FALSE(IsUpgraded());
  EXPECT_FALSE(older_.Insert());
  faults_.puts_fail = false;
  ExpectAllRows(*StartServer());
}

TEST_F(Upgrade, ARootThatLandsAfterAnotherUpgradeChangesNothing) {
  faults_.before_swap = [&] {
    faults_.before_swap = [&] { faults_.CutAtNextSwap(db::SwapFault::kDelayed); };
  };
  EXPECT_TRUE(FailsWith(RunUpgrade(), ErrorCode::kUnreachable));
  faults_.down = false;
  const auto server = StartServer();
  ExpectAllRows(*server);
  EXPECT_FALSE(Must(faults_.land()));
}

TEST_F(Upgrade, ADamagedStoreIsLeftToTheOlderRelease) {
  store_.blocks.begin()->second.back() ^= 1;
  EXPECT_TRUE(FailsWith(RunUpgrade(), ErrorCode::kCorrupt));
  EXPECT_TRUE(older_.Insert());
}

struct FutureOperation {
  static auto Fields(auto& /*self*/) { return std::tie(); }
  static auto Features(const auto& /*self*/) { return std::array{format::Feature{"future", true}}; }
};

TEST_F(Upgrade, AnEntryWithAnUnknownFeatureStopsReadsWritesAndDeletes) {
  settings_.orphan_retention_ms = 0;
  const auto server = StartServer();
  const db::Snapshot state = Must(server->Sync());
  // Only the newer release could know that this block is in use.
  std::vector<store::Block> chunks;
  db::AppendChunks(chunks, {99, db::BlockSpace::kRun, 0}, "rows");
  Must(store_.PutBlocks(chunks, settings_.NewDeadline()));
  const std::string name = db::SlotName((state->number + 1) % OlderServer::kRingSlots);
  const std::string tag = db::SlotTag{OlderServer::kStoreId, state->number + 1}.Encode(name);
  store_.slots[name] = {tag,
                        format::SealRecord(format::Kind::kJournalEntry, tag, FutureOperation())};
  const auto blocks = store_.blocks;

  const auto read = server->Sync();
  ASSERT_TRUE(FailsWith(read, ErrorCode::kUnsupported));
  EXPECT_THAT(read.error().message, HasSubstr("\"future\""));
  EXPECT_TRUE(FailsWith(
      server->TruncateTable({OlderServer::kTable, state->Find(OlderServer::kTable)->defined_at}),
      ErrorCode::kUnsupported));
  EXPECT_TRUE(FailsWith(server->garbage_collector().Sweep(), ErrorCode::kUnsupported));
  EXPECT_EQ(store_.blocks, blocks);
}

}  // namespace
}  // namespace coldbase::upgrade
