// Sqoop's command line, whose grammar is not that of the other commands.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "import/job.h"

namespace coldbase::cli {

struct ImportFlags {
  imports::Job job;
  bool help = false;
  bool json = false;
  bool ask_password = false;
  std::vector<std::string> notes;
};

// `arguments` start with `import`, or with an options file that does. This wipes passwords from
// `arguments`, and never quotes a password in an error.
Result<ImportFlags> ParseImportFlags(std::span<char*> arguments);
std::string ImportHelp();

}  // namespace coldbase::cli
