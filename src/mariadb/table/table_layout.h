// How an SQL table's columns and keys map onto the indexes of the database layer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "db/catalog/definition.h"
#include "mariadb/cells/cell_codec.h"
#include "mariadb/cells/cell_plan.h"
#include "mariadb/cells/mapped_key.h"
#include "mariadb/codec/field_codec.h"
#include "mariadb/codec/key_part_codec.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

inline constexpr std::uint32_t kNoColumn = UINT32_MAX;

// One part of an index's key. The hidden key has no codec, nor has a mapped one.
struct PartLayout {
  std::optional<KeyPartCodec> codec;
  std::uint32_t field = kNoColumn;
  std::uint32_t column = 0;        // Where the sort value is.
  std::uint32_t image_bytes = 0;   // In the server's key buffers.
  std::uint32_t prefix_bytes = 0;  // Zero for the whole field.
  bool own_column = false;         // The sort value is not simply the field's.
};

struct IndexLayout {
  std::uint32_t key_number = MAX_KEY;  // The server's; MAX_KEY for the hidden key.
  // The declared parts, and then those of the primary key that are not among them.
  std::vector<PartLayout> parts;
  std::vector<std::uint32_t> column_of_field;  // kNoColumn where the index lacks the field.
};

// Holds no pointer into a TABLE, so that all of a table's handlers can share it.
struct TableLayout {
  // For a new table. kUnsupported names what cannot be stored.
  static Result<TableLayout> For(const TABLE& table);
  // With each stored field in the given column of the primary index.
  static Result<TableLayout> Placed(const TABLE& table, std::vector<std::uint32_t> places,
                                    std::optional<CellPlan> plan);
  // kCorrupt unless that definition was made for this table.
  static Result<TableLayout> Stored(const TABLE& table, const db::TableDefinition& stored);

  // As Stored, and a CELLS table's options must be those too.
  static bool Fits(const TABLE& table, const db::TableDefinition& stored);

  const cells::Design* design() const { return definition.cells ? &*definition.cells : nullptr; }
  bool mapped() const { return definition.cells && definition.cells->mapped(); }
  // Whether the PRIMARY KEY finds rows in another order than its own.
  bool unordered() const { return mapped_key && !mapped_key->ordered(); }
  bool IsInMappedKey(std::uint32_t field) const {
    const std::uint32_t column = indexes.front().column_of_field[field];
    return mapped() && column != kNoColumn && design()->IsInKey(design()->slots[column].role);
  }
  bool has_hidden_key() const { return indexes.front().key_number == MAX_KEY && !mapped(); }

  db::TableDefinition definition;
  std::vector<FieldCodec> fields;
  std::vector<CellCodec> cells;             // By field, for a CELLS table.
  std::optional<MappedKey> mapped_key;      // If a mapped table declares one.
  std::vector<IndexLayout> indexes;         // As in `definition`.
  std::vector<std::uint32_t> index_of_key;  // By the server's key number.
};

}  // namespace coldbase::mariadb
