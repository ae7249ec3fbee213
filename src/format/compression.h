#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace coldbase::format {

// Appends `bytes` in a self-describing form: with zstd if that pays, else as they are.
void AppendCompressed(std::string& out, std::string_view bytes);

// The reverse, given exactly what one AppendCompressed appended.
Result<std::string> Decompress(std::string_view compressed);

// A chunk is compressed bytes that know where they end, so that more may follow them.
void AppendChunk(std::string& out, std::string_view bytes);
// Fails, before allocating, unless the chunk holds exactly `size` bytes.
Result<std::string> ReadChunk(ByteReader& reader, std::uint64_t size);

// Makes a sized field, as AppendSized would, of what `out` holds from `start` on.
void InsertSize(std::string& out, std::size_t start);

}  // namespace coldbase::format
