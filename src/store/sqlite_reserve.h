// A file beside the embedded store that only holds disk space. Dropping a table and deleting its
// blocks are writes too, so on a full disk the store takes the space for them from this file.
#pragma once

#include <filesystem>

#include "base/result.h"

namespace coldbase::store {

// Creates the reserve, or brings it back to its full size. kRefused if the disk lacks the space.
Status FillReserve(const std::filesystem::path& store_file);
// Like FillReserve, but ignores errors, and does nothing for a store that has no reserve, such as a
// backup.
void RefillReserve(const std::filesystem::path& store_file);
// Frees a part of the reserve. Returns false if nothing is left.
bool ShrinkReserve(const std::filesystem::path& store_file);

}  // namespace coldbase::store
