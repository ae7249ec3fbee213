#include "hbase/batch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "hbase/cell_block.h"
#include "hbase/messages.h"
#include "hbase/sync_barrier.h"

namespace coldbase::hbase {
namespace {

// The limits of one Multi call. The last action added may take a call past them.
constexpr std::size_t kCallBytes = std::size_t{2} << 20;
constexpr std::size_t kCallActions = 2000;
// This bounds the memory of encoded requests in flight, and one caller's share of the servers'
// queues.
constexpr std::size_t kFullCallsPerRound = 8;

struct Action {
  std::string_view row;
  std::size_t other_bytes = 0;  // The size of its cells, or of the names of its columns.
  // The remaining members are only for writes that must be synced. See sync_barrier.h.
  std::size_t log_bytes = 0;
  // If this write needs a barrier by itself, the index of its marker action.
  std::optional<std::size_t> marker;
  bool is_marker = false;  // A marker is sent only as a barrier, or to retry a barrier.
};

// Writes the action with this index into a request.
using Encoder = std::function<void(std::size_t, pb::MultiRequest::Action&, std::string& cells)>;

// The actions that are sent in one Multi call, grouped by region.
struct MultiCall {
  struct Part {
    RegionPtr region;
    std::vector<std::size_t> indexes;
    std::size_t log_bytes = 0;
  };

  std::vector<Part> parts;
  std::size_t actions = 0;
  std::size_t bytes = 0;

  const Endpoint& server() const { return parts.front().region->server; }
  bool Full() const { return bytes >= kCallBytes || actions >= kCallActions; }

  void Add(const RegionPtr& region, std::size_t index, const Action& action) {
    auto part = std::ranges::find(parts, region, &Part::region);
    if (part == parts.end()) part = parts.insert(part, {region});
    part->indexes.push_back(index);
    part->log_bytes += action.log_bytes;
    ++actions;
    bytes += action.row.size() + action.other_bytes;
  }

  // Adds a barrier for each large part. A barrier that fails is retried like any other action.
  void AddSyncBarriers(std::span<const Action> all) {
    for (std::size_t i = 0, count = parts.size(); i < count; ++i) {
      if (!NeedsSyncBarrier(parts[i].log_bytes)) continue;
      // If the last write is small, send it separately as the barrier. That avoids writing a marker
      // to the table.
      const std::size_t last = parts[i].indexes.back();
      const std::optional<std::size_t> marker = all[last].marker;
      if (marker) {
        ++actions;
      } else {
        parts[i].indexes.pop_back();
      }
      parts.push_back({parts[i].region, {marker.value_or(last)}});
    }
  }
};

// The outcome of each action of a call, in the order of its parts.
using Outcomes = std::vector<Attempt<Row>>;

// Fills `outcomes` from the reply for one part. Returns false unless every action is answered
// exactly once, with cells of its own row.
bool ReadPart(const MultiCall::Part& part, std::span<const Action> actions,
              const pb::MultiReply::RegionOutcomes& answers, RowReader& cells,
              std::span<Attempt<Row>> outcomes) {
  const Endpoint& server = part.region->server;
  if (answers.has_exception()) {
    std::ranges::fill(outcomes, Faulted(ToFault(server, answers.exception())));
    return true;
  }
  if (std::cmp_not_equal(answers.outcomes_size(), outcomes.size())) return false;
  std::vector<bool> answered(outcomes.size());
  for (const pb::MultiReply::Outcome& answer : answers.outcomes()) {
    const std::size_t position = answer.index();
    if (!answer.has_index() || position >= answered.size() || answered[position]) return false;
    answered[position] = true;
    if (answer.has_exception()) {
      outcomes[position] = Faulted(ToFault(server, answer.exception()));
      continue;
    }
    if (!answer.has_result() || answer.result().inline_cells_size() > 0) return false;
    std::optional<Row> row = cells.Next(answer.result().cell_count());
    if (!row || (!row->cells.empty() && row->key != actions[part.indexes[position]].row))
      return false;
    outcomes[position] = std::move(*row);
  }
  return true;
}

Attempt<Outcomes> ReadOutcomes(const MultiCall& call, std::span<const Action> actions,
                               const Reply& reply) {
  CB_ATTEMPT(const auto message, Parse<pb::MultiReply>(call.server(), reply.message));
  if (std::cmp_not_equal(message.regions_size(), call.parts.size())) {
    return Faulted(Malformed(call.server()));
  }
  Outcomes outcomes(call.actions);
  std::span<Attempt<Row>> rest(outcomes);
  RowReader cells(reply);
  auto answers = message.regions().begin();
  for (const MultiCall::Part& part : call.parts) {
    if (!ReadPart(part, actions, *answers++, cells, rest.first(part.indexes.size()))) {
      return Faulted(Malformed(call.server()));
    }
    rest = rest.subspan(part.indexes.size());
  }
  if (!cells.Finished()) return Faulted(Malformed(call.server()));
  return outcomes;
}

class Batch {
 public:
  Batch(Cluster& cluster, const TableName& table, std::vector<Action> actions, Encoder encode)
      : cluster_(cluster),
        table_(table),
        actions_(std::move(actions)),
        encode_(std::move(encode)),
        rows_(actions_.size()) {
    for (std::size_t index = actions_.size(); index-- > 0;) {
      if (!actions_[index].is_marker) waiting_.push_back(index);
    }
  }

  Result<std::vector<Row>> Run(Deadline deadline) {
    Retry retry = cluster_.RetryUntil(deadline);
    while (!waiting_.empty()) {
      const std::vector<MultiCall> calls = BuildCalls(retry);
      std::vector<Transport::Pending> in_flight;
      in_flight.reserve(calls.size());
      for (const MultiCall& call : calls) {
        in_flight.push_back(cluster_.transport.Start(call.server(), Encode(call), retry.ForCall()));
      }
      for (std::size_t i = 0; i < calls.size(); ++i) ApplyReply(calls[i], in_flight[i].Wait());
      if (const auto fault = std::exchange(worst_fault_, std::nullopt))
        CB_TRY(retry.BackOff(*fault));
    }
    return std::move(rows_);
  }

  bool maybe_executed() const { return maybe_executed_; }

 private:
  // Removes as many actions from `waiting_` as one round can carry, and groups them into calls.
  std::vector<MultiCall> BuildCalls(const Retry& retry) {
    std::vector<MultiCall> calls;
    while (!waiting_.empty()) {
      const std::size_t index = waiting_.back();
      const Action& action = actions_[index];
      const auto region = cluster_.locator.Locate(table_, action.row, Side::kAt, retry.ForCall());
      if (!region) {
        RecordFault(region.error());
        break;
      }
      auto call = std::ranges::find_if(calls, [&](const MultiCall& candidate) {
        return !candidate.Full() && candidate.server() == (*region)->server;
      });
      if (call == calls.end()) {
        if (std::ranges::count_if(calls, &MultiCall::Full) >= std::ptrdiff_t{kFullCallsPerRound})
          break;
        call = calls.emplace(call);
      }
      call->Add(*region, index, action);
      waiting_.pop_back();
    }
    for (MultiCall& call : calls) call.AddSyncBarriers(actions_);
    return calls;
  }

  Request Encode(const MultiCall& call) const {
    Request request{.method = "Multi"};
    request.cell_block.reserve(call.bytes);
    pb::MultiRequest message;
    for (const MultiCall::Part& part : call.parts) {
      pb::MultiRequest::RegionActions& region = *message.add_regions();
      Fill(*region.mutable_region(), part.region->name);
      std::uint32_t position = 0;
      for (const std::size_t index : part.indexes) {
        pb::MultiRequest::Action& action = *region.add_actions();
        action.set_index(position++);
        encode_(index, action, request.cell_block);
      }
    }
    request.message = message.SerializeAsString();
    return request;
  }

  // Records the actions that succeeded, and queues the rest for another attempt.
  void ApplyReply(const MultiCall& call, const Attempt<Reply>& reply) {
    auto outcomes = reply ? ReadOutcomes(call, actions_, *reply) : Faulted(reply.error());
    if (reply) read_bytes_ += reply->cell_block.size();
    if (read_bytes_ > cluster_.max_read_bytes) RecordFault(TooMuchToRead(cluster_.max_read_bytes));
    std::size_t position = 0;
    for (const MultiCall::Part& part : call.parts) {
      std::optional<Remedy> reported;
      for (const std::size_t index : part.indexes) {
        Attempt<Row>* const outcome = outcomes ? &(*outcomes)[position++] : nullptr;
        if (outcome != nullptr && *outcome) {
          rows_[index] = std::move(**outcome);
          maybe_executed_ = true;
          continue;
        }
        const Fault& fault = outcome != nullptr ? outcome->error() : outcomes.error();
        // A region can fail partway through its actions, and then reports the same exception for
        // all of them. So any action that a reply reports as failed may have been executed.
        maybe_executed_ |= fault.maybe_executed || outcome != nullptr;
        if (std::exchange(reported, fault.remedy) != fault.remedy) {
          cluster_.locator.Report(part.region, fault);
        }
        RecordFault(fault);
        waiting_.push_back(index);
      }
    }
  }

  void RecordFault(const Fault& fault) {
    if (!worst_fault_ || fault.remedy > worst_fault_->remedy) worst_fault_ = fault;
  }

  Cluster& cluster_;
  const TableName& table_;
  const std::vector<Action> actions_;
  const Encoder encode_;

  std::vector<Row> rows_;
  std::vector<std::size_t> waiting_;  // Indexes of the actions to send, in reverse order.
  std::optional<Fault> worst_fault_;  // The most severe fault of the current round.
  std::size_t read_bytes_ = 0;
  bool maybe_executed_ = false;
};

}  // namespace

Result<std::vector<Row>> GetRows(Cluster& cluster, const TableName& table,
                                 std::span<const std::string_view> keys, const Selection& columns,
                                 const Versions& versions, Deadline deadline) {
  std::vector<Action> actions;
  actions.reserve(keys.size());
  std::size_t name_bytes = 0;
  for (const Columns& family : columns) {
    name_bytes += family.family.size();
    for (const std::string& qualifier : family.qualifiers) name_bytes += 2 + qualifier.size();
  }
  for (const std::string_view key : keys) {
    CB_TRY(CheckRowKey(key));
    actions.push_back({key, name_bytes});
  }
  const auto encode = [&](std::size_t index, pb::MultiRequest::Action& action, std::string&) {
    action.mutable_get()->set_row(std::string(keys[index]));
    Fill(*action.mutable_get()->mutable_columns(), columns);
    FillVersions(*action.mutable_get(), versions);
  };
  return Batch(cluster, table, std::move(actions), encode).Run(deadline);
}

Status MutateRows(Cluster& cluster, const TableName& table, std::span<const Mutation> mutations,
                  Durability durability, Deadline deadline) {
  std::vector<Action> actions;
  actions.reserve(mutations.size());
  std::vector<Mutation> markers;  // Their indexes follow those of the mutations.
  for (const Mutation& mutation : mutations) {
    CB_TRY(CheckMutation(mutation));
    Action& action = actions.emplace_back(
        Action{mutation.row, CellBlockBytes(mutation), BytesToSync(mutation, durability)});
    if (!NeedsSyncBarrier(action.log_bytes)) continue;
    action.marker = mutations.size() + markers.size();
    markers.push_back(SyncMarker(mutation));
  }
  for (const Mutation& marker : markers) {
    actions.push_back(
        {.row = marker.row, .other_bytes = CellBlockBytes(marker), .is_marker = true});
  }
  const auto encode = [&](std::size_t index, pb::MultiRequest::Action& action, std::string& cells) {
    const Mutation& mutation =
        index < mutations.size() ? mutations[index] : markers[index - mutations.size()];
    Fill(*action.mutable_mutation(), mutation, durability);
    AppendCells(cells, mutation);
  };
  Batch batch(cluster, table, std::move(actions), encode);
  const auto done = batch.Run(deadline);
  if (done) return {};
  if (done.Is(ErrorCode::kUnreachable) && batch.maybe_executed()) {
    return Fail(ErrorCode::kUnknownOutcome, done.error().message);
  }
  return Fail(done.error());
}

}  // namespace coldbase::hbase
