// The real HBase that tests run against, and a namespace of their own in it.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>

#include "base/deadline.h"
#include "base/random.h"
#include "hbase/client.h"
#include "support/result_matchers.h"

namespace coldbase {

// For a call that has to succeed. It only keeps a broken test from hanging.
inline Deadline Patiently() { return Deadline::After(std::chrono::seconds(60)); }

// For a call that can only end at its deadline.
inline Deadline Briefly() { return Deadline::After(std::chrono::milliseconds(300)); }

// `file` is "uri" for the way in through ZooKeeper, or "rpc-uri".
inline std::string HBaseUri(const char* file = "uri") {
  const char* const directory = std::getenv("COLDBASE_TEST_HBASE_DIR");
  std::string uri;
  if (directory != nullptr) std::ifstream(std::filesystem::path(directory) / file) >> uri;
  if (uri.empty()) {
    throw std::runtime_error(
        "no HBase: run `scripts/hbase up DIR --region-servers 2` and set "
        "COLDBASE_TEST_HBASE_DIR=DIR");
  }
  return uri;
}

// A name that no other test has. Whatever was made under it is dropped at the end.
class ScratchNamespace {
 public:
  ScratchNamespace() = default;
  ScratchNamespace(const ScratchNamespace&) = delete;
  ScratchNamespace& operator=(const ScratchNamespace&) = delete;

  ~ScratchNamespace() {
    const auto tables = client_->admin().ListTables(name_, Patiently());
    if (tables.Is(ErrorCode::kMissing)) return;
    EXPECT_NO_THROW({
      for (const hbase::TableName& table : Must(tables)) Drop(table);
      Must(client_->admin().DeleteNamespace(name_, Patiently()));
    });
  }

  const std::string& name() const { return name_; }
  hbase::Client& client() const { return *client_; }

  void Drop(const hbase::TableName& table) const {
    Must(client_->admin().DisableTable(table, Patiently()));
    Must(client_->admin().DeleteTable(table, Patiently()));
  }

 private:
  const std::string name_ = fmt::format("test_{:x}", RandomId());
  const std::unique_ptr<hbase::Client> client_ = Must(hbase::Client::Create(HBaseUri()));
};

}  // namespace coldbase
