// A client for HBase's native RPC.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/admin.h"
#include "hbase/data.h"
#include "hbase/options.h"
#include "hbase/scanner.h"

namespace coldbase::hbase {

// Thread-safe. Every call with a deadline uses the network, retries whatever is safe to retry, and
// returns by that deadline. A table that does not exist is kMissing.
class Client {
 public:
  // Starts the network thread. Nothing is looked up or connected to before the first call.
  static Result<std::unique_ptr<Client>> Create(std::string_view uri, Options options = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  // No call may be in progress when the client is destroyed.
  ~Client();

  // Returns one row for each key, in order.
  Result<std::vector<Row>> Get(const TableName& table, std::span<const std::string_view> keys,
                               const Selection& columns, Deadline deadline,
                               const Versions& versions = {});
  Result<Row> Get(const TableName& table, std::string_view key, const Selection& columns,
                  Deadline deadline);

  // Applies the mutations in any order, each at least once. A retried mutation may even be applied
  // after this call has returned, so give explicit timestamps to cells that will change again.
  // After kUnreachable, no mutation has been applied. After any other failure, any of them may have
  // been.
  Status Mutate(const TableName& table, std::span<const Mutation> mutations, Durability durability,
                Deadline deadline);

  // HBase's checkAndMutate. Applies the mutation, at most once, if its row meets the condition, and
  // returns whether it did. kUnknownOutcome means that the mutation may have been applied, or may
  // be applied later. After any other failure it is never applied. Cells at kServerTime get a
  // timestamp no lower than that of the cell that was compared.
  Result<bool> MutateIf(const TableName& table, const Condition& condition,
                        const Mutation& mutation, Durability durability, Deadline deadline);

  // HBase's increment and append. Combines the put's values with the stored values, at most once,
  // and returns the new cells. kUnknownOutcome means the same as for MutateIf.
  Result<Row> Combine(const TableName& table, Combination combination, const Mutation& put,
                      Durability durability, Deadline deadline);

  Scanner OpenScanner(TableName table, Scan scan);
  std::unique_ptr<Scanner> NewScanner(TableName table, Scan scan) {
    return std::make_unique<Scanner>(*cluster_, std::move(table), std::move(scan));
  }
  Admin admin() { return Admin(*cluster_); }

 private:
  explicit Client(std::unique_ptr<Cluster> cluster);

  std::unique_ptr<Cluster> cluster_;
};

}  // namespace coldbase::hbase
