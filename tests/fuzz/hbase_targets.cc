#include "base/text.h"
#include "cells/mapping.h"
#include "cells/row_key.h"
#include "fuzz/targets.h"
#include "hbase/cell_block.h"
#include "hbase/messages.h"
#include "hbase/proto/rpc.pb.h"

namespace coldbase::fuzz {
namespace {

std::string Frame(hbase::pb::ReplyHeader header, const std::string& message,
                  const std::string& cells) {
  header.set_call_id(1);
  header.mutable_cell_block()->set_bytes(cells.size());
  std::string frame;
  AppendSized(frame, header.SerializeAsString());
  AppendSized(frame, message);
  return frame + cells;
}

bool ReadReply(std::string_view bytes) {
  const hbase::Endpoint server{"server", 1};
  const auto frame = DecodeReply(server, nullptr, bytes);
  if (!frame) return false;
  if (!frame->outcome) {
    Require(frame->outcome.error().error.message.size() < 1000, "a server's text is cut short");
    return true;
  }
  const auto page = ReadScanPage(server, *frame->outcome);
  if (!page) return false;
  const auto inside = [&](std::string_view part) {
    return part.empty() || (part.begin() >= bytes.begin() && part.end() <= bytes.end());
  };
  for (const hbase::Row& row : page->pieces) {
    Require(!row.key.empty() && inside(row.key), "a row has a key from the reply");
    for (const hbase::Cell& cell : row.cells) {
      Require(inside(cell.family) && inside(cell.qualifier) && inside(cell.value),
              "a cell is from the reply");
    }
  }
  return true;
}

// A line for a row key, one for the columns, and one for each option.
bool ReadMapping(std::string_view text) {
  const std::vector<std::string> lines = Split(text, '\n');
  if (lines.size() < 2) return false;
  std::vector<cells::SqlColumn> columns;
  for (const char letter : lines[1].substr(0, 20)) {
    const auto nature = static_cast<cells::SqlColumn::Nature>(letter & 3);
    const bool number = nature == cells::SqlColumn::Nature::kNumber;
    columns.push_back({"c" + std::to_string(columns.size()), nature, number ? 8U : 0U, number});
  }
  cells::Options options;
  for (const std::string& line : std::span(lines).subspan(2))
    options[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);

  Result<cells::Design> design = cells::ReadOptions(options);
  if (!design || columns.empty()) return false;
  auto slots = PlaceColumns(options, columns, *design);
  if (!slots) return false;
  Require(slots->size() == columns.size(), "each column has a slot");
  design->slots = std::move(*slots);
  std::vector<format::Value> row(columns.size());
  std::string joined;
  if (design->mapped() && SplitKey(*design, lines[0], row) && JoinKey(*design, row, joined))
    Require(joined == lines[0], "a row key's parts make that key");
  return true;
}

}  // namespace

Target ReplyTarget() {
  hbase::pb::ScanReply page;
  page.set_more_in_scan(true);
  page.set_more_in_region(false);
  std::string cells;
  for (const char* key : {"a", "b"}) {
    AppendCells(cells, hbase::Mutation{.row = key, .cells = {{"f", "q", "value"}, {"g", "", ""}}});
    page.add_cell_counts(2);
    page.add_partial(false);
  }
  hbase::pb::ReplyHeader failed;
  failed.mutable_exception()->set_java_class("org.apache.hadoop.hbase.RegionTooBusyException");
  failed.mutable_exception()->set_stack_trace("busy\n\tat a line");
  return {"reply", ReadReply, {Frame({}, page.SerializeAsString(), cells), Frame(failed, "", "")}};
}

Target MappingTarget() {
  return {"mapping",
          ReadMapping,
          {"k\n01\nVERSIONS=3\nTTL=60\nCOMPRESSION=zstd\nNUMREGIONS=4\nSPLITALGO=UniformSplit",
           "k\n1101\nHBASE_TABLE=space:t\nEXTERNAL=YES\nMAPPING=:key,f:a,f:n#b,g:",
           "a_b\n1110\nMAPPING=:key,:key,f:pre.*,:timestamp\nKEY_SEPARATOR=_\nHIDE_PREFIX=YES"}};
}

}  // namespace coldbase::fuzz
