#include "mariadb/workarounds/background_session.h"

// The server exports these for InnoDB, but no header declares them.
THD* create_background_thd();           // NOLINT(readability-identifier-naming)
void destroy_background_thd(THD* thd);  // NOLINT(readability-identifier-naming)

namespace coldbase::mariadb {
namespace {

// my_thread_init, which create_background_thd calls, leaves the thread without instrumentation.
THD* NewBackgroundThd() {
  PSI_thread* const instrumentation = PSI_CALL_get_thread();
  THD* const thd = create_background_thd();
  PSI_CALL_set_thread(instrumentation);
  return thd;
}

}  // namespace

BackgroundSession::BackgroundSession() : thd_(NewBackgroundThd()) {
  thd_->security_ctx->skip_grants();
  thd_->variables.sql_log_bin = 0;
  thd_->variables.option_bits &= ~OPTION_BIN_LOG;
  thd_->variables.sql_mode = 0;
  thd_->variables.tx_read_only = 0;
  thd_->tx_read_only = false;
}

BackgroundSession::~BackgroundSession() {
  THD* const before = current_thd;
  set_current_thd(nullptr);
  destroy_background_thd(thd_);
  set_current_thd(before);
}

BackgroundSession::Attached::Attached(const BackgroundSession& session)
    : thd_(session.thd_),
      thd_before_(current_thd),
      own_variables_(thd_->mysys_var),
      instrumentation_before_(PSI_CALL_get_thread()) {
  PSI_CALL_set_thread(nullptr);
  thd_->mysys_var = my_thread_var;
  // The server measures how much stack is left from here.
  thd_->thread_stack = thd_before_ != nullptr ? thd_before_->thread_stack : this;
  set_current_thd(thd_);
}

BackgroundSession::Attached::~Attached() {
  set_current_thd(thd_before_);
  thd_->mysys_var = own_variables_;
  PSI_CALL_set_thread(instrumentation_before_);
}

}  // namespace coldbase::mariadb
