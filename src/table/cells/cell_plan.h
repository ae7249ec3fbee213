#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/result.h"
#include "cells/design.h"
#include "table/cells/cell_codec.h"
#include "table/cells/mapped_key.h"
#include "table/layout/row_mapping.h"

namespace coldbase::table {

// Which cell each column of a CELLS table is to be, before the indexes have been laid out.
struct CellPlan {
  // What the table's options ask for. The HBase table's default name and its splits are left open,
  // because they are chosen only when the table is created.
  static Result<CellPlan> FromOptions(const TableSpec& spec);
  // `positions` gives each field's column in the primary index.
  static CellPlan FromDesign(const cells::Design& stored, std::span<const std::uint32_t> positions);

  // Takes the name and the splits from the table's earlier design, unless their options changed.
  void Inherit(const cells::Design& earlier);

  cells::Design design;            // Without slots.
  std::vector<cells::Slot> slots;  // By field.
};

// What a CELLS table has beside its RowMapping.
struct CellSchema {
  cells::Design design;
  std::vector<CellCodec> codecs;        // By field.
  std::optional<MappedKey> mapped_key;  // If the table has a MAPPING and declares a PRIMARY KEY.
  std::vector<bool> in_mapped_key;      // By field: whether it is a part of a mapped row's key.
};

// Lays out the indexes. `positions` and `stored` are as for RowMappingBuilder. Fills in `cells`.
Result<RowMapping> BuildCellMapping(std::shared_ptr<const TableSpec> shared_spec,
                                    std::vector<std::uint32_t> positions, CellPlan plan,
                                    CellSchema& cells, const db::TableDefinition* stored = nullptr);

}  // namespace coldbase::table
