// Helpers that the source files of Admin share.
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

// Makes the calls of one operation to the active master, following a failover if there is one.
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

  // Starts a master procedure and waits for it to end. The nonce makes the master treat a retried
  // request as the same procedure.
  template <typename Message>
  Status Change(std::string_view method, Message message) {
    message.set_nonce_group(RandomId());
    message.set_nonce(RandomId());
    const auto procedure = Ask<pb::Procedure>(method, message);
    return MarkIfInDoubt(procedure ? Await(*procedure) : Fail(procedure.error()));
  }

  // kUnreachable promises that nothing was changed. So if the master may have executed a call, this
  // turns kUnreachable into kUnknownOutcome.
  Status MarkIfInDoubt(Status status) const {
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
