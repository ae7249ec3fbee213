#include "tiering/cursor.h"

#include <charconv>

#include "base/bytes.h"
#include "tiering/servers/hash_name.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kCheckBytes = 4;

std::string Check(std::string_view query, std::string_view bytes) {
  std::string check;
  AppendFixed(check, HashName(std::string(query).append(bytes)), kCheckBytes);
  return check;
}

}  // namespace

std::string Cursor::Encode(std::string_view query) const {
  std::string bytes(1, newer ? 'p' : 'n');
  for (const sql::Value& value : position.values()) {
    AppendVarint(bytes, value ? value->size() + 1 : 0);
    bytes += value.value_or("");
  }
  return Hex(Check(query, bytes) + bytes);
}

Result<Cursor> Cursor::Decode(std::string_view text, std::string_view query, std::size_t values) {
  std::string bytes;
  for (std::size_t at = 0; at + 1 < text.size(); at += 2) {
    unsigned byte = 0;
    std::from_chars(&text[at], &text[at] + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  ByteReader reader(bytes);
  const std::string_view check = reader.Bytes(kCheckBytes);
  if (Hex(bytes) != text || check != Check(query, reader.rest())) reader.Reject();
  const bool newer = reader.Bytes(1) == "p";
  std::vector<sql::Value> position(values);
  for (sql::Value& value : position) {
    if (const std::uint64_t size = reader.Varint(); size > 0) value = reader.Bytes(size - 1);
  }
  if (reader.Finished()) return Cursor{newer, sql::Record(position)};
  return Fail(ErrorCode::kInvalidArgument,
              "the cursor is damaged, or from another table or key; start again without --cursor");
}

}  // namespace coldbase::tiering
