#include "gateway/calls/families.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "base/text.h"
#include "gateway/calls/arguments.h"
#include "hbase/names.h"

namespace coldbase::gateway {
namespace {

constexpr std::int32_t kForever = std::numeric_limits<std::int32_t>::max();
constexpr std::size_t kMaxFamilyBytes = 127;
constexpr auto kCompressions = std::to_array<std::string_view>(
    {"NONE", "GZ", "SNAPPY", "LZ4", "ZSTD", "LZO", "BZIP2", "LZMA", "BROTLI"});
constexpr auto kBloomFilters = std::to_array<std::string_view>({"NONE", "ROW", "ROWCOL"});

// HBase uses a family's name as a directory name.
bool IsFamilyName(std::string_view name) {
  const auto fits = [](unsigned char byte) {
    return byte >= ' ' && byte != 0x7F && byte != '/' && byte != '\\';
  };
  return !name.empty() && name.size() <= kMaxFamilyBytes && !name.starts_with('.') &&
         name != "recovered.edits" && std::ranges::all_of(name, fits);
}

}  // namespace

thrift::ColumnDescriptor ToDescriptor(const std::string& family,
                                      const hbase::Attributes& attributes) {
  const auto setting = [&](const char* name, const char* fallback) -> std::string {
    const auto found = attributes.find(name);
    return found == attributes.end() ? fallback : found->second;
  };
  const auto upper_setting = [&](const char* name, const char* fallback) {
    std::string text = setting(name, fallback);
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
    return text;
  };
  thrift::ColumnDescriptor descriptor;
  descriptor.name = family + ":";
  descriptor.maxVersions = ParseInteger(setting("VERSIONS", "")).value_or(1);
  descriptor.compression = upper_setting("COMPRESSION", "NONE");
  descriptor.inMemory = upper_setting("IN_MEMORY", "FALSE") == "TRUE";
  descriptor.bloomFilterType = upper_setting("BLOOMFILTER", "ROW");
  descriptor.blockCacheEnabled = upper_setting("BLOCKCACHE", "TRUE") == "TRUE";
  descriptor.timeToLive = ParseInteger(setting("TTL", "")).value_or(kForever);
  return descriptor;
}

Status AddFamily(hbase::TableSchema& schema, const thrift::ColumnDescriptor& descriptor) {
  const std::string name(ColumnName(descriptor.name).family);
  const auto refuse = [&](const std::string& remedy) {
    return Fail(ErrorCode::kInvalidArgument,
                fmt::format("family '{}': {}", hbase::EscapeBytes(name.substr(0, 64)), remedy));
  };
  if (!IsFamilyName(name)) {
    return refuse(fmt::format("name it with 1 to {} printable bytes, no slash, and no dot first",
                              kMaxFamilyBytes));
  }
  if (schema.families.contains(name)) return refuse("give it only once");
  if (descriptor.maxVersions < 1) return refuse("keep at least one version");
  const auto* const compression = std::ranges::find_if(kCompressions, [&](std::string_view known) {
    return SameIgnoringCase(known, descriptor.compression);
  });
  if (compression == kCompressions.end())
    return refuse("choose a compression of " + Join(kCompressions, ", "));
  if (std::ranges::count(kBloomFilters, descriptor.bloomFilterType) == 0)
    return refuse("choose a Bloom filter of " + Join(kBloomFilters, ", "));
  schema.families[name] = {
      {"VERSIONS", std::to_string(descriptor.maxVersions)},
      {"COMPRESSION", std::string(*compression)},
      {"IN_MEMORY", descriptor.inMemory ? "true" : "false"},
      {"BLOOMFILTER", descriptor.bloomFilterType},
      {"BLOCKCACHE", descriptor.blockCacheEnabled ? "true" : "false"},
      {"TTL", std::to_string(descriptor.timeToLive > 0 ? descriptor.timeToLive : kForever)}};
  return {};
}

}  // namespace coldbase::gateway
