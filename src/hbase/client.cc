#include "hbase/client.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <string>
#include <system_error>
#include <utility>

#include "hbase/batch.h"
#include "hbase/cell_block.h"
#include "hbase/cluster.h"
#include "hbase/messages.h"

namespace coldbase::hbase {
namespace {

std::string ProcessUser() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

Request ConditionalRequest(const Region& region, const Condition& condition,
                           const Mutation& mutation, Durability durability) {
  pb::BinaryComparator comparator;
  comparator.mutable_operand()->set_value(std::string(condition.value));

  pb::MutateRequest message;
  Fill(*message.mutable_region(), region.name);
  Fill(*message.mutable_mutation(), mutation, durability);
  pb::Condition& check = *message.mutable_condition();
  check.set_row(std::string(mutation.row));
  check.set_family(std::string(condition.family));
  check.set_qualifier(std::string(condition.qualifier));
  check.set_comparison(pb::Condition::EQUAL);
  check.mutable_comparator()->set_java_class("org.apache.hadoop.hbase.filter.BinaryComparator");
  check.mutable_comparator()->set_content(comparator.SerializeAsString());

  Request request{.method = "Mutate", .message = message.SerializeAsString()};
  request.cell_block.reserve(CellBlockBytes(mutation));
  AppendCells(request.cell_block, mutation);
  return request;
}

}  // namespace

Result<std::unique_ptr<Client>> Client::Create(std::string_view uri, Options options) {
  CB_ASSIGN(Uri parsed, ParseUri(uri));
  if (options.user.empty()) options.user = ProcessUser();
  try {
    return std::unique_ptr<Client>(
        new Client(std::make_unique<Cluster>(std::move(parsed), options)));
  } catch (const std::system_error& error) {
    return Fail(ErrorCode::kInternal,
                std::string("cannot start the HBase client: ") + error.what());
  }
}

Client::Client(std::unique_ptr<Cluster> cluster) : cluster_(std::move(cluster)) {}

Client::~Client() = default;

Result<std::vector<Row>> Client::Get(const TableName& table, std::span<const std::string_view> keys,
                                     const Selection& columns, Deadline deadline,
                                     const Versions& versions) {
  return GetRows(*cluster_, table, keys, columns, versions, deadline);
}

Result<Row> Client::Get(const TableName& table, std::string_view key, const Selection& columns,
                        Deadline deadline) {
  CB_ASSIGN(std::vector<Row> rows, GetRows(*cluster_, table, {&key, 1}, columns, {}, deadline));
  return std::move(rows.front());
}

Status Client::Mutate(const TableName& table, std::span<const Mutation> mutations,
                      Durability durability, Deadline deadline) {
  return MutateRows(*cluster_, table, mutations, durability, deadline);
}

Result<bool> Client::MutateIf(const TableName& table, const Condition& condition,
                              const Mutation& mutation, Durability durability, Deadline deadline) {
  CB_TRY(CheckMutation(mutation));
  Retry retry = cluster_->RetryUntil(deadline);
  return retry.Run([&]() -> Attempt<bool> {
    CB_ATTEMPT(const RegionPtr region,
               cluster_->locator.Locate(table, mutation.row, Side::kAt, retry.ForCall()));
    const auto reply = cluster_->transport.Ask<pb::MutateReply>(
        region->server, ConditionalRequest(*region, condition, mutation, durability),
        retry.ForCall());
    if (reply && reply->has_processed()) return reply->processed();

    Fault fault = reply ? Malformed(region->server) : reply.error();
    cluster_->locator.Report(region, fault);
    // A second try could find the first one's write, and answer that nothing was written.
    if (fault.maybe_executed) {
      fault.remedy = Remedy::kGiveUp;
      fault.error.code = ErrorCode::kUnknownOutcome;
    }
    return Faulted(std::move(fault));
  });
}

Scanner Client::OpenScanner(TableName table, Scan scan) {
  return {*cluster_, std::move(table), std::move(scan)};
}

}  // namespace coldbase::hbase
