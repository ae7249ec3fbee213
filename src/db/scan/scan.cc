#include "db/scan/scan.h"

namespace coldbase::db {

void Scan::Attach(IndexCursor& cursor, std::string end) {
  spec_.end = std::move(end);
  cursor_ = &cursor;
  // A join seeks again and again, and keeps its runs.
  for (std::size_t layer = runs_.size(); layer < cursor.CountReplaceableRuns(); ++layer) {
    runs_.emplace_back(spec_, cursor.RunAt(layer), cursor.OpenKeysAbove(layer));
    cursor.ReplaceLayer(layer, runs_.back());
  }
}

void Scan::Detach() {
  if (cursor_ != nullptr) std::exchange(cursor_, nullptr)->RestoreLayers();
  for (RunScan& run : runs_) run.Detach();
  runs_.clear();
}

const RunScan* Scan::CurrentRun() const {
  for (const RunScan& run : runs_) {
    if (&run == cursor_->current()) return &run;
  }
  return nullptr;
}

}  // namespace coldbase::db
