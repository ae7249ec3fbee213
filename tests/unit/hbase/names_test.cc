#include "hbase/names.h"

#include <gmock/gmock.h>

#include <string>

#include "support/result_matchers.h"

namespace coldbase::hbase {
namespace {

TEST(Names, ATableMayHaveANamespace) {
  EXPECT_EQ(Must(ParseTableName("_a.b-1")), (TableName{"default", "_a.b-1"}));
  EXPECT_EQ(Must(ParseTableName("N_1:用户")), (TableName{"N_1", "用户"}));
}

TEST(Names, WhatHBaseWouldRefuseIsRefused) {
  for (const char* const name : {"", ":t", "n:", "n:t:u", "n-1:t", "n.1:t", "é:t", ".t", "n:-t",
                                 "a b", "a,b", "a/b", "zookeeper", "zookeeper:t"}) {
    EXPECT_TRUE(FailsWith(ParseTableName(name), ErrorCode::kInvalidArgument)) << name;
  }
  Must(ParseTableName(std::string(255, 't')));
  EXPECT_TRUE(FailsWith(ParseTableName(std::string(256, 't')), ErrorCode::kInvalidArgument));
  EXPECT_EQ(CheckNamespaceName("a\nb").error().message,
            R"('a\x0Ab' cannot name an HBase namespace: use only ASCII letters, digits and _)");
}

TEST(Names, BytesAreShownAsByTheShellAndReadBack) {
  EXPECT_EQ(EscapeBytes({"a ~\0\\\x7f\xfe", 7}), R"(a ~\x00\x5C\x7F\xFE)");
  std::string bytes = R"(\x41)";
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(UnescapeBytes(EscapeBytes(bytes)), bytes);
  EXPECT_EQ(UnescapeBytes(R"(\x6a\x6A\n\x-1\x4g\x4)"), R"(jj\n\x-1\x4g\x4)");
}

}  // namespace
}  // namespace coldbase::hbase
