#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/data.h"
#include "hbase/fault.h"
#include "hbase/retry.h"
#include "hbase/transport.h"

namespace coldbase::hbase {

struct Cluster;
struct ScanPage;

// Returns each row of a range exactly once, complete and in order, even if regions move or split,
// leases expire or replies are lost. A scan is not a snapshot: a row written during the scan may or
// may not be seen. Not thread-safe. A scanner must not outlive its client.
class Scanner {
 public:
  Scanner(Cluster& cluster, TableName table, Scan scan);
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  // Asks the server to close its scanner, without waiting for the reply.
  ~Scanner();

  // Returns the next rows, or no rows at the end of the scan. After a failure, another call resumes
  // the scan.
  Result<std::vector<Row>> Next(Deadline deadline);
  // Like Next, but returns after one reply, which has no rows if a filter rejected them all. After
  // a fault has restarted the scan, later calls keep the earlier call's deadline until the scan
  // makes progress.
  Result<std::vector<Row>> NextReply(Deadline deadline);
  // Asks for the next rows without waiting for them, so that the server works while the caller
  // does.
  void ReadAhead(Deadline deadline);
  bool finished() const { return finished_; }
  // Limits the number of rows in each later reply.
  void set_page_rows(std::size_t rows) { page_rows_ = rows; }

 private:
  // A server-side scanner. It is dropped after any fault, because resending a request to it can
  // skip rows. The scan resumes with a new server-side scanner, after the last row that was
  // returned.
  struct Session {
    std::shared_ptr<const Region> region;
    std::optional<std::uint64_t> id;
    std::uint64_t sequence = 0;
    std::optional<Row> unfinished;
    std::size_t bytes_since_row = 0;
    std::optional<Transport::Pending> ahead;
  };

  Result<std::vector<Row>> Fetch(Retry& retry);
  Attempt<void> Locate(Deadline deadline);
  Transport::Pending SendRequest(Deadline deadline);
  Attempt<std::vector<Row>> TryFetch(const Retry& retry);
  Attempt<std::vector<Row>> ReceivePage(Deadline deadline);
  std::string NextRequest();
  Attempt<std::vector<Row>> AssembleRows(ScanPage& page);
  bool InRange(std::string_view key) const;
  void AdvancePastRow(std::string_view key);
  void AdvancePastRegion(const Region& region);
  void DropSession();

  Cluster& cluster_;
  const TableName table_;
  Scan remaining_;  // Its range and its limit shrink as rows are given out.
  bool include_from_ = true;
  bool finished_ = false;
  std::size_t page_rows_ = SIZE_MAX;
  Session session_;
  std::optional<Retry> retry_;
  bool restarted_ = false;  // A fault restarted the scan, and it has made no progress since.
};

}  // namespace coldbase::hbase
