#include <xxhash.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "format/compression.h"
#include "format/integer_codec.h"
#include "format/integer_stats.h"
#include "format/repeats.h"
#include "format/string_codec.h"

namespace coldbase::format {
namespace {

// With a smaller sample, the byte planes are too short to predict how the whole would compress.
constexpr std::size_t kSampleStrings = 1024;
constexpr std::size_t kMinTransposedStrings = 4 * kSampleStrings;

void AppendCodec(std::string& out, StringCodec codec) { out.push_back(static_cast<char>(codec)); }

void AppendLengths(std::string& out, const StringList& strings) {
  std::vector<std::uint64_t> lengths(strings.size());
  for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = strings[i].size();
  AppendIntegers(out, lengths);
}

void AppendPlain(std::string& out, const StringList& strings) {
  AppendCodec(out, StringCodec::kPlain);
  AppendLengths(out, strings);
  AppendChunk(out, strings.bytes);
}

struct Prefixes {
  // The length of each string's common prefix with the previous one.
  std::vector<std::uint64_t> shared;
  bool ascending = true;
};

Prefixes FindPrefixes(const StringList& strings) {
  Prefixes prefixes;
  prefixes.shared.resize(strings.size());
  for (std::size_t i = 1; i < strings.size(); ++i) {
    const std::string_view before = strings[i - 1];
    const std::string_view text = strings[i];
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(before, text).in2 - text.begin());
    prefixes.shared[i] = shared;
    prefixes.ascending = prefixes.ascending && before.substr(shared, 1) <= text.substr(shared, 1);
  }
  return prefixes;
}

void AppendPrefixed(std::string& out, const StringList& strings, const Prefixes& prefixes) {
  std::string suffixes;
  suffixes.reserve(strings.bytes.size());
  for (std::size_t i = 0; i < strings.size(); ++i) {
    suffixes.append(strings[i].substr(prefixes.shared[i]));
  }
  AppendCodec(out, StringCodec::kPrefix);
  AppendLengths(out, strings);
  AppendIntegers(out, prefixes.shared);
  AppendChunk(out, suffixes);
}

void AppendInOrder(std::string& out, const StringList& strings) {
  const Prefixes prefixes = FindPrefixes(strings);
  const std::uint64_t shared = std::reduce(prefixes.shared.begin(), prefixes.shared.end());
  // If the strings are not sorted, removing a short prefix only breaks up matches that zstd would
  // find.
  const std::uint64_t enough = prefixes.ascending ? strings.size() : strings.bytes.size() / 2;
  if (shared > enough) return AppendPrefixed(out, strings, prefixes);
  AppendPlain(out, strings);
}

void AppendTransposed(std::string& out, const StringList& strings) {
  const std::size_t length = strings[0].size();
  AppendCodec(out, StringCodec::kTransposed);
  AppendFixed(out, length, 1);
  std::string plane(strings.size(), '\0');
  for (std::size_t position = 0; position < length; ++position) {
    const char* bytes = strings.bytes.data();
    std::size_t from = position;
    for (char& byte : plane) byte = bytes[std::exchange(from, from + length)];
    AppendChunk(out, plane);
  }
}

// Transposing helps identifiers such as UUIDs, where each position has its own small alphabet. It
// hurts padded text, in which zstd finds repeated words only if they stay whole. Only a trial on a
// sample can tell the two apart.
bool TransposingPays(const StringList& strings) {
  const std::size_t length = strings[0].size();
  if (strings.size() < kMinTransposedStrings || length > kMaxTransposedLength ||
      !ConstantStep(strings.bounds)) {
    return false;
  }
  StringList sample;
  for (std::size_t i = 0; i < kSampleStrings; ++i) sample.Add(strings[i]);
  std::string transposed;
  AppendTransposed(transposed, sample);
  std::string in_order;
  AppendInOrder(in_order, sample);
  // Require a margin. Untransposed, the whole sequence will compress better than the sample did,
  // because zstd has more earlier matches to draw on.
  return transposed.size() < in_order.size() - in_order.size() / 16;
}

// Appends strings that are mostly distinct.
void AppendDistinct(std::string& out, const StringList& strings) {
  if (TransposingPays(strings)) return AppendTransposed(out, strings);
  AppendInOrder(out, strings);
}

std::optional<Repeats> FindDictionary(const StringList& strings, std::size_t max_distinct) {
  return FindDistinct(strings, max_distinct,
                      [](std::string_view text) { return XXH3_64bits(text.data(), text.size()); });
}

void AppendRepeats(std::string& out, StringCodec codec, const StringList& strings,
                   const Repeats& repeats, void (*append_kept)(std::string&, const StringList&)) {
  StringList kept;
  kept.bounds.reserve(repeats.kept.size() + 1);
  for (const std::size_t i : repeats.kept) kept.Add(strings[i]);
  AppendCodec(out, codec);
  AppendVarint(out, kept.size());
  append_kept(out, kept);
  AppendIntegers(out, repeats.layout);
}

// Appends strings that may repeat, but seldom in runs.
void AppendWithoutRuns(std::string& out, const StringList& strings) {
  if (const auto dictionary = FindDictionary(strings, strings.size() * 3 / 4)) {
    return AppendRepeats(out, StringCodec::kDictionary, strings, *dictionary, AppendDistinct);
  }
  AppendDistinct(out, strings);
}

}  // namespace

std::optional<Repeats> ChooseDictionary(const StringList& strings) {
  if (strings.size() == 0 || strings.bytes.size() > kMaxPrefixedBytes) return std::nullopt;
  // Repeats within a run need no dictionary, so they do not count.
  return FindDictionary(strings, FindRuns(strings).kept.size() * 3 / 4);
}

void AppendStrings(std::string& out, const StringList& strings) {
  if (strings.size() == 0) return;
  // Store huge values plainly, because every other codec would make another copy of them.
  if (strings.bytes.size() > kMaxPrefixedBytes) return AppendPlain(out, strings);
  if (const Repeats runs = FindRuns(strings); runs.kept.size() <= strings.size() / 2) {
    return AppendRepeats(out, StringCodec::kRuns, strings, runs, AppendWithoutRuns);
  }
  AppendWithoutRuns(out, strings);
}

void AppendStrings(std::string& out, const StringList& strings, StringCodec codec) {
  if (strings.size() == 0) return;
  switch (codec) {
    case StringCodec::kPlain:
      return AppendPlain(out, strings);
    case StringCodec::kPrefix:
      return AppendPrefixed(out, strings, FindPrefixes(strings));
    case StringCodec::kTransposed:
      return AppendTransposed(out, strings);
    case StringCodec::kRuns:
      return AppendRepeats(out, codec, strings, FindRuns(strings), AppendWithoutRuns);
    case StringCodec::kDictionary:
      return AppendRepeats(out, codec, strings, FindDictionary(strings, strings.size()).value(),
                           AppendDistinct);
  }
}

}  // namespace coldbase::format
