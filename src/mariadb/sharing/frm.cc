#include "mariadb/sharing/frm.h"

#include <algorithm>
#include <filesystem>

#include "base/durable_file.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

// Offsets in the header of a .frm file. Its numbers are little-endian.
constexpr std::size_t kTagsBytesAt = 4;
constexpr std::size_t kKeysAt = 6;
constexpr std::size_t kFileBytesAt = 10;
constexpr std::size_t kKeysBytesAt = 14;
constexpr std::size_t kRecordBytesAt = 16;
constexpr std::size_t kLongKeysBytesAt = 47;
constexpr std::size_t kExtraBytesAt = 55;
constexpr std::size_t kHeaderBytes = 64;

constexpr std::uint64_t kVersionTag = 0;
constexpr std::uint64_t kPartitionEngineTag = 1;

// Past the end it reads nothing, and says so in the end.
struct FileReader {
  std::string_view Take(std::size_t count) {
    ok = ok && at <= bytes.size() && count <= bytes.size() - at;
    return ok ? bytes.substr(std::exchange(at, at + count), count) : "";
  }
  std::uint64_t Number(std::size_t width) {
    const std::string_view digits = Take(width);
    std::uint64_t number = 0;
    for (std::size_t i = 0; i < digits.size(); ++i)
      number |= std::uint64_t{static_cast<unsigned char>(digits[i])} << (8 * i);
    return number;
  }
  std::uint64_t NumberAt(std::size_t offset, std::size_t width) {
    at = offset;
    return Number(width);
  }

  std::string_view bytes;
  std::size_t at = 0;
  bool ok = true;
};

struct Frm {
  std::string_view version;
  std::string_view engine;
  std::string_view partition_engine;
  std::string_view connection;
  std::size_t connection_at = 0;  // Of its length.
  std::size_t tags_end = 0;       // Where the offset of the columns' section is.
};

std::optional<Frm> ParseFrm(std::string_view bytes) {
  if (!bytes.starts_with("\xFE\x01")) return std::nullopt;
  FileReader in{bytes};
  Frm frm;
  frm.tags_end = kHeaderBytes + in.NumberAt(kTagsBytesAt, 2);
  for (in.at = kHeaderBytes; in.ok && in.at < frm.tags_end;) {
    const std::uint64_t tag = in.Number(1);
    const std::uint64_t short_length = in.Number(1);
    const std::string_view value = in.Take(short_length != 0 ? short_length : in.Number(2));
    if (tag == kVersionTag) frm.version = value;
    if (tag == kPartitionEngineTag) frm.partition_engine = value;
  }
  std::uint64_t keys_bytes = in.NumberAt(kKeysBytesAt, 2);
  if (keys_bytes == 0xFFFF) keys_bytes = in.NumberAt(kLongKeysBytesAt, 4);
  frm.connection_at = in.NumberAt(kKeysAt, 2) + keys_bytes;
  frm.connection_at += in.NumberAt(kRecordBytesAt, 2);
  frm.connection = in.Take(in.NumberAt(frm.connection_at, 2));
  frm.engine = in.Take(in.Number(2));
  return in.ok ? std::optional(frm) : std::nullopt;
}

// A .par file has a word each of length, checksum and count, a byte for each partition padded to a
// word, and then the length of the names and the names.
Result<std::vector<std::string>> PartsIn(std::string_view par) {
  FileReader in{par};
  const std::uint64_t count = in.NumberAt(8, 4);
  in.Take((count + 3) / 4 * 4);
  std::string_view names = in.Take(in.Number(4));
  std::vector<std::string> parts;
  while (parts.size() < count && !names.empty()) {
    const std::string_view name = names.substr(0, names.find('\0'));
    parts.push_back(std::string(db::kPartitionMark) + std::string(name));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
  if (!in.ok || count == 0 || parts.size() != count) {
    return Fail(ErrorCode::kCorrupt, "its .par file is missing or damaged; restore it");
  }
  return parts;
}

void AddToNumber(std::string& bytes, std::size_t offset, std::size_t width, std::uint64_t more) {
  std::uint64_t number = FileReader{bytes}.NumberAt(offset, width) + more;
  for (std::size_t i = 0; i < width; ++i, number >>= 8)
    bytes.at(offset + i) = static_cast<char>(number);
}

}  // namespace

Result<std::optional<db::Description>> DescribeFromFiles(const std::string& name) {
  CB_ASSIGN(const auto bytes, ReadWholeFile(PathOf(name) + ".frm"));
  if (!bytes) return std::nullopt;
  const std::optional<Frm> frm = ParseFrm(*bytes);
  if (!frm) return std::nullopt;
  const bool partitioned = frm->engine == "partition";
  if ((partitioned ? frm->partition_engine : frm->engine) != "HBASE") return std::nullopt;
  db::Description description{.version = std::string(frm->version),
                              .frm = *bytes,
                              .parts = {""},
                              .link = std::string(frm->connection)};
  if (!partitioned) return description;
  CB_ASSIGN(const auto par, ReadWholeFile(PathOf(name) + ".par"));
  description.par = par.value_or("");
  auto parts = PartsIn(description.par);
  if (!parts) return Within(name, parts.error());
  description.parts = std::move(*parts);
  return description;
}

// The .frm file comes last. A crash that left it alone would leave a table that cannot be opened,
// and is never discovered again.
Status WriteDefinitionFiles(const std::string& path, const db::Description& description) {
  if (!description.par.empty()) CB_TRY(ReplacePlainFile(path + ".par", description.par));
  return ReplacePlainFile(path + ".frm", description.frm);
}

void RemoveDefinitionFiles(const std::string& path) {
  std::filesystem::remove(path + ".frm");
  std::filesystem::remove(path + ".par");
}

void RemoveStrayDefinitionFiles(const std::string& database) {
  for (const auto& entry : std::filesystem::directory_iterator(database)) {
    std::filesystem::path file = entry.path();
    const bool draft = file.string().ends_with(".frm.new") || file.string().ends_with(".par.new");
    if (draft ||
        (file.extension() == ".par" && !std::filesystem::exists(file.replace_extension(".frm")))) {
      std::filesystem::remove(entry.path());
    }
  }
}

Result<std::string> WithConnection(std::string_view frm, std::string_view connection) {
  const std::optional<Frm> parsed = ParseFrm(frm);
  if (!parsed || !parsed->connection.empty())
    return Fail(ErrorCode::kCorrupt, "the table's definition is damaged");
  std::string changed(frm);
  changed.insert(parsed->connection_at + 2, connection);
  AddToNumber(changed, parsed->connection_at, 2, connection.size());
  for (const std::size_t offset : {kFileBytesAt, kExtraBytesAt, parsed->tags_end}) {
    AddToNumber(changed, offset, 4, connection.size());
  }
  return changed;
}

}  // namespace coldbase::mariadb
