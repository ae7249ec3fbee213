// Results as JSON. docs/command.md describes the fields.
#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "tiering/finding.h"
#include "tiering/init.h"
#include "tiering/page.h"
#include "tiering/status.h"

namespace coldbase::cli {

std::string AsJson(const Console& console, bool executed);
std::string AsJson(const tiering::Page& page, const std::vector<std::string>& notes);
std::string AsJson(const std::vector<tiering::TableStatus>& tables);
std::string AsJson(const std::vector<tiering::Finding>& findings);
std::string AsJson(const std::vector<tiering::Suggestion>& suggestions);
std::string AsJson(const Error& error);

}  // namespace coldbase::cli
