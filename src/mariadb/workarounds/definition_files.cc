#include "mariadb/workarounds/definition_files.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/bytes.h"
#include "base/durable_file.h"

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

// A read past the end returns nothing and clears `ok`, so the caller checks once, afterwards.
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
// word, and then the length of the names and the names. Returns no names for a damaged file.
std::vector<std::string> ParsePartitionNames(std::string_view par) {
  FileReader in{par};
  const std::uint64_t count = in.NumberAt(8, 4);
  in.Take((count + 3) / 4 * 4);
  std::string_view names = in.Take(in.Number(4));
  std::vector<std::string> parts;
  while (parts.size() < count && !names.empty()) {
    const std::string_view name = names.substr(0, names.find('\0'));
    parts.emplace_back(name);
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
  if (!in.ok || parts.size() != count) return {};
  return parts;
}

void AddToNumber(std::string& bytes, std::size_t offset, std::size_t width, std::uint64_t more) {
  std::uint64_t number = FileReader{bytes}.NumberAt(offset, width) + more;
  for (std::size_t i = 0; i < width; ++i, number >>= 8)
    bytes.at(offset + i) = static_cast<char>(number);
}

// docs/format.md has these bytes, and the upgrade from format 1 makes them too.
std::string PackDefinition(const DefinitionFiles& files) {
  std::string bytes;
  AppendSized(bytes, files.frm);
  AppendSized(bytes, files.par);
  return bytes;
}

Failure DamagedDefinition() {
  return Fail(ErrorCode::kCorrupt, "the table's definition is damaged");
}

}  // namespace

Result<DefinitionFiles> UnpackDefinition(const db::SqlDefinition& definition) {
  ByteReader in(definition.bytes);
  DefinitionFiles files;
  files.frm = in.Sized();
  files.par = in.Sized();
  if (!in.Finished()) return DamagedDefinition();
  return files;
}

Result<std::optional<TableFiles>> ReadTableFiles(const std::string& path,
                                                 const std::string& spare_par) {
  CB_ASSIGN(const auto bytes, ReadWholeFile(path + ".frm"));
  if (!bytes) return std::nullopt;
  const std::optional<Frm> frm = ParseFrm(*bytes);
  if (!frm) return TableFiles();
  const bool partitioned = frm->engine == "partition";
  TableFiles files{.contents = {.frm = *bytes},
                   .version = std::string(frm->version),
                   .engine = std::string(partitioned ? frm->partition_engine : frm->engine),
                   .connection = std::string(frm->connection),
                   .partitioned = partitioned,
                   .partitions = {""}};
  if (!partitioned) return files;
  CB_ASSIGN(const auto par, ReadWholeFile(path + ".par"));
  files.contents.par = par.value_or(spare_par);
  files.partitions = ParsePartitionNames(files.contents.par);
  return files;
}

Result<std::optional<db::DictionaryEntry>> ReadDictionaryEntry(const std::string& path,
                                                               const std::string& spare_par) {
  CB_ASSIGN(const auto files, ReadTableFiles(path, spare_par));
  if (!files) return std::nullopt;
  db::DictionaryEntry entry{.version = files->version, .partitions = files->partitions};
  if (files->is_hbase()) {
    entry.definition = std::make_shared<const db::SqlDefinition>(
        db::SqlDefinition{files->version, PackDefinition(files->contents), files->connection});
  }
  return entry;
}

Result<std::vector<std::string>> ReadPartitionNames(const std::string& path) {
  CB_ASSIGN(const auto par, ReadWholeFile(path + ".par"));
  return ParsePartitionNames(par.value_or(""));
}

// The .frm file is written last. Without its .par file the table could not be opened, and the
// server does not discover a table that has a .frm file.
Status WriteDefinitionFiles(const std::string& path, const DefinitionFiles& files) {
  if (!files.par.empty()) CB_TRY(ReplacePlainFile(path + ".par", files.par));
  return ReplacePlainFile(path + ".frm", files.frm);
}

void RemoveDefinitionFiles(const std::string& path) {
  std::filesystem::remove(path + ".frm");
  std::filesystem::remove(path + ".par");
}

void RemoveStrayDefinitionFiles(const std::string& directory) {
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    std::filesystem::path file = entry.path();
    const bool draft = file.string().ends_with(".frm.new") || file.string().ends_with(".par.new");
    if (draft ||
        (file.extension() == ".par" && !std::filesystem::exists(file.replace_extension(".frm")))) {
      std::filesystem::remove(entry.path());
    }
  }
}

Result<db::SqlDefinition> MakeLinkDefinition(const db::SqlDefinition& target,
                                             const std::string& connection) {
  CB_ASSIGN(const DefinitionFiles files, UnpackDefinition(target));
  const std::optional<Frm> parsed = ParseFrm(files.frm);
  if (!parsed || !parsed->connection.empty()) return DamagedDefinition();
  std::string changed = files.frm;
  changed.insert(parsed->connection_at + 2, connection);
  AddToNumber(changed, parsed->connection_at, 2, connection.size());
  for (const std::size_t offset : {kFileBytesAt, kExtraBytesAt, parsed->tags_end}) {
    AddToNumber(changed, offset, 4, connection.size());
  }
  return db::SqlDefinition{target.version, PackDefinition({.frm = changed}), connection};
}

}  // namespace coldbase::mariadb
