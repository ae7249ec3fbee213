#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "cells/design.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// What a CELLS table's layout is built from.
struct CellPlan {
  // What the table's options ask for, without the splits and the name that only creating it
  // settles. Nullopt for LAYOUT=PACKED.
  static Result<std::optional<CellPlan>> Of(const TABLE& table);

  // Takes those two from the table's earlier design, unless the options for them have changed.
  void Inherit(const cells::Design& earlier);

  cells::Design design;            // Without slots.
  std::vector<cells::Slot> slots;  // By field.
};

}  // namespace coldbase::mariadb
