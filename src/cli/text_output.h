// Results as people and Prometheus read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tiering/doctor.h"
#include "tiering/page.h"
#include "tiering/status.h"

namespace coldbase::cli {

// With control characters as escapes, so that no name or value can start a line or steer a
// terminal.
std::string Printable(std::string_view text);
std::string ShowDuration(std::int64_t seconds);
std::string ShowBytes(double bytes);

using Cells = std::vector<std::string>;
// As columns, each cell printable.
std::string Aligned(std::vector<Cells> rows, std::string_view indent = "");

std::string AsText(const tiering::Page& page);
std::string AsText(const std::vector<tiering::TableStatus>& tables);
std::string AsText(const std::vector<tiering::Finding>& findings);
std::string AsMetrics(const std::vector<tiering::TableStatus>& tables);

}  // namespace coldbase::cli
