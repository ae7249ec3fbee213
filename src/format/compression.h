#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace coldbase::format {

// Appends `bytes` in a self-describing form: compressed with zstd if that saves enough, and
// otherwise uncompressed.
void AppendCompressed(std::string& out, std::string_view bytes);

// Decodes exactly what one call to AppendCompressed appended.
Result<std::string> Decompress(std::string_view compressed);

// A chunk is compressed bytes with a length prefix, so that more data may follow it.
void AppendChunk(std::string& out, std::string_view bytes);
// Fails, before allocating, unless the chunk holds exactly `size` bytes.
Result<std::string> ReadChunk(ByteReader& reader, std::uint64_t size);

// Inserts a length prefix at `start` for the rest of `out`. The result is what AppendSized would
// have written.
void InsertSize(std::string& out, std::size_t start);

}  // namespace coldbase::format
