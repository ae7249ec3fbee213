// How the columns and keys of a SQL table map onto the indexes of the database layer.
//
// The primary index has a column for each stored SQL column. A secondary index has the columns of
// its key and of the primary key. Where a key part does not sort as its value does, as with text
// under a collation, the index has a further column for the part's sort value.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/result.h"
#include "db/catalog/definition.h"
#include "table/codec/field_codec.h"
#include "table/codec/key_part_codec.h"
#include "table/schema/table_spec.h"
#include "table/stored_layout.h"

namespace coldbase::table {

inline constexpr std::uint32_t kNoColumn = UINT32_MAX;

// One part of an index's key.
struct IndexPart {
  std::optional<KeyPartCodec> codec;  // A hidden key has none, and neither has a mapped key.
  std::uint32_t field = kNoColumn;
  std::uint32_t column = 0;        // The column that holds the sort value.
  std::uint32_t prefix_bytes = 0;  // Zero for the whole field.
  bool own_column = false;         // The sort value is not simply the field's value.
};

struct IndexMapping {
  std::uint32_t key_number = kNoKey;  // In the logical schema. kNoKey if no key was declared.
  // The declared parts, and then those parts of the primary key that are not among them.
  std::vector<IndexPart> parts;
  std::vector<std::uint32_t> column_of_field;  // kNoColumn where the index lacks the field.
};

struct RowMapping {
  std::shared_ptr<const TableSpec> spec;
  db::TableDefinition definition;
  std::vector<FieldCodec> fields;
  std::vector<IndexMapping> indexes;          // In the order of `definition`.
  std::vector<std::uint32_t> index_of_key;    // By the key's number in the logical schema.
  std::vector<std::uint32_t> unused_columns;  // As in StoredLayout.
};

// Builds a RowMapping. Call the steps in the order in which they are declared.
class RowMappingBuilder {
 public:
  enum class Values : std::uint8_t {
    kTyped,  // A column holds what the field's codec reads.
    // Other programs read the rows, so every column holds nullable bytes, and the sort values of
    // ASCII text look like that text.
    kReadable,
  };

  // `positions` gives each field its column in the primary index. It is empty for a new table.
  RowMappingBuilder(std::shared_ptr<const TableSpec> spec, std::vector<std::uint32_t> positions,
                    Values values);

  // `stored` is a primary index that has those columns.
  Status KeepUnusedColumns(const std::vector<std::uint32_t>& unused, const format::Schema& stored);
  Status StartPrimaryIndex();
  // Orders the rows by the PRIMARY KEY, or by a hidden row id if there is none.
  Status AddPrimaryKey();
  // In place of AddPrimaryKey, for a key that is made of columns which the caller fills in.
  void AddPrimaryKeyColumn(std::uint32_t column, bool descending);
  // Adds a column to the index that is being built, and returns its number.
  std::uint32_t AddColumn(const format::Column& column);
  // Adds the secondary indexes, in the order that `stored` has them unless that is null.
  Result<RowMapping> Finish(const db::TableDefinition* stored);

  std::uint32_t position(std::size_t field) const { return stored_.positions[field]; }
  IndexMapping& index() { return mapping_.indexes.back(); }
  db::IndexDefinition& index_definition() { return mapping_.definition.indexes.back(); }

 private:
  void StartIndex(std::uint32_t key);
  Status AddIndexesAsStored(std::vector<std::uint32_t> keys, const db::TableDefinition& stored);
  Status AddSecondaryIndex(std::uint32_t key);
  Status AddDeclaredParts(const Key& key);
  std::uint32_t AddPart(IndexPart part, bool descending);
  std::uint32_t ColumnOf(std::uint32_t field);
  format::Column ValueColumn(std::size_t field) const;

  RowMapping mapping_;
  const TableSpec& spec_;
  const bool readable_;
  StoredLayout stored_;
  std::map<std::uint32_t, format::Column> unused_;
  // Columns that an instant ALTER added lie behind the primary key's sort values. These are the
  // positions of those sort values, the last first.
  std::vector<std::uint32_t> gaps_;
};

// The error for a table whose rows were stored under another definition.
Failure DefinitionMismatch();

// Gives the mapping the stored definition, which also knows the table's history: the ids of its
// indexes, and the values of added columns in older rows. Fails unless the two agree otherwise.
Status AdoptStoredDefinition(RowMapping& mapping, const db::TableDefinition& stored);

}  // namespace coldbase::table
