#include "tiering/servers/hash_name.h"

#include <xxhash.h>

namespace coldbase::tiering {

std::uint64_t HashName(std::string_view name) { return XXH3_64bits(name.data(), name.size()); }

}  // namespace coldbase::tiering
