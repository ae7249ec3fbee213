// Conversions between our types and HBase's protobuf messages.
#pragma once

#include <string_view>
#include <vector>

#include "hbase/data.h"
#include "hbase/fault.h"
#include "hbase/proto/data.pb.h"
#include "hbase/wire.h"

namespace coldbase::hbase {

void Fill(pb::Table& message, const TableName& table);
void Fill(pb::RegionName& message, std::string_view region_name);
void Fill(google::protobuf::RepeatedPtrField<pb::Columns>& message, const Selection& columns);
// For a pb::Get or a pb::Scan.
void FillVersions(auto& message, const Versions& versions) {
  if (versions.count != 1) message.set_versions(versions.count);
  if (versions.from == 0 && versions.to == kServerTime) return;
  message.mutable_times()->set_from(versions.from);
  message.mutable_times()->set_to(versions.to);
}
// The cells are not included: they go in the request's cell block.
void Fill(pb::Mutation& message, const Mutation& mutation, Durability durability);

Fault ToFault(const Endpoint& server, const pb::JavaObject& exception);

struct ScanPage {
  pb::ScanReply message;
  std::vector<Row> pieces;  // No piece is empty. Adjacent pieces may be parts of the same row.
};

Attempt<ScanPage> ReadScanPage(const Endpoint& server, const Reply& reply);

}  // namespace coldbase::hbase
