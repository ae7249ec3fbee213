#include "table/index_build.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace coldbase::table {
namespace {

// Makes the entries of one secondary index from those of the primary index. They are the entries
// that a RowEncoder makes from the server's records. The mapping must outlive it.
class EntryMaker {
 public:
  EntryMaker(const RowMapping& mapping, std::uint32_t index)
      : entry_(mapping.definition.indexes[index].schema.columns.size()) {
    const IndexMapping& primary = mapping.indexes.front();
    for (std::uint32_t field = 0; field < mapping.fields.size(); ++field) {
      const std::uint32_t column = mapping.indexes[index].column_of_field[field];
      if (column != kNoColumn) sources_.push_back({primary.column_of_field[field], column});
    }
    for (const IndexPart& part : mapping.indexes[index].parts) {
      if (!part.own_column) continue;
      const auto same = std::ranges::find_if(primary.parts, [&](const IndexPart& stored) {
        return stored.field == part.field && stored.prefix_bytes == part.prefix_bytes;
      });
      sources_.push_back(same != primary.parts.end() ? Source{same->column, part.column}
                                                     : Source{primary.column_of_field[part.field],
                                                              part.column, &part.codec.value()});
    }
  }

  void AddColumnsRead(std::set<std::uint32_t>& columns) const {
    for (const Source& source : sources_) columns.insert(source.from);
  }

  format::Row operator()(format::Row row) {
    for (Source& source : sources_) {
      const format::Value& value = row[source.from];
      entry_[source.to] =
          source.codec == nullptr ? value : source.codec->FromValue(value, source.scratch);
    }
    return entry_;
  }

 private:
  struct Source {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    const KeyPartCodec* codec = nullptr;  // Null if the value is copied.
    std::string scratch;
  };

  std::vector<Source> sources_;
  std::vector<format::Value> entry_;
};

db::IndexBuilder NewIndexBuilder(db::Database& database, const db::TableDefinition& before,
                                 const std::shared_ptr<const Layout>& altered) {
  std::vector<db::IndexBuilder::NewIndex> indexes;
  std::set<std::uint32_t> columns;
  for (const std::uint32_t index : IndexesToBuild(before, altered->definition())) {
    EntryMaker maker(altered->mapping(), index);
    maker.AddColumnsRead(columns);
    // ReadDuplicate needs the key's fields, even where a sort value is copied from the primary key.
    const RowMapping& mapping = altered->mapping();
    for (const KeyPart& part : mapping.spec->schema.keys[mapping.indexes[index].key_number].parts)
      columns.insert(mapping.indexes.front().column_of_field[part.field]);
    indexes.push_back({index, std::move(maker)});
  }
  return {database.runs(),
          {altered, &altered->definition()},
          std::move(indexes),
          {columns.begin(), columns.end()}};
}

}  // namespace

IndexBuild::IndexBuild(const TableLocation& table, const db::TableDefinition& before,
                       std::shared_ptr<const Layout> altered)
    : table_(table),
      altered_(std::move(altered)),
      builder_(NewIndexBuilder(*table.database, before, altered_)) {}

Result<std::uint64_t> IndexBuild::CatchUp(const Progress& progress) {
  CB_ASSIGN(const auto stored, table_.Resolve());
  return builder_.CatchUp(*stored, progress);
}

Result<std::uint32_t> IndexBuild::ReadDuplicate(Byte* record) const {
  const RowMapping& mapping = altered_->mapping();
  const auto& [index, row] = builder_.duplicate();
  const std::uint32_t key = mapping.indexes[index].key_number;
  for (const KeyPart& part : mapping.spec->schema.keys[key].parts) {
    const format::Value& value = row[mapping.indexes.front().column_of_field[part.field]];
    if (!mapping.fields[part.field].Write(value, record))
      return Fail(ErrorCode::kCorrupt, "a stored value does not fit its column");
  }
  return key;
}

}  // namespace coldbase::table
