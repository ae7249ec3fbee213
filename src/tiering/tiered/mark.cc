#include "tiering/tiered/mark.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tiering/archived_table/names.h"
#include "tiering/archived_table/plaintext.h"

namespace coldbase::tiering {
namespace {

Failure CannotBeTiered(std::string_view reason) {
  return Fail(ErrorCode::kUnsupported, fmt::format("the table cannot be tiered: {}", reason));
}

Status CheckServerCanTier(Servers& servers) {
  CB_ASSIGN(const bool supported, SupportsTiers(servers.hot()));
  if (!supported) return CannotBeTiered("its server must load this release's ha_hbase");
  if (servers.two_servers()) return CannotBeTiered("the cold server is another server");
  CB_ASSIGN(const bool history, servers.hot().Number("SELECT @@hbase_history"));
  if (history) return CannotBeTiered("the server is a history replica");
  CB_ASSIGN(Servers* const local, servers.Local());
  return local->CheckSoleWriter();
}

Status CheckKeysCanBeTiered(sql::Connection& server, const sql::Table& table) {
  if (table.indexes.empty() || table.indexes.front().name != "PRIMARY")
    return CannotBeTiered("it has no primary key; add one");
  CB_ASSIGN(const std::string definition, sql::DefinitionOf(server, table.name));
  // Looking for foreign keys opens every table of the server, and a partitioned table has none.
  std::vector<sql::ForeignKey> foreign;
  if (!Contains(definition, "\n PARTITION BY ")) {
    CB_ASSIGN(foreign, sql::ForeignKeysOf(server, table.name));
  }
  if (!foreign.empty()) {
    return CannotBeTiered(fmt::format(
        "the foreign key {} leads from {} to {}, and InnoDB would not check it against cold rows; "
        "drop it, or use a cold table",
        sql::QuoteName(foreign.front().name), foreign.front().child.Shown(),
        foreign.front().parent.Shown()));
  }
  CB_ASSIGN(const auto unordered,
            server.Query(fmt::format(
                "SELECT index_name, index_type FROM information_schema.statistics WHERE "
                "table_schema = {} AND table_name = {} AND index_type <> 'BTREE'",
                sql::QuoteText(table.name.database), sql::QuoteText(table.name.table))));
  if (!unordered.empty()) {
    return CannotBeTiered(fmt::format("{} is a {} index; drop it, or use a cold table",
                                      sql::QuoteName(unordered.front().Text(0)),
                                      unordered.front().Text(1)));
  }
  for (const sql::Index& index : table.indexes) {
    for (const sql::KeyPart& part : index.parts) {
      const sql::Column* column = table.Find(part.column);
      if (column == nullptr || column->generated != sql::Generated::kVirtual) continue;
      return CannotBeTiered(fmt::format("the index {} has the virtual column {}; make that STORED",
                                        sql::QuoteName(index.name), sql::QuoteName(part.column)));
    }
  }

  if (Contains(definition, "` WITHOUT OVERLAPS)"))
    return CannotBeTiered("it has a key WITHOUT OVERLAPS; use a cold table");
  return {};
}

Status AlterMark(TieredTable& table, const std::string& change) {
  Servers& local = table.local();
  return RunDdl(local, local.hot(), table.name(),
                fmt::format("ALTER TABLE {} {}", table.name().Quoted(), change));
}

Status DropMark(TieredTable& table) {
  return AlterMark(table, fmt::format("DROP CONSTRAINT {}", kTierMark));
}

}  // namespace

Status CheckCanBeTiered(Servers& servers, const sql::Table& table) {
  CB_TRY(CheckServerCanTier(servers));
  if (table.engine != "InnoDB")
    return CannotBeTiered(fmt::format("it is in {}; convert it to InnoDB", table.engine));
  CB_TRY(CheckKeysCanBeTiered(servers.hot(), table));
  return CheckPlaintextAllowed(servers, table.name);
}

Result<bool> HasArchive(sql::Connection& server, const sql::TableName& table) {
  const ArchiveNames names(table);
  CB_ASSIGN(const bool has_watermark, sql::Exists(server, names.watermark));
  if (has_watermark) return true;
  // A table of the application may have the cold table's name.
  return server.HasRows(fmt::format(
      "SELECT 1 FROM information_schema.columns WHERE table_schema = {} AND table_name = {} AND "
      "column_name = '{}'",
      sql::QuoteText(names.cold.database), sql::QuoteText(names.cold.table), kBatch));
}

Status CheckHasNoArchive(sql::Connection& server, const sql::TableName& table) {
  CB_ASSIGN(const bool has_archive, HasArchive(server, table));
  if (!has_archive) return {};
  return Refuse(fmt::format(
      "the table still has the cold table {}; convert it with `coldbase tier {} --execute`",
      ArchiveNames(table).cold.Shown(), table.Shown()));
}

Status MarkAsTiered(TieredTable& table) {
  if (table.tiered()) return {};
  CB_TRY(CheckCanBeTiered(table.servers(), table.definition()));
  const std::string name = table.name().Shown();
  return table.local().RunStep({"tier", name, "tier " + name}, [&]() -> Status {
    CB_ASSIGN(const bool copied_mark, HasTierMark(table.local().hot(), table.name()));
    if (copied_mark) CB_TRY(DropMark(table));
    CB_TRY(AlterMark(table, fmt::format("ADD CONSTRAINT {} CHECK (coldbase_tiered())", kTierMark)));
    CB_TRY(table.Refresh());
    return table.records().Start(table.status().id);
  });
}

Status RemoveTierMark(TieredTable& table) {
  const std::string name = table.name().Shown();
  return table.local().RunStep({"untier", name, "make " + name + " a plain InnoDB table"},
                               [&]() -> Status {
                                 CB_TRY(DropMark(table));
                                 CB_TRY(table.records().ClearFigures());
                                 return table.Refresh();
                               });
}

}  // namespace coldbase::tiering
