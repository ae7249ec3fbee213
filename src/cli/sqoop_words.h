// The words of a Sqoop command line, as flags with their values.
#pragma once

#include <map>
#include <span>
#include <string>

#include "base/result.h"
#include "import/hbase_site.h"

namespace coldbase::cli {

struct SqoopWords {
  // By long name. Those that can change nothing are left out.
  std::map<std::string, std::string> flags;
  imports::Properties settings;  // Of -D.
};

// Reads options files too. Refuses an unknown flag by its name.
Result<SqoopWords> ReadSqoopWords(std::span<char*> arguments);
// One flag to a line.
std::string ListSqoopFlags();

}  // namespace coldbase::cli
