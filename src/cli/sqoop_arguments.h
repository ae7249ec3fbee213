// The words of a Sqoop command line, as flags with their values.
#pragma once

#include <map>
#include <span>
#include <string>

#include "base/result.h"
#include "import/hbase_site.h"

namespace coldbase::cli {

struct SqoopArguments {
  // The values by long flag name. Ignored flags are left out.
  std::map<std::string, std::string> flags;
  imports::Properties settings;  // The properties given with -D.
};

// Also expands options files. An unknown flag is an error that names the flag.
Result<SqoopArguments> ReadSqoopArguments(std::span<char*> arguments);
// Returns the help text, with one flag on each line.
std::string ListSqoopFlags();

}  // namespace coldbase::cli
