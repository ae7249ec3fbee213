#include "format/record.h"

#include <gmock/gmock.h>

#include "support/result_matchers.h"

namespace coldbase::format {
namespace {

// One record as two releases declare it.
struct FirstRelease {
  std::uint32_t number = 0;

  static auto Fields(auto& self) { return std::tie(self.number); }
  bool operator==(const FirstRelease&) const = default;
};

struct SecondRelease {
  std::uint64_t number = 0;
  std::int64_t change = 5;
  std::vector<std::string> texts;
  std::optional<bool> flag;
  std::variant<std::string, FirstRelease> choice;
  std::uint64_t key_id = 0;

  static auto Fields(auto& self) {
    return std::tie(self.number, self.change, self.texts, self.flag, self.choice, self.key_id);
  }
  static auto Features(const auto& self) { return std::array{Feature{"keys", self.key_id != 0}}; }
  bool operator==(const SecondRelease&) const = default;
};

template <typename T>
struct Enclosing {
  T inner;
  std::string after;

  static auto Fields(auto& self) { return std::tie(self.inner, self.after); }
};

template <typename To, typename From>
Result<To> ReadAs(const From& record) {
  return UnsealRecord<To>(Kind::kRoot, "here", SealRecord(Kind::kRoot, "here", record));
}

TEST(Record, HasTheseExactBytes) {
  const SecondRelease record{300, -2, {"ab", ""}, true, FirstRelease{7}};
  EXPECT_EQ(Hex(EncodeRecord(record)),
            "1cac020302026162000101010207"
            "00");
  EXPECT_EQ(Must(ReadAs<SecondRelease>(record)), record);
  EXPECT_EQ(Hex(EncodeRecord(SecondRelease{.key_id = 9})),
            "1b01046b657973"
            "000a0000000009");
  EXPECT_EQ(Hex(SealRecord(Kind::kRoot, "here", FirstRelease{7})).substr(0, 10), "5202000207");
}

TEST(Record, RefusesBytesThatAreCutShort) {
  const std::string bytes = EncodeRecord(SecondRelease{300, -2, {"ab"}, true, FirstRelease{7}, 9});
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(DecodeRecord<SecondRelease>(bytes.substr(0, size))) << size;
  }
  // The inner record ends in the middle of its number, although more bytes follow.
  EXPECT_FALSE(DecodeRecord<Enclosing<FirstRelease>>(std::string("\x08\x02\x80\x01x")));
}

TEST(Record, KeepsExtremeNumbers) {
  for (const std::int64_t change : {INT64_MIN, INT64_MAX}) {
    const SecondRelease record{UINT64_MAX, change};
    EXPECT_EQ(Must(ReadAs<SecondRelease>(record)), record);
  }
  EXPECT_TRUE(FailsWith(ReadAs<FirstRelease>(SecondRelease{UINT64_MAX}), ErrorCode::kUnsupported));
}

TEST(Record, OlderBytesLeaveNewerMembersAtTheirDefaults) {
  EXPECT_EQ(Must(ReadAs<SecondRelease>(FirstRelease{9})), SecondRelease{.number = 9});
}

TEST(Record, AnOlderReaderSkipsOptionalMembers) {
  // The sizes cross each length of the header.
  for (const std::size_t size : {0, 50, 56, 57, 9000, 1'100'000}) {
    const Enclosing<std::vector<SecondRelease>> written{
        {{.number = 1, .texts = {std::string(size, 'x')}}, {.number = 2, .flag = true}}, "end"};
    const auto read = Must(ReadAs<Enclosing<std::vector<FirstRelease>>>(written));
    EXPECT_THAT(read.inner, testing::ElementsAre(FirstRelease{1}, FirstRelease{2}));
    EXPECT_EQ(read.after, "end");
  }
}

TEST(Record, AnOlderReaderRefusesARequiredFeatureByName) {
  const Enclosing<SecondRelease> written{{.key_id = 9}, "end"};
  EXPECT_EQ(Must(ReadAs<Enclosing<SecondRelease>>(written)).inner, written.inner);
  const auto read = ReadAs<Enclosing<FirstRelease>>(written);
  ASSERT_TRUE(FailsWith(read, ErrorCode::kUnsupported));
  EXPECT_THAT(read.error().message, testing::HasSubstr("requires the feature \"keys\""));
  EXPECT_THAT(read.error().message, testing::HasSubstr("upgrade Coldbase"));
}

TEST(Record, AnOlderReaderRefusesANewAlternative) {
  using Older = Enclosing<std::variant<FirstRelease>>;
  using Newer = Enclosing<std::variant<FirstRelease, SecondRelease>>;
  EXPECT_TRUE(ReadAs<Older>(Newer{FirstRelease{1}}));
  EXPECT_TRUE(FailsWith(ReadAs<Older>(Newer{SecondRelease()}), ErrorCode::kUnsupported));
  const auto named = ReadAs<Older>(Newer{SecondRelease{.key_id = 9}});
  ASSERT_TRUE(FailsWith(named, ErrorCode::kUnsupported));
  EXPECT_THAT(named.error().message, testing::HasSubstr("\"keys\""));
}

}  // namespace
}  // namespace coldbase::format
