// The design of a CELLS table, in the form in which the catalog keeps it.
#pragma once

#include "base/result.h"
#include "cells/design.h"
#include "db/catalog/definition.h"

namespace coldbase::table {

db::BaseTableDefinition EncodeDesign(const cells::Design& design);
Result<cells::Design> DecodeDesign(const db::BaseTableDefinition& base);

}  // namespace coldbase::table
