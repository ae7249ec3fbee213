// The server calls the plugin through plain functions, which have no argument that could carry the
// engine. Those functions get it here, and pass it on. No file outside this folder includes this
// one.
#pragma once

#include "mariadb/engine.h"

namespace coldbase::mariadb {

inline Engine& TheEngine() {
  static Engine engine;
  return engine;
}

inline db::Database& TheDatabase() { return *TheEngine().database; }

}  // namespace coldbase::mariadb
