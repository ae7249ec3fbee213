#pragma once

#include <map>
#include <string>
#include <vector>

#include "gateway/calls/table_guard.h"
#include "gateway/thrift/gateway_types.h"

namespace coldbase::gateway {

// The calls on whole tables. Errors are thrown as Thrift exceptions. Thread-safe.
class Tables {
 public:
  Tables(hbase::Client& client, const Options& options, TableGuard& guard)
      : admin_(client.admin()), options_(options), guard_(guard) {}

  std::vector<std::string> Names();
  std::map<std::string, bool> States();
  bool IsEnabled(const std::string& name);
  std::map<std::string, thrift::ColumnDescriptor> Families(const std::string& name);
  std::vector<thrift::TRegionInfo> Regions(const std::string& name);

  void Create(const std::string& name, const std::vector<thrift::ColumnDescriptor>& families);
  void Enable(const std::string& name);
  void Disable(const std::string& name);
  void Delete(const std::string& name);
  void Truncate(const std::string& name, bool keep_regions);
  void Compact(const std::string& table_or_region, bool major);

 private:
  std::vector<hbase::TableName> ListVisible();
  hbase::TableName Visible(std::string_view name);
  hbase::TableName Changeable(std::string_view name);
  Deadline ReadDeadline() const { return Deadline::After(options_.timeout); }
  // A change to a table gets a longer timeout, because it opens or closes every region.
  Deadline ChangeDeadline() const { return Deadline::After(10 * options_.timeout); }

  hbase::Admin admin_;
  const Options& options_;
  TableGuard& guard_;
};

}  // namespace coldbase::gateway
