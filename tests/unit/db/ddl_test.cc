// How a DDL statement ends: normally, after a failure, and after a kill.
#include "db/ddl_fixture.h"

namespace coldbase::db {
namespace {

class Ddl : public PartitionedTable {
 protected:
  // An ALTER that has copied the table `name` into a work table with the one partition c.
  std::shared_ptr<DdlTransaction> BeginCopy(const std::string& name, const std::string& version) {
    auto ddl = Must(Begin(DdlKind::kAlter, {{name, version}}));
    Must(ddl->Create({"copy", "c"}, "c", ItemTable(), 0));
    maker_.Load(Numbered(0, 2), "copy", "c");
    return ddl;
  }

  // The rows of every stored table as the second server sees them, by "table/partition". All hidden
  // tables are called "hidden".
  std::map<std::string, std::uint64_t> RowCounts() {
    const Snapshot state = Seen();
    EXPECT_EQ(state->ddl_locks.size(), 0U);
    std::map<std::string, std::uint64_t> counts;
    state->tables.ForEach([&](TableId /*id*/, const auto& table) {
      ASSERT_NE(table->sql_table, 0U);
      const bool hidden = state->FindSqlTable(table->sql_table)->hidden;
      counts[(hidden ? "hidden" : table->name) + '/' + table->partition] += table->rows;
    });
    return counts;
  }

  using Counts = std::map<std::string, std::uint64_t>;
  const Counts old_table_{{"t/a", 1}, {"t/b", 1}};
};

TEST_F(Ddl, TheLastStepsOfACopyNeedNoStoreAndShowAtOnce) {
  const SqlTableId id = Seen()->FindSqlTable("t")->id;
  const auto ddl = BeginCopy("t", "1");
  maker_.faults.down = true;
  for (const char* partition : {"a", "b"})
    Must(ddl->Rename({"t", partition}, {"backup", partition}));
  Must(ddl->Rename({"copy", "c"}, {"t", "c"}));
  for (const char* partition : {"a", "b"}) Must(ddl->Drop({"backup", partition}));
  Define("t", "2", {"c"});
  Must(maker_.database().ddl().End(*ddl));
  EXPECT_EQ(Must(other_.ReadPartition({"t", "b"})), Numbered(1, 2));

  // The outcome has been decided, so the dictionary no longer matters.
  files_.clear();
  maker_.Kill();
  Recover();
  EXPECT_EQ(RowCounts(), (Counts{{"t/c", 2}}));
  EXPECT_EQ(Seen()->FindSqlTable("t")->id, id);
}

TEST_F(Ddl, AFailedCopyIsDroppedEvenIfTheServerForgetsIt) {
  End(*BeginCopy("t", "1"));
  EXPECT_EQ(RowCounts(), old_table_);
}

TEST_F(Ddl, ARunningStatementDoesNotKeepADroppedTableOpen) {
  Database& database = maker_.database();
  const auto alter = Must(Begin(DdlKind::kAlter, {{"t", "1"}}));
  const TableId table = Must(database.OpenTable("t", "a"))->id;
  database.ddl().QueueDrop("t", "1", /*keep_ms=*/60'000);
  const Snapshot state = Must(database.Sync());
  ASSERT_NE(state->Find(table), nullptr);
  EXPECT_TRUE(state->Find(table)->dropped);
  EXPECT_TRUE(FailsWith(database.OpenTable("t", "a"), ErrorCode::kNoSuchTable));
}

TEST_F(Ddl, AKilledCopyIsFinishedIfItsDefinitionIsInPlace) {
  BeginCopy("t", "1");
  maker_.Kill();
  Define("t", "2", {"c"});
  Recover();
  EXPECT_EQ(RowCounts(), (Counts{{"t/c", 2}}));
}

TEST_F(Ddl, AKilledCopyIsUndoneIfTheTableHasNoDefinition) {
  BeginCopy("t", "1");
  maker_.Kill();
  files_.clear();
  Recover();
  EXPECT_EQ(RowCounts(), old_table_);
}

TEST_F(Ddl, AKilledCopyKeepsBothTablesIfTheDefinitionFitsNeither) {
  BeginCopy("t", "1");
  maker_.Kill();
  Define("t", "2", {"c", "unknown"});
  Recover();
  EXPECT_EQ(RowCounts(), (Counts{{"t/a", 1}, {"t/b", 1}, {"hidden/c", 2}}));
}

TEST_F(Ddl, AKilledMoveFromAnotherEngineKeepsItsCopyIfTheOriginalIsGone) {
  files_["theirs"] = {.version = "5"};
  BeginCopy("theirs", "");
  maker_.Kill();
  files_.erase("theirs");
  Recover();
  EXPECT_EQ(RowCounts(), (Counts{{"t/a", 1}, {"t/b", 1}, {"hidden/c", 2}}));
}

TEST_F(Ddl, ATableCannotBeOpenedOrAlteredBeforeItsStatementIsRecovered) {
  BeginCopy("t", "1");
  maker_.Kill();
  maker_.Start();
  maker_.RunMaintenance();
  EXPECT_TRUE(FailsWith(maker_.database().OpenTable("t", "a"), ErrorCode::kLockTimeout));
  EXPECT_TRUE(FailsWith(Begin(DdlKind::kAlter, {{"t", "1"}}), ErrorCode::kLockTimeout));
}

TEST_F(Ddl, AKilledDetachAndAttachMoveThePartitionById) {
  Must(Begin(DdlKind::kDetach, {{"t", "1"}, {"u", ""}}));
  maker_.Kill();
  Define("t", "2", {"a"});
  Define("u", "3", {""});
  Recover();
  EXPECT_EQ(Must(other_.Read("u")), Numbered(1, 2));

  Must(Begin(DdlKind::kAttach, {{"t", "2"}, {"u", "3"}}));
  maker_.Kill();
  Define("t", "4", {"a", "z"});
  Recover();
  EXPECT_EQ(RowCounts(), (Counts{{"t/a", 1}, {"t/z", 1}}));
  EXPECT_EQ(Must(other_.ReadPartition({"t", "z"})), Numbered(1, 2));
}

TEST_F(Ddl, AKilledExchangeStandsOnlyIfItWasCompleteAndIsNotUndone) {
  maker_.Create("v");
  const auto kill_after = [&](int steps, bool server_undoes) {
    const auto ddl = Must(Begin(DdlKind::kExchange, {{"t", "1"}, {"v"}}));
    Must(ddl->Rename({"t", "a"}, {"spare", ""}));
    Must(ddl->Rename({"v", ""}, {"t", "a"}));
    if (steps == 3) Must(ddl->Rename({"spare", ""}, {"v", ""}));
    maker_.Kill();
    Recover(server_undoes);
    return Must(other_.Read("v"));
  };
  EXPECT_EQ(kill_after(2, false), Items());
  EXPECT_EQ(kill_after(3, true), Items());
  EXPECT_EQ(kill_after(3, false), Numbered(0, 1));
}

TEST_F(Ddl, TheNextStatementOnANameEndsTheLastOne) {
  const auto first = Must(Begin(DdlKind::kAlter, {{"t", "1"}}));
  Must(first->Drop({"t", "a"}));
  Define("t", "2", {"b"});
  const auto second = Must(Begin(DdlKind::kAlter, {{"t", "2"}}));
  End(*first);
  EXPECT_TRUE(second->Knows("t"));
  End(*second);
  EXPECT_EQ(RowCounts(), (Counts{{"t/b", 1}}));
}

TEST_F(Ddl, AnOriginalThatOutlivesItsRenamedCopyKeepsItsId) {
  const SqlTableId id = Seen()->FindSqlTable("t")->id;
  const auto ddl = Must(Begin(DdlKind::kAlter, {{"t", "1"}, {"u", ""}}));
  Must(ddl->Create({"u", "c"}, "c", ItemTable(), 0));
  Define("u", "2", {"c"});
  End(*ddl);
  EXPECT_EQ(RowCounts(), (Counts{{"t/a", 1}, {"t/b", 1}, {"u/c", 0}}));
  EXPECT_EQ(Seen()->FindSqlTable("t")->id, id);
}

TEST_F(Ddl, AnOutcomeThatDoesNotFitTheCatalogLeavesTheOldTable) {
  // The detached partition would take the name of the table that remains.
  Must(Begin(DdlKind::kDetach, {{"t", "1"}}));
  maker_.Kill();
  Define("t", "2", {"a"});
  Recover();
  EXPECT_EQ(RowCounts(), old_table_);
}

TEST_F(Ddl, AnEntryThatCannotBeReplayedIsNotWritten) {
  const std::uint64_t last = Seen()->number;
  const auto add_again = [](const Catalog& catalog) -> Result<Operations> {
    return Operations{ReplaceSqlTables{.added = {*catalog.FindSqlTable("t")}}};
  };
  Database& database = maker_.database();
  EXPECT_TRUE(FailsWith(database.journal().Submit({add_again}, database.settings().NewDeadline()),
                        ErrorCode::kInternal));
  EXPECT_EQ(Seen()->number, last);
  maker_.Load(Numbered(2, 3), "t", "b");
  EXPECT_EQ(RowCounts(), (Counts{{"t/a", 1}, {"t/b", 2}}));
}

TEST_F(Ddl, ALockWhoseEntryWentUnansweredIsReleased) {
  maker_.faults.CutAtNextSwap(SwapFault::kReplyLost);
  EXPECT_TRUE(FailsWith(Begin(DdlKind::kAlter, {{"t", "1"}}), ErrorCode::kUnreachable));
  EXPECT_EQ(Seen()->ddl_locks.size(), 1U);
  maker_.faults.down = false;
  maker_.RunMaintenance();
  EXPECT_EQ(RowCounts(), old_table_);
}

}  // namespace
}  // namespace coldbase::db
