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

pb::Condition ToMessage(std::string_view row, const Condition& condition) {
  pb::BinaryComparator comparator;
  comparator.mutable_operand()->set_value(std::string(condition.value));
  pb::Condition check;
  check.set_row(std::string(row));
  check.set_family(std::string(condition.family));
  check.set_qualifier(std::string(condition.qualifier));
  check.set_comparison(pb::Condition::EQUAL);
  check.mutable_comparator()->set_java_class("org.apache.hadoop.hbase.filter.BinaryComparator");
  check.mutable_comparator()->set_content(comparator.SerializeAsString());
  return check;
}

// Sends `message` with the mutation's cells, and again only while it has surely not been applied.
// `read` gives the answer in a reply, or nullopt if that is malformed.
template <typename Answer, typename Read>
Result<Answer> MutateOnce(Cluster& cluster, const TableName& table, const Mutation& mutation,
                          pb::MutateRequest& message, Deadline deadline, const Read& read) {
  CB_TRY(CheckMutation(mutation));
  Retry retry = cluster.RetryUntil(deadline);
  return retry.Run([&]() -> Attempt<Answer> {
    CB_ATTEMPT(const RegionPtr region,
               cluster.locator.Locate(table, mutation.row, Side::kAt, retry.ForCall()));
    Fill(*message.mutable_region(), region->name);
    Request request{.method = "Mutate", .message = message.SerializeAsString()};
    AppendCells(request.cell_block, mutation);
    const auto reply = cluster.transport.Call(region->server, std::move(request), retry.ForCall());
    const auto parsed =
        reply ? Parse<pb::MutateReply>(region->server, reply->message) : Faulted(reply.error());
    if (std::optional<Answer> answer = parsed ? read(*parsed, *reply) : std::nullopt)
      return std::move(*answer);

    Fault fault = parsed ? Malformed(region->server) : parsed.error();
    cluster.locator.Report(region, fault);
    if (fault.maybe_executed) {
      fault.remedy = Remedy::kGiveUp;
      fault.error.code = ErrorCode::kUnknownOutcome;
    }
    return Faulted(std::move(fault));
  });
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
  pb::MutateRequest message;
  Fill(*message.mutable_mutation(), mutation, durability);
  *message.mutable_condition() = ToMessage(mutation.row, condition);
  const auto read = [](const pb::MutateReply& answer, const Reply& /*reply*/) {
    return answer.has_processed() ? std::optional(answer.processed()) : std::nullopt;
  };
  return MutateOnce<bool>(*cluster_, table, mutation, message, deadline, read);
}

Result<Row> Client::Combine(const TableName& table, Combination combination, const Mutation& put,
                            Durability durability, Deadline deadline) {
  pb::MutateRequest message;
  Fill(*message.mutable_mutation(), put, durability);
  message.mutable_mutation()->set_kind(combination == Combination::kAdd ? pb::Mutation::INCREMENT
                                                                        : pb::Mutation::APPEND);
  const auto read = [](const pb::MutateReply& answer, const Reply& reply) {
    const std::size_t cells = answer.result().cell_count();
    return cells == 0 ? std::nullopt : RowReader(reply).Next(cells);
  };
  return MutateOnce<Row>(*cluster_, table, put, message, deadline, read);
}

Scanner Client::OpenScanner(TableName table, Scan scan) {
  return {*cluster_, std::move(table), std::move(scan)};
}

}  // namespace coldbase::hbase
