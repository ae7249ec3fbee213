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
#include "hbase/sync_barrier.h"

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

// Sends a write to the mutation's region. It retries only when the write has certainly not been
// applied. `encode` builds the request for a region's name, and `read` extracts the answer from the
// reply.
template <typename Answer, typename Encode, typename Read>
Result<Answer> WriteOnce(Cluster& cluster, const TableName& table, const Mutation& mutation,
                         Deadline deadline, const Encode& encode, const Read& read) {
  CB_TRY(CheckMutation(mutation));
  Retry retry = cluster.RetryUntil(deadline);
  return retry.Run([&]() -> Attempt<Answer> {
    CB_ATTEMPT(const RegionPtr region,
               cluster.locator.Locate(table, mutation.row, Side::kAt, retry.ForCall()));
    const auto reply =
        cluster.transport.Call(region->server, encode(region->name), retry.ForCall());
    Attempt<Answer> answer = reply ? read(region->server, *reply) : Faulted(reply.error());
    if (answer) return answer;

    Fault& fault = answer.error();
    cluster.locator.Report(region, fault);
    if (fault.maybe_executed) {
      fault.remedy = Remedy::kGiveUp;
      fault.error.code = ErrorCode::kUnknownOutcome;
    }
    return answer;
  });
}

// Sends `message` with the mutation's cells, at most once. `read` gives the answer in a reply, or
// nullopt if that is malformed.
template <typename Answer, typename Read>
Result<Answer> MutateOnce(Cluster& cluster, const TableName& table, const Mutation& mutation,
                          pb::MutateRequest& message, Deadline deadline, const Read& read) {
  const auto encode = [&](std::string_view region) {
    Fill(*message.mutable_region(), region);
    Request request{.method = "Mutate", .message = message.SerializeAsString()};
    AppendCells(request.cell_block, mutation);
    return request;
  };
  const auto parse = [&](const Endpoint& server, const Reply& reply) -> Attempt<Answer> {
    CB_ATTEMPT(const auto parsed, Parse<pb::MutateReply>(server, reply.message));
    if (std::optional<Answer> answer = read(parsed, reply)) return std::move(*answer);
    return Faulted(Malformed(server));
  };
  return WriteOnce<Answer>(cluster, table, mutation, deadline, encode, parse);
}

// Client::MutateIf for a mutation that needs a sync barrier. Both travel in one call, so the server
// syncs the mutation even if the reply is lost and the caller learns the outcome by reading.
Result<bool> MutateIfWithBarrier(Cluster& cluster, const TableName& table,
                                 const Condition& condition, const Mutation& mutation,
                                 Deadline deadline) {
  const auto encode = [&](std::string_view region) {
    Request request{.method = "Multi"};
    pb::MultiRequest message;
    const auto add = [&](const Mutation& write) {
      pb::MultiRequest::RegionActions& actions = *message.add_regions();
      Fill(*actions.mutable_region(), region);
      pb::MultiRequest::Action& action = *actions.add_actions();
      action.set_index(0);
      Fill(*action.mutable_mutation(), write, Durability::kSynced);
      AppendCells(request.cell_block, write);
    };
    add(mutation);
    add(SyncMarker(mutation));
    *message.mutable_regions(0)->mutable_condition() = ToMessage(mutation.row, condition);
    request.message = message.SerializeAsString();
    return request;
  };
  bool synced = false;
  const auto read = [&](const Endpoint& server, const Reply& reply) -> Attempt<bool> {
    CB_ATTEMPT(const auto message, Parse<pb::MultiReply>(server, reply.message));
    if (message.regions_size() != 2) return Faulted(Malformed(server));
    const pb::MultiReply::RegionOutcomes& write = message.regions(0);
    const pb::MultiReply::RegionOutcomes& barrier = message.regions(1);
    if (write.has_exception()) return Faulted(ToFault(server, write.exception()));
    if (!write.has_processed()) return Faulted(Malformed(server));
    synced = !barrier.has_exception() && barrier.outcomes_size() == 1 &&
             !barrier.outcomes(0).has_exception();
    return write.processed();
  };
  CB_ASSIGN(const bool applied, WriteOnce<bool>(cluster, table, mutation, deadline, encode, read));
  if (!applied || synced) return applied;
  const Mutation marker = SyncMarker(mutation);
  const Status retried = MutateRows(cluster, table, {&marker, 1}, Durability::kSynced, deadline);
  if (!retried) return Fail(ErrorCode::kUnknownOutcome, retried.error().message);
  return true;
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
  if (NeedsSyncBarrier(BytesToSync(mutation, durability))) {
    return MutateIfWithBarrier(*cluster_, table, condition, mutation, deadline);
  }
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
