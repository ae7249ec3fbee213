// Parsing encoded data blocks without a store.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "format/data_block.h"
#include "format/data_block_builder.h"

namespace coldbase::format {

using Block = std::shared_ptr<const DataBlock>;

inline EncodedBlock Whole(std::string_view payload) { return {.payload = std::string(payload)}; }

inline SharedPayload InEnvelope(std::string_view payload) {
  auto sealed = std::make_shared<const std::string>(Seal(Kind::kColumn, "", payload));
  return {sealed, Unseal(Kind::kColumn, "", *sealed).value()};
}

// Returns the block with all its columns attached.
inline Result<Block> Parse(const EncodedBlock& encoded) {
  CB_ASSIGN(Block block, DataBlock::Parse(encoded.kind, InEnvelope(encoded.payload)));
  for (const auto& [number, payload] : encoded.columns) {
    if (number < block->columns()) CB_TRY(block->Attach(number, InEnvelope(payload)));
  }
  for (std::size_t column = 0; column < block->columns(); ++column) {
    if (!block->Has(column)) return Fail(ErrorCode::kCorrupt, "a column is absent");
  }
  return block;
}

}  // namespace coldbase::format
