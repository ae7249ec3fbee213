#include "mariadb/plugin/monitoring.h"

#include <fmt/core.h>

#include <array>

#include "base/guard.h"
#include "base/traffic.h"
#include "mariadb/errors.h"
#include "mariadb/plugin/the_engine.h"

namespace coldbase::mariadb {
namespace {

struct Figure {
  const char* name;
  std::uint64_t value;
};

auto Figures() {
  db::Database& database = TheDatabase();
  const db::Snapshot state = database.Current();
  const Traffic& traffic = TrafficCounters();
  return std::to_array<Figure>({
      {"blocks_skipped", TheEngine().savings.blocks_skipped},
      {"bytes_read", traffic.bytes_read},
      {"bytes_written", traffic.bytes_written},
      {"cache_bytes", database.runs().reader().cache().bytes()},
      {"cache_hits", database.runs().reader().cache().hits()},
      {"cache_misses", database.runs().reader().cache().misses()},
      {"flushes", database.compactor().flushes()},
      {"journal_position", state ? state->number : 0},
      {"journal_writes", database.journal().entries_written()},
      {"memory_table_bytes", state ? state->memory_bytes : 0},
      {"merges", database.compactor().compactions()},
      {"reclaimed_runs", database.garbage_collector().reclaimed_runs()},
      {"requests", traffic.requests},
      {"retries", traffic.retries},
      {"rows_bundled", TheEngine().savings.rows_aggregated},
      {"rows_filtered", TheEngine().savings.rows_filtered},
      {"rpcs", traffic.rpcs},
      {"tombstones_read", database.dead_ranges().tombstones_read()},
      {"write_buffer_bytes", database.write_budget().bytes()},
  });
}

constexpr std::size_t kFigures = std::tuple_size_v<decltype(Figures())>;

// The server passes a buffer for a status function's result. This is constructed in that buffer.
struct Answer {
  std::array<st_mysql_show_var, kFigures + 1> variables;
  std::array<ulonglong, kFigures> values;
};
static_assert(sizeof(Answer) <= SHOW_VAR_FUNC_BUFF_SIZE);

int ListFigures(THD* /*thd*/, st_mysql_show_var* variable, void* buffer,
                system_status_var* /*status*/, enum_var_type /*scope*/) {
  auto& answer = *new (buffer) Answer();
  if (TheEngine().database) {
    const auto figures = Figures();
    for (std::size_t i = 0; i < kFigures; ++i) {
      answer.values[i] = figures[i].value;
      answer.variables[i] = {figures[i].name, &answer.values[i], SHOW_ULONGLONG};
    }
  }
  variable->type = SHOW_ARRAY;
  variable->value = answer.variables.data();
  return 0;
}

int ShowProblem(THD* /*thd*/, st_mysql_show_var* variable, void* buffer,
                system_status_var* /*status*/, enum_var_type /*scope*/) {
  auto* const text = static_cast<char*>(buffer);
  text[0] = '\0';
  // Copying the problem's message may run out of memory. The variable is then shown as empty.
  static_cast<void>(CatchExceptions([&]() -> Status {
    const auto problem = TheEngine().database ? TheDatabase().ownership().problem() : std::nullopt;
    if (problem) strmake(text, problem->message.c_str(), SHOW_VAR_FUNC_BUFF_SIZE - 1);
    return {};
  }));
  variable->type = SHOW_CHAR;
  variable->value = text;
  return 0;
}

std::string StatusText() {
  db::Database& database = TheDatabase();
  const db::Snapshot state = database.Current();
  std::string text =
      fmt::format("store: {}\nserver id: {:016x}\nopened: {}\n", database.store().Describe(),
                  database.server(), state ? "yes" : "no; the error log says why");
  if (const auto problem = database.ownership().problem()) {
    text += fmt::format("problem: {}\n", problem->message);
  }
  if (const auto cause = database.PendingDdlError()) {
    text += fmt::format("renames or drops are waiting: {}\n", cause->message);
  }
  if (const std::size_t failing = database.applier().failing(); failing > 0) {
    text += fmt::format("CELLS tables whose commits are waiting: {}; the error log says why\n",
                        failing);
  }
  if (state) {
    std::size_t prepared = 0;
    std::size_t obsolete = 0;
    std::size_t reserved = 0;
    state->prepared.ForEach([&](std::uint64_t /*id*/, const auto& /*writes*/) { ++prepared; });
    std::size_t partitions = 0;
    state->tables.ForEach(
        [&](db::TableId /*id*/, const auto& table) { partitions += table->dropped ? 0 : 1; });
    state->pending_runs.ForEach([&](db::RunId /*id*/, const db::PendingRun& run) {
      ++(run.obsolete ? obsolete : reserved);
    });
    text += fmt::format(
        "tables: {}\nprepared transactions: {}\nruns being written: {}\nruns to reclaim: {}\n",
        partitions, prepared, reserved, obsolete);
  }
  for (const Figure& figure : Figures()) text += fmt::format("{}: {}\n", figure.name, figure.value);
  return text;
}

}  // namespace

st_mysql_show_var* StatusVariables() {
  static std::array<st_mysql_show_var, 3> variables{
      {{"Hbase", reinterpret_cast<void*>(&ListFigures), SHOW_FUNC},
       {"Hbase_store_problem", reinterpret_cast<void*>(&ShowProblem), SHOW_SIMPLE_FUNC},
       {}}};
  return variables.data();
}

bool ShowStatus(handlerton* /*hton*/, THD* thd, stat_print_fn* print, ha_stat_type type) {
  if (type != HA_ENGINE_STATUS) return false;
  const auto text = CatchExceptions([]() -> Result<std::string> { return StatusText(); });
  if (!text) Raise(text.error(), "");
  return !text || print(thd, STRING_WITH_LEN("HBASE"), "", 0, text->data(), text->size());
}

}  // namespace coldbase::mariadb
