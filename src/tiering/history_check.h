#pragma once

#include <vector>

#include "tiering/finding.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// Checks that the site's cold server is keeping the hot one's history. Changes nothing.
std::vector<Finding> CheckHistory(Site& site);

}  // namespace coldbase::tiering
