#include "mariadb/workarounds/tier_mark.h"

#include <fmt/core.h>

#include <charconv>

#include "mariadb/workarounds/innodb_hooks.h"
#include "table/codec/record_bytes.h"

namespace coldbase::mariadb {
namespace {

constexpr std::string_view kMarkStart = "coldbase_tiered(";

}  // namespace

std::string MarkText(db::TierId tier) { return fmt::format("{}{})", kMarkStart, tier); }

// Each expression has its kind, its field, the lengths of its text and of its name, and those two.
db::TierId TierOf(const TABLE_SHARE& share) {
  if (share.table_check_constraints == 0 || share.frm_version < FRM_VER_EXPRESSSIONS) return 0;
  std::string_view rest = table::ViewOf(share.vcol_defs.str, share.vcol_defs.length);
  while (rest.size() >= FRM_VCOL_NEW_HEADER_SIZE) {
    const uchar* const header = table::BytesOf(rest);
    const std::size_t text_at = FRM_VCOL_NEW_HEADER_SIZE + header[5];
    if (text_at > rest.size()) break;
    const std::string_view text = rest.substr(text_at, uint2korr(header + 3));
    rest.remove_prefix(text_at + text.size());
    if (header[0] != VCOL_CHECK_TABLE || !text.starts_with(kMarkStart)) continue;
    db::TierId tier = 0;
    std::from_chars(text.begin() + kMarkStart.size(), text.end(), tier);
    if (text == MarkText(tier)) return tier;
  }
  return 0;
}

db::TierId TierOfFile(THD* thd, const char* path) {
  const OwnHandlers own;
  Dummy_error_handler quiet;
  thd->push_internal_handler(&quiet);
  TABLE_SHARE share;
  InitShareForFile(thd, share, path);
  const db::TierId tier = open_table_def(thd, &share) == OPEN_FRM_OK ? TierOf(share) : 0;
  free_table_share(&share);
  thd->pop_internal_handler();
  return tier;
}

}  // namespace coldbase::mariadb
