#pragma once

#include "tiering/plan/policy.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// Does for one [[table]] whatever is due. `coldbase archive` is this with only a condition.
Status Rotate(Site& site, const TablePolicy& policy);

}  // namespace coldbase::tiering
