#include "table/open_layout.h"

#include "format/record.h"
#include "table/cells/cells_layout.h"
#include "table/packed/packed_layout.h"

namespace coldbase::table {

Result<std::shared_ptr<const Layout>> NewLayout(std::shared_ptr<const TableSpec> spec) {
  const auto make = spec->layout == LayoutKind::kCells ? NewCellsLayout : NewPackedLayout;
  return make(std::move(spec));
}

Result<std::shared_ptr<const Layout>> OpenLayout(std::shared_ptr<const TableSpec> spec,
                                                 const db::TableDefinition& stored) {
  auto layout = format::DecodeRecord<StoredLayout>(stored.layout);
  if (!layout || layout->positions.size() != spec->fields.size()) return DefinitionMismatch();
  // A partition may have options of its own, which the server does not pass when it opens the
  // partition. So the stored definition decides the layout, and not the spec.
  if (!stored.base) return OpenPackedLayout(std::move(spec), *layout, stored);
  return OpenCellsLayout(std::move(spec), std::move(layout->positions), stored);
}

bool DefinitionFits(std::shared_ptr<const TableSpec> spec, const db::TableDefinition& stored) {
  const auto layout = OpenLayout(std::move(spec), stored);
  return layout && (*layout)->MatchesOptions();
}

}  // namespace coldbase::table
