#include "mariadb/workarounds/shadow_guard.h"

#include <memory>
#include <utility>

#include "mariadb/workarounds/statement_end.h"

namespace coldbase::mariadb {
namespace {

// The server calls no engine between the failed write and its point of no return. But in between it
// takes an exclusive metadata lock on the table, and backs out cleanly if it cannot. So while this
// object exists, a second lock owner holds a shared lock, and the statement does not wait for
// locks.
class ExclusiveLockBlocker {
 public:
  ExclusiveLockBlocker(THD* thd, const MDL_key* table)
      : thd_(thd), timeout_(std::exchange(thd->variables.lock_wait_timeout, 0)) {
    owner_.init(thd);
    // This type is granted even under LOCK TABLES, and ahead of waiting writers.
    MDL_REQUEST_INIT_BY_KEY(&request_, table, MDL_SHARED_HIGH_PRIO, MDL_EXPLICIT);
    owner_.try_acquire_lock(&request_);
  }
  ExclusiveLockBlocker(const ExclusiveLockBlocker&) = delete;
  ExclusiveLockBlocker& operator=(const ExclusiveLockBlocker&) = delete;
  ~ExclusiveLockBlocker() {
    if (request_.ticket != nullptr) owner_.release_lock(request_.ticket);
    owner_.destroy();
    // SET STATEMENT may have put back the session's own value by now.
    if (thd_->variables.lock_wait_timeout == 0) thd_->variables.lock_wait_timeout = timeout_;
  }

 private:
  THD* const thd_;
  const ulong timeout_;
  MDL_context owner_;
  MDL_request request_;
};

// Of the statement that this thread is running.
thread_local std::unique_ptr<ExclusiveLockBlocker> lock_blocker;

// The server reports the shadow files to the engine of the first partition. If a definition lists
// its subpartitions, it names an engine only for those, and so no engine would get the report.
void NameEngineOfFirstPartition(partition_info& scheme) {
  partition_element& first = *scheme.partitions.head();
  if (first.engine_type == nullptr) first.engine_type = scheme.default_engine_type;
}

}  // namespace

void RequireShadowFiles(THD* thd, TABLE& table) {
  if (table.part_info == nullptr) return;
  NameEngineOfFirstPartition(*table.part_info);
  const bool takes_away = (thd->lex->alter_info.partition_flags &
                           (ALTER_PARTITION_DROP | ALTER_PARTITION_CONVERT_OUT)) != 0;
  // The server marks the table whose partitions it is about to change. The mark is gone when it
  // locks the table again afterwards, under LOCK TABLES.
  if (lock_blocker || !takes_away || !table.needs_reopen()) return;
  if (!AtStatementEnd(thd, [] { lock_blocker.reset(); })) throw std::bad_alloc();
  lock_blocker = std::make_unique<ExclusiveLockBlocker>(thd, table.mdl_ticket->get_key());
}

void NoteShadowFilesWritten() { lock_blocker.reset(); }

Status CheckShadowFilesWritten(const THD* thd) {
  // The failed write has raised an error, which is the one that the client will get.
  if (!thd->is_error()) return {};
  return Fail(ErrorCode::kRefused, "the table's new definition could not be written");
}

}  // namespace coldbase::mariadb
