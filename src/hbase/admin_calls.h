// What the parts of Admin share.
#pragma once

#include <string>
#include <string_view>

#include "base/random.h"
#include "hbase/admin.h"
#include "hbase/cluster.h"
#include "hbase/proto/admin.pb.h"

namespace coldbase::hbase {

using AttributeList = google::protobuf::RepeatedPtrField<pb::Attribute>;

void FillAttributes(AttributeList& list, const Attributes& attributes);
Attributes ReadAttributes(const AttributeList& list);

// The calls of one operation to whichever server is the master.
class MasterCalls {
 public:
  MasterCalls(Cluster& cluster, Deadline deadline) : cluster_(cluster), deadline_(deadline) {}

  template <typename Answer>
  Result<Answer> Ask(std::string_view method, const google::protobuf::MessageLite& message) {
    const Request request{Service::kMaster, method, message.SerializeAsString()};
    Retry retry = cluster_.RetryUntil(deadline_);
    return retry.Run([&]() -> Attempt<Answer> {
      CB_ATTEMPT(master_, cluster_.registry.Find(Registry::Role::kMaster, retry.ForCall()));
      auto answer = cluster_.transport.Ask<Answer>(master_, request, retry.ForCall());
      maybe_executed_ |= answer || answer.error().maybe_executed;
      if (!answer && answer.error().remedy != Remedy::kGiveUp) {
        cluster_.registry.Forget(Registry::Role::kMaster, master_);
      }
      return answer;
    });
  }

  // Starts a procedure and waits for its end. The nonce makes a repeated request join the first.
  template <typename Message>
  Status Change(std::string_view method, Message message) {
    message.set_nonce_group(RandomId());
    message.set_nonce(RandomId());
    const auto procedure = Ask<pb::Procedure>(method, message);
    return Conclude(procedure ? Await(*procedure) : Fail(procedure.error()));
  }

  // For a change: kUnreachable promises that nothing was changed.
  Status Conclude(Status status) const {
    if (status.Is(ErrorCode::kUnreachable) && maybe_executed_) {
      status.error().code = ErrorCode::kUnknownOutcome;
    }
    return status;
  }

  std::string Where() const { return "HBase at " + master_.ToString(); }

 private:
  Status Await(const pb::Procedure& procedure);

  Cluster& cluster_;
  const Deadline deadline_;
  Endpoint master_;
  bool maybe_executed_ = false;
};

}  // namespace coldbase::hbase
