// The file that `coldbase store copy` writes to, when its target is not in HBase.
#pragma once

#include <filesystem>

#include "base/result.h"

namespace coldbase::admin {

// Fails if the file's directory does not exist. The usual cause is a backup volume that is not
// mounted, and creating the directory would then put the backup on the wrong disk.
Status CheckTargetDirectory(const std::filesystem::path& file);

// Removes a file that a failed copy created, because it would pass for the backup of an empty
// store. A file that has tables is kept. The caller must have closed the store. Returns whether the
// file was removed.
bool RemoveUnfinishedTarget(const std::filesystem::path& file);

}  // namespace coldbase::admin
