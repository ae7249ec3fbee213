#include "tiering/history/server_identity.h"

#include <fmt/core.h>

#include "base/interrupt.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kUuidPrefix = "uuid ";

// For an InnoDB table, MariaDB's `create_time` is the ctime of the .frm file, which no copying tool
// can preserve. The ledger is used because Coldbase never alters it.
std::string LedgerFileTime(const Names& names) {
  return fmt::format(
      "(SELECT create_time FROM information_schema.tables WHERE table_schema = {} AND "
      "table_name = {})",
      sql::QuoteText(names.ledger.database), sql::QuoteText(names.ledger.table));
}

}  // namespace

Result<ServerIdentity> ServerIdentity::Of(sql::Connection& hot, const Names& names) {
  CB_ASSIGN(const auto records,
            hot.Query(fmt::format("SELECT {}, @@server_id, @@hostname, @@port, @@datadir",
                                  hot.is_mariadb() ? LedgerFileTime(names) : "@@server_uuid")));
  const sql::Record& row = records.at(0);
  return ServerIdentity{fmt::format("{}{}, server_id {}", hot.is_mariadb() ? "ctime " : kUuidPrefix,
                                    row.Text(0), row.Text(1)),
                        row.Text(2), row.Text(3), row.Text(4)};
}

bool ServerIdentity::SamePlace(const ServerIdentity& other) const {
  return host == other.host && port == other.port && directory == other.directory;
}

bool ServerIdentity::IsNot(const ServerIdentity& other) const {
  // Neither sign is enough alone. A new container changes the place, and a chown of the files or a
  // new server_id changes `data_id`.
  if (SamePlace(other)) return false;
  if (data_id != other.data_id) return true;
  // MySQL shows nothing that a plain copy of its files changes. A second data directory on one host
  // is such a copy, or a move.
  return data_id.starts_with(kUuidPrefix) && host == other.host && directory != other.directory;
}

std::string ServerIdentity::Shown() const {
  return fmt::format("{}:{} ({})", host, port, directory);
}

Status WaitUntilCopiesDiffer(sql::Connection& hot, const Names& names) {
  if (!hot.is_mariadb()) return {};
  CB_ASSIGN(const bool too_new, hot.Number("SELECT SYSDATE() <= " + LedgerFileTime(names)));
  return too_new ? Sleep(std::chrono::seconds(1)) : Status();
}

}  // namespace coldbase::tiering
