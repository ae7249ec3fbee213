// A PACKED table from end to end, on a store in memory.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "db/catalog/image.h"
#include "db/memory_store.h"
#include "support/result_matchers.h"
#include "table/instant_alter.h"
#include "table/open_layout.h"
#include "table/row_text.h"
#include "table/table_check.h"
#include "table/table_handle.h"
#include "table/test_adapter.h"

namespace coldbase::table {
namespace {

using testing::ElementsAre;

class PackedTable : public testing::Test {
 protected:
  PackedTable() {
    settings_.background = false;
    database_ = Must(db::Database::Open(std::make_unique<db::MemoryStore>(), settings_, {}));
    transaction_.emplace(*database_);
  }

  void Create(const TableSpec& spec, bool with_logical_schema = true) {
    db::TableDefinition definition =
        Must(NewLayout(std::make_shared<TableSpec>(spec)))->definition();
    if (!with_logical_schema) definition.logical_schema.clear();
    Must(database_->ddl().CreateBareTable("t", definition, 0, false));
    id_ = Must(database_->OpenTable("t"))->id;
    Open(spec);
  }

  std::shared_ptr<const db::Table> Stored() const {
    return *database_->Current()->tables.Find(id_);
  }

  void Open(const TableSpec& spec) {
    spec_ = std::make_shared<TableSpec>(spec);
    record_ = Person(spec, 0, "");
    table_ =
        std::make_unique<TableHandle>(TableLocation{database_.get(), {id_, Stored()->defined_at}},
                                      Must(OpenLayout(spec_, *Stored()->definition)), host_);
  }

  Status Insert(std::int32_t id, const char* name) {
    return table_->Insert(*transaction_, Person(*spec_, id, name).data(), 0, false);
  }

  // Reads on from the first row, and leaves the reader past the last.
  std::vector<std::string> Walk(std::uint32_t index) {
    table_->OpenReaders(*transaction_, {.view = db::View::kNewest}, index);
    std::vector<std::string> rows;
    while (Must(table_->reader().Next(record_.data()))) rows.push_back(ShowPerson(*spec_, record_));
    return rows;
  }

  // Finds a row by its name, locked as for a change.
  bool FindName(std::string_view name) {
    std::vector<Byte> image(1 + kKeyLengthBytes + kNameBytes);
    image[1] = name.size();
    std::ranges::copy(name, &image[1 + kKeyLengthBytes]);
    table_->OpenReaders(*transaction_, {db::View::kNewest, db::LockMode::kExclusive, true}, 1);
    const bool found = Must(table_->Seek(Start::kFirstOf, {image.data(), 1}, record_.data()));
    table_->NoteRowRead(table_->reader());
    return found;
  }

  Status Check() {
    return CheckTable(
        *table_, *transaction_,
        {db::View::kNewest, record_.data(), [] {}, [](std::uint64_t) { return Status(); }});
  }

  std::vector<std::string> RowsAsText() {
    std::vector<std::string> rows;
    Must(ReadRowsAsText(*database_, *Stored(), [&](TextRow row) {
      rows.push_back(Join(row, " ", [](const auto& text) { return text.value_or("NULL"); }));
      return true;
    }));
    return rows;
  }

  // The altered table starts with the two columns of People, and new columns default to zero.
  std::optional<db::TableDefinition> Plan(const TableSpec& altered) {
    AlterRequest request{.altered = std::make_shared<TableSpec>(altered),
                         .old_fields = {kId, kName},
                         .may_keep_rows = true,
                         .may_build_indexes = true,
                         .record_with_default = [&](std::uint32_t /*field*/) {
                           return BytesOf(altered.default_record);
                         }};
    request.old_fields.resize(altered.fields.size(), kNoColumn);
    return Must(PlanInstantAlter(table_->location(), table_->layout(), request));
  }

  db::Settings settings_;
  std::unique_ptr<db::Database> database_;
  std::optional<db::Transaction> transaction_;
  db::TableId id_ = 0;
  TestHost host_;
  std::shared_ptr<const TableSpec> spec_;
  std::unique_ptr<TableHandle> table_;
  std::vector<Byte> record_;
};

TEST_F(PackedTable, EachIndexHasItsOwnOrder) {
  Create(People());
  Must(Insert(2, "ann"));
  Must(Insert(-1, "Bob"));
  Must(Insert(3, nullptr));
  EXPECT_THAT(Walk(0), ElementsAre("-1 Bob", "2 ann", "3 NULL"));
  EXPECT_THAT(Walk(1), ElementsAre("3 NULL", "2 ann", "-1 Bob"));
  Must(Check());
}

TEST_F(PackedTable, AUniqueKeyFollowsTheCollationAndAllowsNulls) {
  Create(People());
  Must(Insert(1, "Ann"));
  Must(Insert(2, nullptr));
  Must(Insert(3, nullptr));
  ASSERT_TRUE(FailsWith(Insert(4, "ANN"), ErrorCode::kDuplicateKey));
  EXPECT_EQ(table_->DuplicateKey(*transaction_), 1);
  Must(table_->ReadDuplicate(*transaction_, record_.data()));
  EXPECT_EQ(ShowPerson(*spec_, record_), "1 Ann");
}

TEST_F(PackedTable, UpdatesAndDeletesReachEveryIndex) {
  Create(People());
  Must(Insert(1, "Ann"));
  Must(Insert(2, "Bob"));
  Must(transaction_->Commit());

  ASSERT_TRUE(FindName("ANN"));
  EXPECT_FALSE(
      Must(table_->Update(*transaction_, record_.data(), Person(*spec_, 1, "Ann").data(), 0)));
  EXPECT_TRUE(
      Must(table_->Update(*transaction_, record_.data(), Person(*spec_, 5, "Cy").data(), 0)));
  ASSERT_TRUE(FindName("bob"));
  Must(table_->Delete(*transaction_, record_.data()));
  Must(transaction_->Commit());

  EXPECT_FALSE(FindName("Ann"));
  EXPECT_THAT(Walk(0), ElementsAre("5 Cy"));
  EXPECT_THAT(Walk(1), ElementsAre("5 Cy"));
  Must(Check());
}

TEST_F(PackedTable, APositionTellsEqualRowsApartWithoutAKey) {
  Create(People(false));
  Must(Insert(1, "Ann"));
  Must(Insert(1, "Ann"));
  table_->OpenReaders(*transaction_, {.view = db::View::kNewest}, 0);
  std::vector<std::vector<Byte>> positions;
  while (Must(table_->reader().Next(record_.data()))) {
    table_->NoteRowRead(table_->reader());
    Must(table_->WritePositionWithoutPrimaryKey(
        record_.data(), positions.emplace_back(table_->PositionBytesWithoutPrimaryKey())));
  }
  ASSERT_EQ(positions.size(), 2);
  EXPECT_LT(table_->ComparePositions(positions[0].data(), positions[1].data()), 0);

  ASSERT_TRUE(Must(table_->ReadAtPosition(positions[0].data(), record_.data())));
  table_->NoteRowRead(table_->position_reader());
  Must(table_->Update(*transaction_, record_.data(), Person(*spec_, 1, "Bob").data(), 0));
  EXPECT_THAT(Walk(0), ElementsAre("1 Bob", "1 Ann"));
}

TEST_F(PackedTable, ADefinitionOpensOnlyForItsOwnTypesAndKeys) {
  Create(People());
  TableSpec renamed = People();
  renamed.schema.columns[kName].name = "surname";
  TableSpec unsigned_id = People();
  unsigned_id.schema.columns[kId].is_signed = false;
  TableSpec descending = People();
  descending.schema.keys[1].parts[0].descending = true;
  const auto fits = [&](const TableSpec& spec) {
    return DefinitionFits(std::make_shared<TableSpec>(spec), *Stored()->definition);
  };
  EXPECT_TRUE(fits(renamed));
  EXPECT_FALSE(fits(unsigned_id));
  EXPECT_FALSE(fits(descending));
  EXPECT_FALSE(fits(People(false)));
}

TEST_F(PackedTable, AddingAColumnOrDroppingAnIndexIsInstantAndANewIndexIsBuilt) {
  Create(People());
  TableSpec wider = People();
  AddColumn(wider, IntColumn("age"));
  const auto planned = Plan(wider).value_or(db::TableDefinition());
  ASSERT_EQ(planned.indexes.size(), 2);
  EXPECT_EQ(planned.indexes[0].schema.columns.back().absent_integer, 0x80000000) << "a signed zero";

  TableSpec fewer_keys = People();
  fewer_keys.schema.keys.pop_back();
  EXPECT_TRUE(Plan(fewer_keys));
  wider.schema.keys.push_back({.name = "age", .parts = {{2, 4}}});
  EXPECT_THAT(IndexesToBuild(*Stored()->definition, Plan(wider).value_or(planned)), ElementsAre(2));
}

// The table has the rows "1 Ann" and "2 Bob", and a unique index on their names has been built.
class NewIndex : public PackedTable {
 protected:
  NewIndex() {
    TableSpec spec = People();
    spec.schema.keys.pop_back();
    Create(spec);
    Must(Insert(1, "Ann"));
    Must(Insert(2, "Bob"));
    Must(transaction_->Commit());
    Compact();
    planned_ = Plan(People()).value_or(db::TableDefinition());
    build_ = std::make_unique<IndexBuild>(
        table_->location(), *Stored()->definition,
        Must(OpenLayout(std::make_shared<TableSpec>(People()), planned_)));
    Must(build_->CatchUp([](std::uint64_t /*rows*/) { return Status(); }));
  }

  void Compact() { Must(database_->compactor().CompactAll(table_->location().ref, nullptr)); }
  Status Propose() {
    return CommitInstantAlter(table_->location(), table_->layout(), planned_, "v2", {},
                              build_.get());
  }

  db::TableDefinition planned_;
  std::unique_ptr<IndexBuild> build_;
};

TEST_F(NewIndex, FollowsADeleteOfWhichCompactionHasLeftNoTrace) {
  Must(table_->Delete(*transaction_, Person(*spec_, 1, "Ann").data()));
  Must(Insert(3, "ann"));
  Must(transaction_->Commit());
  Compact();
  Must(Insert(4, "Abe"));
  Must(transaction_->Commit());
  Must(Propose());
  build_.reset();
  Must(database_->garbage_collector().Reclaim());
  Must(database_->AdoptDefinition(*Stored()));
  Open(People());
  EXPECT_THAT(Walk(1), ElementsAre("4 Abe", "3 ann", "2 Bob"));
  Must(Check());
}

TEST_F(NewIndex, IsRefusedIfItLacksACommit) {
  Must(Insert(3, "Cy"));
  Must(transaction_->Commit());
  EXPECT_TRUE(FailsWith(
      database_->ProposeDefinition(table_->location().ref, planned_, "v2", build_->built()),
      ErrorCode::kConflict));
}

TEST_F(NewIndex, SurvivesACheckpointAndIsWithdrawnByALaterCommit) {
  Must(Propose());
  const db::RunId run = build_->built().indexes.front().runs.front().id;
  const db::Catalog loaded = Must(db::FromImage(db::ToImage(*database_->Current())));
  EXPECT_EQ(loaded.Find(id_)->proposed_indexes.at(0).runs.at(0).id, run);
  Must(Insert(3, "Cy"));
  Must(transaction_->Commit());
  EXPECT_EQ(Stored()->proposed, nullptr);
  EXPECT_FALSE(database_->Current()->IsReserved(run));
}

TEST_F(PackedTable, RenamingAColumnChangesOnlyTheLogicalSchema) {
  Create(People());
  TableSpec renamed = People();
  renamed.schema.columns[kName].name = "surname";
  const auto planned = Plan(renamed).value_or(db::TableDefinition());
  Must(CommitInstantAlter(table_->location(), table_->layout(), planned, "v2", {}));
  EXPECT_EQ(Must(LogicalSchemaOf(*Stored()->definition)).columns[kName].name, "surname");
  EXPECT_TRUE(table_->location().Resolve());
}

TEST_F(PackedTable, AnOldTableCanBeReadWithoutAServerOnceOneHasOpenedIt) {
  Create(People(), false);
  Must(Insert(-7, "Ann"));
  Must(Insert(8, nullptr));
  Must(Insert(9, "\xE9"));
  Must(transaction_->Commit());
  EXPECT_TRUE(FailsWith(LogicalSchemaOf(*Stored()->definition), ErrorCode::kMissing));

  QueueLogicalSchema(*database_, *Stored(), spec_->schema);
  Must(database_->RunMaintenance());
  EXPECT_THAT(RowsAsText(), ElementsAre("-7 Ann", "8 NULL", "9 0xe9"));
}

}  // namespace
}  // namespace coldbase::table
