#pragma once

#include <algorithm>
#include <cstdint>

#include "base/result.h"
#include "mariadb/server.h"
#include "mariadb/workarounds/handler_calls.h"

namespace coldbase::mariadb {

// Shows the statement's state and progress in SHOW PROCESSLIST, for as long as this object lives.
class ProgressReport {
 public:
  ProgressReport(THD* thd, const char* state, std::uint64_t total)
      : thd_(thd), total_(std::max<std::uint64_t>(total, 1)), old_state_(thd->proc_info) {
    thd->proc_info = state;
    thd_progress_init(thd, 1);
  }
  ProgressReport(const ProgressReport&) = delete;
  ProgressReport& operator=(const ProgressReport&) = delete;
  ~ProgressReport() {
    thd_progress_end(thd_);
    thd_->proc_info = old_state_;
  }

  // As table::Progress. It fails once the statement has been killed.
  Status operator()(std::uint64_t entries) {
    if ((done_ + entries) / kReportEvery != done_ / kReportEvery) {
      thd_progress_report(thd_, std::min(done_ + entries, total_), total_);
    }
    done_ += entries;
    return IsKilled(*thd_) ? InterruptedError() : Status();
  }

 private:
  static constexpr std::uint64_t kReportEvery = 1024;

  THD* thd_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  const char* old_state_;
};

}  // namespace coldbase::mariadb
