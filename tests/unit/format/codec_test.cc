// Compression, and the codecs for integers and strings.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "format/compression.h"
#include "format/integer_codec.h"
#include "format/repeats.h"
#include "format/samples.h"
#include "format/string_codec.h"
#include "support/result_matchers.h"

namespace coldbase::format {
namespace {

using Integers = std::vector<std::uint64_t>;
using Strings = std::vector<std::string>;

template <typename Make>
auto Generate(std::size_t count, Make make) {
  std::vector<decltype(make(count))> values;
  values.reserve(count);
  for (std::size_t i = 0; i < count; ++i) values.push_back(make(i));
  return values;
}

std::string Compressed(std::string_view bytes) {
  std::string out;
  AppendCompressed(out, bytes);
  return out;
}

// `codec` is nothing, or the one to force.
std::string Encode(const Integers& values, auto... codec) {
  std::string out;
  AppendIntegers(out, values, codec...);
  return out;
}

std::string Encode(const Strings& values, auto... codec) {
  StringList list;
  for (const std::string& value : values) list.Add(value);
  std::string out;
  AppendStrings(out, list, codec...);
  return out;
}

Result<Integers> DecodeIntegers(std::string_view stored, std::size_t count) {
  ByteReader reader(stored);
  CB_ASSIGN(Integers values, ReadIntegers(reader, count));
  if (!reader.Finished()) return Fail(ErrorCode::kInternal, "bytes left over");
  return values;
}

Result<Strings> DecodeStrings(std::string_view stored, std::size_t count) {
  ByteReader reader(stored);
  CB_ASSIGN(const DecodedStrings strings, ReadStrings(reader, count));
  if (!reader.Finished()) return Fail(ErrorCode::kInternal, "bytes left over");
  return Generate(strings.picks.size(),
                  [&](std::size_t i) { return std::string(strings.entries[strings.picks[i]]); });
}

IntegerCodec ChoiceFor(const Integers& values) {
  const std::string stored = Encode(values);
  EXPECT_TRUE(Must(DecodeIntegers(stored, values.size())) == values);
  return static_cast<IntegerCodec>(stored.front());
}

StringCodec ChoiceFor(const Strings& values) {
  const std::string stored = Encode(values);
  EXPECT_TRUE(Must(DecodeStrings(stored, values.size())) == values);
  return static_cast<StringCodec>(stored.front());
}

// Without a checksum a flip may go unseen, but it never changes how many values there are.
void ExpectSurvivesDamage(const std::string& stored, std::size_t count, auto decode) {
  for (std::size_t size = 0; size < stored.size(); ++size) {
    EXPECT_TRUE(FailsWith(decode(stored.substr(0, size), count), ErrorCode::kCorrupt)) << size;
  }
  ForEachFlip(stored, [&](const std::string& damaged) {
    const auto values = decode(damaged, count);
    EXPECT_TRUE(!values || values->size() == count);
  });
}

constexpr std::array kGeneralIntegerCodecs = {IntegerCodec::kBitPacked, IntegerCodec::kPlanes,
                                              IntegerCodec::kDelta, IntegerCodec::kRuns,
                                              IntegerCodec::kDictionary};
constexpr std::array kGeneralStringCodecs = {StringCodec::kPlain, StringCodec::kPrefix,
                                             StringCodec::kRuns, StringCodec::kDictionary};

TEST(Compression, StoresWhatDoesNotShrink) {
  for (const std::size_t size : {0, 1, 31, 32, 5000}) {
    const std::string noise = Sampler(size).Noise(size);
    EXPECT_EQ(Compressed(noise), '\0' + noise);
    EXPECT_EQ(Must(Decompress('\0' + noise)), noise);
  }
}

TEST(Compression, RoundTripsAcrossFrames) {
  constexpr std::size_t kFrame = 4 << 20;
  for (const std::size_t size : {std::size_t{100}, kFrame, kFrame + 1, 9 * kFrame + 5}) {
    std::string bytes(size, 'a');
    for (std::size_t i = 0; i < size; i += 9973) bytes[i] = static_cast<char>(i);
    const std::string compressed = Compressed(bytes);
    EXPECT_LT(compressed.size(), size / 2);
    EXPECT_TRUE(Must(Decompress(compressed)) == bytes);
  }
}

TEST(Compression, ReadsAPinnedFrame) {
  EXPECT_EQ(Must(Decompress(FromHex("01 64 0a 28b52ffd 2064 230300 61"))), std::string(100, 'a'));
}

TEST(Compression, RejectsNonsense) {
  for (const char* hex :
       {"", "01", "01 63 0a 28b52ffd206423030061", "01 65 0a 28b52ffd206523030061",
        "01 64 0a 28b52ffd206423030061 00", "01 ffffffffffffffff7f 0a 28b52ffd206423030061",
        "01 ffffffffffffffff7f 0d 28b52ffda000004000 23030061"}) {
    EXPECT_TRUE(FailsWith(Decompress(FromHex(hex)), ErrorCode::kCorrupt)) << hex;
  }
  EXPECT_TRUE(FailsWith(Decompress("\x02"), ErrorCode::kUnsupported));
}

TEST(IntegerCodecs, HavePinnedBytes) {
  const auto expect = [](IntegerCodec codec, const Integers& values, std::string_view hex) {
    EXPECT_EQ(Hex(Encode(values, codec)), Hex(FromHex(hex)));
    EXPECT_EQ(Must(DecodeIntegers(FromHex(hex), values.size())), values);
  };
  expect(IntegerCodec::kLinear, {10, 8, 6}, "00 0a 03");
  expect(IntegerCodec::kBitPacked, {11, 10, 17}, "01 0a 03 c101");
  expect(IntegerCodec::kPlanes, {1, 0x204}, "02 01 02 03000003 03000002");
  expect(IntegerCodec::kDelta, {5, 7, 6}, "03 05 000405");
  expect(IntegerCodec::kRuns, {7, 7, 7, 9}, "04 02 000704 000303");
  expect(IntegerCodec::kDictionary, {7, 9, 9, 7}, "05 02 000704 01000260");
}

TEST(IntegerCodecs, EachRoundTripsEveryWidthAndShape) {
  for (std::uint64_t seed = 0; seed < 65 * 12; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Sampler sampler(seed);
    const std::uint64_t mask = LowMask(seed % 65);
    const std::uint64_t base = seed % 2 == 0 ? 0 : sampler.Word();
    const Integers common = Generate(9, [&](auto) { return base + (sampler.Word() & mask); });
    std::uint64_t value = base;
    const Integers values = Generate(sampler.Below(seed % 3 == 0 ? 20 : 500), [&](auto) {
      const std::uint64_t noise = sampler.Word() & mask;
      const std::array shapes = {base + noise, value + noise, common[sampler.Below(common.size())],
                                 sampler.Below(5) == 0 ? noise : value};
      return value = shapes[seed / 65 % shapes.size()];
    });
    ASSERT_EQ(Must(DecodeIntegers(Encode(values), values.size())), values);
    for (const IntegerCodec codec : kGeneralIntegerCodecs) {
      ASSERT_EQ(Must(DecodeIntegers(Encode(values, codec), values.size())), values);
    }
  }
}

TEST(IntegerCodecs, AreChosenByShape) {
  Sampler sampler(1);
  const auto choice = [](auto make) {
    return ChoiceFor(Generate(8192, [&](std::size_t i) -> std::uint64_t { return make(i); }));
  };
  const Integers prices = Generate(50, [&](auto) { return sampler.Word(); });
  std::uint64_t clock = 1ULL << 50;
  EXPECT_EQ(choice([](auto) { return UINT64_MAX; }), IntegerCodec::kLinear);
  EXPECT_EQ(choice([](auto i) { return 100 - 3 * i; }), IntegerCodec::kLinear);
  EXPECT_EQ(choice([&](auto) { return sampler.Below(2048); }), IntegerCodec::kBitPacked);
  EXPECT_EQ(choice([&](auto) { return sampler.Below(1 + sampler.Below(1 + sampler.Below(200))); }),
            IntegerCodec::kPlanes);
  EXPECT_EQ(choice([&](auto) { return clock += sampler.Below(1000); }), IntegerCodec::kDelta);
  EXPECT_EQ(choice([&](auto i) { return prices[i / 200]; }), IntegerCodec::kRuns);
  EXPECT_EQ(choice([&](auto) { return prices[sampler.Below(50)]; }), IntegerCodec::kDictionary);
}

TEST(IntegerCodecs, RejectNonsense) {
  const auto corrupt = [](std::string_view hex, std::size_t count) {
    return FailsWith(DecodeIntegers(FromHex(hex), count), ErrorCode::kCorrupt);
  };
  EXPECT_TRUE(corrupt("00 00 00", kMaxValues + 1)) << "too many";
  EXPECT_TRUE(corrupt("01 00 41 000000000000000000", 1)) << "65 bits";
  EXPECT_TRUE(corrupt("02 00 09 020000 020000 020000 020000 020000 020000 020000 020000 020000", 1))
      << "9 planes";
  EXPECT_TRUE(corrupt("02 00 01 020007", 2)) << "short plane";
  EXPECT_TRUE(corrupt("04 01 000700 000300", 4)) << "runs fall short";
  EXPECT_TRUE(corrupt("04 01 000700 00ffffffffffffffffff0100", 4)) << "endless run";
  EXPECT_TRUE(corrupt("04 02 000702 000008", 4)) << "empty run";
  EXPECT_TRUE(corrupt("05 01 000700 000101", 2)) << "code before its first use";
  EXPECT_TRUE(corrupt("05 01 000700 000000", 2)) << "dictionary too small";
  EXPECT_TRUE(corrupt("05 02 000702 000002", 2)) << "dictionary too large";
  EXPECT_TRUE(corrupt("0300 0300 0300 0300 0300 0300 0300 000000", 100)) << "nested too deep";
  EXPECT_TRUE(FailsWith(DecodeIntegers(FromHex("03 00 06"), 2), ErrorCode::kUnsupported));
}

TEST(IntegerCodecs, SurviveDamage) {
  Sampler sampler(2);
  const Integers values = Generate(150, [&](auto i) { return i / 40 * 999 + sampler.Below(2); });
  for (const IntegerCodec codec : kGeneralIntegerCodecs) {
    ExpectSurvivesDamage(Encode(values, codec), values.size(), DecodeIntegers);
  }
}

TEST(StringCodecs, HavePinnedBytes) {
  const auto expect = [](StringCodec codec, const Strings& values, std::string_view hex) {
    EXPECT_EQ(Hex(Encode(values, codec)), Hex(FromHex(hex)));
    EXPECT_EQ(Must(DecodeStrings(FromHex(hex), values.size())), values);
  };
  expect(StringCodec::kPlain, {"ab", "c"}, "00 000201 0400616263");
  expect(StringCodec::kPrefix, {"ab", "abc"}, "01 000202 000004 0400616263");
  expect(StringCodec::kRuns, {"a", "a", "b"}, "02 02 00000100 03006162 000201");
  expect(StringCodec::kDictionary, {"a", "b", "a"}, "03 02 00000100 03006162 01000104");
  expect(StringCodec::kTransposed, {"ab", "cd"}, "04 02 03006163 03006264");
}

TEST(StringCodecs, EachRoundTrips) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Sampler sampler(seed);
    Strings values = Generate(sampler.Below(seed % 3 == 0 ? 5 : 300), [&](auto) {
      return sampler.Text(sampler.Below(1 + seed % 30), std::string_view("\0a\xFF", 3));
    });
    if (seed % 4 == 0) std::ranges::sort(values);
    ASSERT_EQ(Must(DecodeStrings(Encode(values), values.size())), values);
    for (const StringCodec codec : kGeneralStringCodecs) {
      ASSERT_EQ(Must(DecodeStrings(Encode(values, codec), values.size())), values);
    }
    for (std::string& value : values) value.resize(seed % (kMaxTransposedLength + 1));
    ASSERT_EQ(Must(DecodeStrings(Encode(values, StringCodec::kTransposed), values.size())), values);
  }
}

TEST(StringCodecs, AreChosenByShape) {
  Sampler sampler(3);
  const auto choice = [](auto make) { return ChoiceFor(Generate(4096, make)); };
  const Strings words = Generate(40, [&](auto) { return sampler.Text(12, "abcdefghijklmnop"); });
  const auto word = [&] { return words[sampler.Below(words.size())]; };
  const auto hex = [&](std::size_t size) { return sampler.Text(size, "0123456789abcdef"); };
  EXPECT_EQ(choice([&](auto) { return sampler.Noise(4 + sampler.Below(9)); }), StringCodec::kPlain);
  EXPECT_EQ(choice([&](auto i) { return "/srv/files/" + std::to_string(i); }),
            StringCodec::kPrefix);
  EXPECT_EQ(choice([&](auto i) { return words[i / 200]; }), StringCodec::kRuns);
  EXPECT_EQ(choice([&](auto) { return word(); }), StringCodec::kDictionary);
  EXPECT_EQ(choice([&](auto) { return hex(8) + "-" + hex(4) + "-4" + hex(3) + "-" + hex(4); }),
            StringCodec::kTransposed);
  EXPECT_EQ(choice([&](auto) { return word() + word() + word(); }), StringCodec::kPlain);
}

TEST(StringCodecs, NeverChooseWhatCannotBeReadBack) {
  const std::string half(kMaxPrefixedBytes / 2 - 1, 'x');
  EXPECT_EQ(ChoiceFor(Strings{half + "a", half + "b"}), StringCodec::kPrefix);
  EXPECT_EQ(ChoiceFor(Strings{half + "a", half + "bb"}), StringCodec::kPlain);

  Sampler sampler(4);
  const auto identifiers = [&](std::size_t length) {
    return Generate(4096, [&](auto) {
      std::string text(length, '-');
      for (std::size_t i = 0; i < length; i += 2)
        text[i] = static_cast<char>(i + sampler.Below(16));
      return text;
    });
  };
  EXPECT_EQ(ChoiceFor(identifiers(kMaxTransposedLength)), StringCodec::kTransposed);
  EXPECT_EQ(ChoiceFor(identifiers(kMaxTransposedLength + 1)), StringCodec::kPlain);
}

TEST(StringCodecs, RejectNonsense) {
  const auto corrupt = [](std::string_view hex, std::size_t count) {
    return FailsWith(DecodeStrings(FromHex(hex), count), ErrorCode::kCorrupt);
  };
  EXPECT_TRUE(corrupt("00 000200 020061", 1)) << "too few bytes";
  EXPECT_TRUE(corrupt("00 008080808080808080800100 0100", 2)) << "lengths wrap round to zero";
  EXPECT_TRUE(corrupt("01 000100 000100 0100", 1)) << "prefix of nothing";
  EXPECT_TRUE(corrupt("01 000201 000004 020061", 2)) << "prefix longer than its string";
  std::string growing = FromHex("01 000102 000002");
  AppendChunk(growing, std::string(kMaxValues, 'a'));
  EXPECT_TRUE(FailsWith(DecodeStrings(growing, kMaxValues), ErrorCode::kCorrupt)) << "2 GiB";
  EXPECT_TRUE(corrupt("03 02 00000100 03006162 000000", 1)) << "more entries than values";
  EXPECT_TRUE(corrupt("04 01 020061", 2)) << "short plane";
  EXPECT_TRUE(FailsWith(DecodeStrings("\x05", 1), ErrorCode::kUnsupported));
}

TEST(StringCodecs, SurviveDamage) {
  Sampler sampler(5);
  const Strings values = Generate(60, [&](auto) { return "key" + sampler.Text(3, "ab"); });
  for (const StringCodec codec : kGeneralStringCodecs) {
    ExpectSurvivesDamage(Encode(values, codec), values.size(), DecodeStrings);
  }
  ExpectSurvivesDamage(Encode(values, StringCodec::kTransposed), values.size(), DecodeStrings);
}

}  // namespace
}  // namespace coldbase::format
