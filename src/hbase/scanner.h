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

// Gives each row of a range once, whole and in order, whatever becomes of regions, leases and
// replies meanwhile. It is not a snapshot: a row written during the scan may or may not be seen.
// For one thread at a time. Must not outlive its client.
class Scanner {
 public:
  Scanner(Cluster& cluster, TableName table, Scan scan);
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  // Tells the server, without waiting.
  ~Scanner();

  // The next rows; none only at the end. After a failure, another call carries on from there.
  Result<std::vector<Row>> Next(Deadline deadline);
  // As Next, but it returns after one reply, which has no rows if a filter has passed none yet.
  // After a fault, the deadline of that call holds until the scan has got further.
  Result<std::vector<Row>> NextReply(Deadline deadline);
  // Asks for the next rows without waiting for them, so that the server works while the caller
  // does.
  void ReadAhead(Deadline deadline);
  bool finished() const { return finished_; }
  // The most that one reply from now on brings.
  void set_page_rows(std::size_t rows) { page_rows_ = rows; }

 private:
  // A scanner on a server. It is dropped at any fault: a request that is sent to it twice can skip
  // rows, so the only safe way on is a new one, after the last row that was given out.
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
  Transport::Pending Ask(Deadline deadline);
  Attempt<std::vector<Row>> Step(const Retry& retry);
  Attempt<std::vector<Row>> Exchange(Deadline deadline);
  std::string NextRequest();
  Attempt<std::vector<Row>> Assemble(ScanPage& page);
  bool InRange(std::string_view key) const;
  void PassRow(std::string_view key);
  void PassRegion(const Region& region);
  void DropSession();

  Cluster& cluster_;
  const TableName table_;
  Scan rest_;  // Its range and its limit shrink as rows are given out.
  bool include_from_ = true;
  bool finished_ = false;
  std::size_t page_rows_ = SIZE_MAX;
  Session session_;
  std::optional<Retry> retry_;
  bool set_back_ = false;  // A fault has made it begin again, and it has passed nothing since.
};

}  // namespace coldbase::hbase
