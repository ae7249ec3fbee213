// Results as people and Prometheus read them.
#pragma once

#include <string>
#include <vector>

#include "tiering/finding.h"
#include "tiering/page.h"
#include "tiering/status.h"

namespace coldbase::cli {

std::string AsText(const tiering::Page& page);
std::string AsText(const std::vector<tiering::TableStatus>& tables);
std::string AsText(const std::vector<tiering::Finding>& findings);
std::string AsMetrics(const std::vector<tiering::TableStatus>& tables);

}  // namespace coldbase::cli
