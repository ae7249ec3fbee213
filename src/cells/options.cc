#include "cells/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "base/text.h"
#include "cells/splits.h"
#include "hbase/names.h"

namespace coldbase::cells {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::int64_t kForever = INT32_MAX;
constexpr std::int64_t kMaxRegions = 10'000;

Result<std::string_view> ReadWord(const Options& options, const char* name,
                                  std::string_view fallback, Words words) {
  const auto given = options.find(name);
  if (given == options.end()) return fallback;
  for (const std::string_view word : words) {
    if (SameIgnoringCase(word, Trim(given->second))) return word;
  }
  return Invalid(
      fmt::format("{}='{}' is not known; use one of {}", name, given->second, Join(words, ", ")));
}

Result<bool> ReadFlag(const Options& options, const char* name, bool fallback) {
  CB_ASSIGN(const auto word, ReadWord(options, name, fallback ? "YES" : "NO",
                                      {"YES", "NO", "true", "false", "ON", "OFF", "1", "0"}));
  return word == "YES" || word == "true" || word == "ON" || word == "1";
}

Result<std::int64_t> ReadNumber(const Options& options, const char* name, std::int64_t fallback,
                                std::int64_t min, std::int64_t max) {
  const auto given = options.find(name);
  if (given == options.end()) return fallback;
  const std::optional<std::int64_t> number = ParseInteger(Trim(given->second));
  if (number && *number >= min && *number <= max) return *number;
  return Invalid(fmt::format("{}='{}' is out of range; use a whole number from {} to {}", name,
                             given->second, min, max));
}

Status RefuseAny(const Options& options, Words names, std::string_view why) {
  for (const std::string_view name : names) {
    if (options.contains(std::string(name))) return Invalid(fmt::format("{} {}", name, why));
  }
  return {};
}

Status CheckCombination(const Options& options, bool external) {
  if (options.contains("MAPPING")) {
    CB_TRY(RefuseAny(options, {"FAMILY", "SALT_BUCKETS"},
                     "does not go with MAPPING, which decides the cells; leave it out"));
  } else {
    CB_TRY(RefuseAny(options, {"KEY_SEPARATOR", "HIDE_PREFIX"}, "needs MAPPING"));
  }
  if (external) {
    if (!options.contains("MAPPING") || !options.contains("HBASE_TABLE")) {
      return Invalid("EXTERNAL=YES needs HBASE_TABLE and MAPPING; `coldbase map` suggests them");
    }
    return RefuseAny(
        options,
        {"VERSIONS", "MIN_VERSIONS", "TTL", "COMPRESSION", "BLOCKCACHE", "IN_MEMORY", "BLOOMFILTER",
         "DATA_BLOCK_ENCODING", "SPLITS", "SPLITS_FILE", "NUMREGIONS", "SPLITALGO"},
        "does not go with EXTERNAL=YES; change the HBase table with its owner's tools");
  }
  if (options.contains("NUMREGIONS") != options.contains("SPLITALGO")) {
    return Invalid("NUMREGIONS and SPLITALGO go together; give both");
  }
  return {};
}

Status ReadLifetime(const Options& options, Design& design) {
  CB_ASSIGN(const std::int64_t versions, ReadNumber(options, "VERSIONS", 1, 1, INT32_MAX));
  CB_ASSIGN(const std::int64_t min_versions, ReadNumber(options, "MIN_VERSIONS", 0, 0, INT32_MAX));
  std::int64_t seconds = kForever;
  if (!ReadWord(options, "TTL", "", {"FOREVER"})) {
    CB_ASSIGN(seconds, ReadNumber(options, "TTL", kForever, 1, kForever));
  }
  if (min_versions > versions) return Invalid("MIN_VERSIONS is above VERSIONS; raise VERSIONS");
  if (min_versions > 0 && seconds == kForever) return Invalid("MIN_VERSIONS needs a TTL");
  // With MIN_VERSIONS, HBase keeps the newest version past its TTL, so rows do not expire.
  design.lifetime_s = min_versions == 0 && seconds != kForever ? seconds : 0;
  design.settings = {{"VERSIONS", std::to_string(versions)},
                     {"MIN_VERSIONS", std::to_string(min_versions)},
                     {"TTL", std::to_string(seconds)}};
  return {};
}

Status ReadStorage(const Options& options, std::vector<Setting>& settings) {
  CB_ASSIGN(const auto compression, ReadWord(options, "COMPRESSION", "NONE",
                                             {"NONE", "SNAPPY", "ZSTD", "GZ", "GZIP", "LZ4"}));
  CB_ASSIGN(const auto bloom, ReadWord(options, "BLOOMFILTER", "ROW", {"NONE", "ROW", "ROWCOL"}));
  CB_ASSIGN(const auto encoding, ReadWord(options, "DATA_BLOCK_ENCODING", "NONE",
                                          {"NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1"}));
  CB_ASSIGN(const bool cached, ReadFlag(options, "BLOCKCACHE", true));
  CB_ASSIGN(const bool in_memory, ReadFlag(options, "IN_MEMORY", false));
  settings.push_back({"COMPRESSION", std::string(compression == "GZIP" ? "GZ" : compression)});
  settings.push_back({"BLOOMFILTER", std::string(bloom)});
  settings.push_back({"DATA_BLOCK_ENCODING", std::string(encoding)});
  settings.push_back({"BLOCKCACHE", fmt::to_string(cached)});
  settings.push_back({"IN_MEMORY", fmt::to_string(in_memory)});
  return {};
}

Status ReadRegions(const Options& options, Design& design) {
  for (const char* name : {"SPLITS", "SPLITS_FILE", "NUMREGIONS", "SALT_BUCKETS"}) {
    if (!options.contains(name)) continue;
    if (!design.split_source.empty())
      return Invalid("give only one of SPLITS, SPLITS_FILE, NUMREGIONS and SALT_BUCKETS");
    design.split_source = fmt::format("{}={}", name, options.at(name));
  }
  CB_ASSIGN(design.salt_buckets, ReadNumber(options, "SALT_BUCKETS", 0, 2, 256));
  for (std::uint32_t bucket = 1; bucket < design.salt_buckets; ++bucket)
    design.splits.emplace_back(1, static_cast<char>(bucket));

  CB_ASSIGN(const std::int64_t regions, ReadNumber(options, "NUMREGIONS", 0, 2, kMaxRegions));
  CB_ASSIGN(
      const auto algorithm,
      ReadWord(options, "SPLITALGO", "", {"HexStringSplit", "DecimalStringSplit", "UniformSplit"}));
  if (regions == 0) return {};
  design.split_source.append(" ").append(algorithm);
  design.splits = EvenSplits(algorithm == "HexStringSplit" ? Alphabet::kHexadecimal
                             : algorithm == "UniformSplit" ? Alphabet::kBytes
                                                           : Alphabet::kDecimal,
                             regions);
  return {};
}

}  // namespace

Result<Design> ReadOptions(const Options& options) {
  Design design;
  CB_ASSIGN(design.external, ReadFlag(options, "EXTERNAL", false));
  CB_TRY(CheckCombination(options, design.external));
  CB_ASSIGN(design.hide_prefix, ReadFlag(options, "HIDE_PREFIX", false));
  if (options.contains("KEY_SEPARATOR"))
    design.separator = hbase::UnescapeBytes(options.at("KEY_SEPARATOR"));
  design.named = options.contains("HBASE_TABLE");
  if (design.named) {
    auto table = hbase::ParseTableName(options.at("HBASE_TABLE"));
    if (!table) return WithContext("HBASE_TABLE", table.error());
    design.space = std::move(table->space);
    design.name = std::move(table->name);
  }
  if (design.external) return design;
  CB_TRY(ReadLifetime(options, design));
  CB_TRY(ReadStorage(options, design.settings));
  CB_TRY(ReadRegions(options, design));
  return design;
}

Result<bool> IsBinary(const Options& options, bool fallback) {
  CB_ASSIGN(const auto word, ReadWord(options, "STORAGE_TYPE", fallback ? "BINARY" : "STRING",
                                      {"STRING", "BINARY"}));
  return word == "BINARY";
}

Status CheckFamilyName(std::string_view family) {
  const auto forbidden = [](char letter) {
    return (letter >= 0 && letter < ' ') || letter == '\x7F' || Contains(":/\\", {&letter, 1});
  };
  if (!family.empty() && family.size() <= 127 && family.front() != '.' &&
      family != "recovered.edits" && std::ranges::none_of(family, forbidden)) {
    return {};
  }
  return Invalid(fmt::format(
      "'{}' cannot be a family: use 1 to 127 bytes, without controls, : / \\ or a leading dot",
      hbase::EscapeBytes(family)));
}

}  // namespace coldbase::cells
