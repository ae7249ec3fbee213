#include "hbase/messages.h"

#include <cstdint>
#include <string>

#include "hbase/cell_block.h"

namespace coldbase::hbase {

void Fill(pb::Table& message, const TableName& table) {
  message.set_space(table.space);
  message.set_name(table.name);
}

void Fill(pb::RegionName& message, std::string_view region_name) {
  message.set_form(pb::RegionName::FULL);
  message.set_name(std::string(region_name));
}

void Fill(google::protobuf::RepeatedPtrField<pb::Columns>& message, const Selection& columns) {
  for (const Columns& family : columns) {
    pb::Columns& entry = *message.Add();
    entry.set_family(family.family);
    for (const std::string& qualifier : family.qualifiers) entry.add_qualifiers(qualifier);
  }
}

void Fill(pb::Mutation& message, const Mutation& mutation, Durability durability) {
  message.set_row(std::string(mutation.row));
  message.set_kind(mutation.kind == Mutation::Kind::kPut ? pb::Mutation::PUT
                                                         : pb::Mutation::DELETE);
  message.set_durability(durability == Durability::kSynced ? pb::Mutation::FSYNC_WAL
                                                           : pb::Mutation::SYNC_WAL);
  if (mutation.kind == Mutation::Kind::kDeleteRow) {
    message.set_timestamp(static_cast<std::uint64_t>(mutation.delete_up_to));
  } else {
    message.set_cell_count(static_cast<std::int32_t>(mutation.cells.size()));
  }
}

Fault ToFault(const Endpoint& server, const pb::JavaObject& exception) {
  return FromException(server, exception.java_class(), exception.content());
}

Attempt<ScanPage> ReadScanPage(const Endpoint& server, const Reply& reply) {
  ScanPage page;
  CB_ATTEMPT(page.message, Parse<pb::ScanReply>(server, reply.message));
  const pb::ScanReply& message = page.message;
  // A reply that omits the "more" flags must be rejected, or it would be mistaken for the end of
  // the scan.
  if (!message.has_more_in_scan() || !message.has_more_in_region() ||
      message.partial_size() != message.cell_counts_size() || message.inline_results_size() > 0) {
    return Faulted(Malformed(server));
  }
  RowReader reader(reply);
  for (const std::uint32_t cell_count : message.cell_counts()) {
    std::optional<Row> piece = reader.Next(cell_count);
    if (!piece || piece->cells.empty()) return Faulted(Malformed(server));
    page.pieces.push_back(std::move(*piece));
  }
  if (!reader.Finished()) return Faulted(Malformed(server));
  return page;
}

}  // namespace coldbase::hbase
