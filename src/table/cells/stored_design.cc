#include "table/cells/stored_design.h"

#include "format/record.h"

namespace coldbase::table {

db::BaseTableDefinition EncodeDesign(const cells::Design& design) {
  return {.space = design.space,
          .name = design.name,
          .external = design.external,
          .rows_expire = design.lifetime_s != 0,
          .remappable = design.mapped(),
          .layout = format::EncodeRecord(design)};
}

Result<cells::Design> DecodeDesign(const db::BaseTableDefinition& base) {
  return format::DecodeRecord<cells::Design>(base.layout);
}

}  // namespace coldbase::table
