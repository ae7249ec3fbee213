#include "tiering/archived_table/server_identity.h"

#include <fmt/core.h>

#include "base/interrupt.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kUuidPrefix = "uuid ";

// For an InnoDB table, MariaDB's `create_time` is the ctime of the .frm file, which no copying tool
// can preserve. The ledger is used because Coldbase never alters it.
std::string LedgerFileTime(const ArchiveNames& names) {
  return fmt::format(
      "(SELECT create_time FROM information_schema.tables WHERE table_schema = {} AND "
      "table_name = {})",
      sql::QuoteText(names.ledger.database), sql::QuoteText(names.ledger.table));
}

}  // namespace

Result<ServerIdentity> ServerIdentity::Of(sql::Connection& hot, const ArchiveNames& names) {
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
  // Both the place and `data_id` must differ, because each can change on the same server. A new
  // container changes the place, and a chown of the files or a new server_id changes `data_id`.
  if (SamePlace(other)) return false;
  if (data_id != other.data_id) return true;
  // A plain copy of MySQL's files keeps the server's UUID. The same UUID in a second data directory
  // on one host is therefore taken for a copy, although it may be a move.
  return data_id.starts_with(kUuidPrefix) && host == other.host && directory != other.directory;
}

std::string ServerIdentity::Shown() const {
  return fmt::format("{}:{} ({})", host, port, directory);
}

Status WaitUntilCopiesDiffer(sql::Connection& hot, const ArchiveNames& names) {
  if (!hot.is_mariadb()) return {};
  CB_ASSIGN(const bool too_new, hot.Number("SELECT SYSDATE() <= " + LedgerFileTime(names)));
  return too_new ? Sleep(std::chrono::seconds(1)) : Status();
}

}  // namespace coldbase::tiering
