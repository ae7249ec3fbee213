#include "hbase/admin_calls.h"

#include <chrono>
#include <thread>

namespace coldbase::hbase {

void FillAttributes(AttributeList& list, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    pb::Attribute& attribute = *list.Add();
    attribute.set_name(name);
    attribute.set_value(value);
  }
}

Attributes ReadAttributes(const AttributeList& list) {
  Attributes attributes;
  for (const pb::Attribute& attribute : list) attributes[attribute.name()] = attribute.value();
  return attributes;
}

Status MasterCalls::Await(const pb::Procedure& procedure) {
  if (!procedure.has_id()) return Fail(Malformed(master_).error);
  constexpr std::chrono::milliseconds kInterval(20);
  while (deadline_.Remaining() > kInterval) {
    std::this_thread::sleep_for(kInterval);
    CB_ASSIGN(const auto reply, Ask<pb::ProcedureReply>("getProcedureResult", procedure));
    if (reply.state() == pb::ProcedureReply::RUNNING) continue;
    if (reply.state() == pb::ProcedureReply::NOT_FOUND) {
      return Fail(ErrorCode::kUnknownOutcome, Where() + " has forgotten how a change ended");
    }
    if (!reply.has_failure()) return {};
    const pb::ProcedureReply::Exception& exception = reply.failure().exception();
    return Fail(
        FromException(master_, exception.java_class(), exception.text(), /*do_not_retry=*/true)
            .error);
  }
  return Fail(ErrorCode::kUnknownOutcome, Where() + " has not finished a change in time");
}

}  // namespace coldbase::hbase
