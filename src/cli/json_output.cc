#include "cli/json_output.h"

#include <algorithm>

#include "base/text.h"
#include "cli/json.h"

namespace coldbase::cli {
namespace {

Json TimeOrNull(const std::optional<tiering::Time>& time) {
  return time ? Json(tiering::ShowTime(*time)) : Json();
}

// Only integers become JSON numbers. Decimals and floats stay text, which keeps every digit.
Json ValueOf(const sql::Column& column, const sql::Value& value) {
  if (!value) return nullptr;
  if (column.kind != sql::Kind::kInteger && column.kind != sql::Kind::kBit) return *value;
  const auto number = ParseInteger(*value);
  return number ? Json(*number) : Json(std::stoull(std::string(*value)));
}

Json StatusOf(const tiering::TableStatus& table) {
  const auto period = [](const tiering::PeriodStatus& one) {
    return Json{
        {"name", one.name},           {"state", one.state}, {"start", TimeOrNull(one.start)},
        {"end", TimeOrNull(one.end)}, {"rows", one.rows},   {"bytes", one.bytes}};
  };
  std::vector<std::string> errors = table.problems;
  if (table.error) errors.push_back(table.error->message);
  return {{"name", table.name},
          {"overdue", !table.overdue.empty()},
          {"reasons", table.overdue},
          {"error", errors.empty() ? Json() : Json(Join(errors, "\n"))},
          {"hot_rows", table.hot_rows},
          {"hot_bytes", table.hot_bytes},
          {"cold_rows", table.cold_rows},
          {"cold_bytes", table.cold_bytes},
          {"saved_bytes", table.saved_bytes},
          {"reusable_bytes", table.reusable_bytes},
          {"headroom_seconds", OrNull(table.headroom_seconds)},
          {"waiting_rows", OrNull(table.waiting_rows)},
          {"holds", table.holds},
          {"periods", Array(table.periods, period)}};
}

}  // namespace

std::string AsJson(const Console& console, bool executed) {
  const auto step = [](const tiering::Step& one) {
    return Json{{"action", one.action}, {"subject", one.subject}, {"rows", OrNull(one.rows)}};
  };
  const auto table = [&](const Console::Report& report) {
    return Json{{"name", report.table},
                {"steps", Array(report.steps, step)},
                {"notes", report.notes},
                {"errors", report.errors}};
  };
  return Dump({{"ok", !console.failed()},
               {"executed", executed},
               {"tables", Array(std::span(console.reports()).subspan(1), table)}});
}

std::string AsJson(const tiering::Page& page, const std::vector<std::string>& notes) {
  const auto row = [&](const sql::Record& record) {
    Json object = Json::object();
    for (std::size_t i = 0; i < page.columns.size(); ++i)
      object[page.columns[i].name] = ValueOf(page.columns[i], record[i]);
    return object;
  };
  return Dump({{"ok", true},
               {"rows", Array(page.rows, row)},
               {"next", OrNull(page.next)},
               {"previous", OrNull(page.previous)},
               {"notes", notes}});
}

std::string AsJson(const std::vector<tiering::TableStatus>& tables) {
  return Dump({{"ok", std::ranges::all_of(tables, &tiering::TableStatus::ok)},
               {"tables", Array(tables, StatusOf)}});
}

std::string AsJson(const std::vector<tiering::Finding>& findings) {
  const auto finding = [](const tiering::Finding& one) {
    return Json{{"check", one.check}, {"ok", one.ok}, {"text", one.text}};
  };
  return Dump({{"ok", std::ranges::all_of(findings, &tiering::Finding::ok)},
               {"checks", Array(findings, finding)}});
}

std::string AsJson(const std::vector<tiering::Suggestion>& suggestions) {
  const auto table = [](const tiering::Suggestion& one) {
    if (!one.obstacle.empty()) return Json{{"name", one.name}, {"error", one.obstacle}};
    return Json{{"name", one.name},
                {"keep_hot", one.keep_hot},
                {"ahead", one.ahead},
                {"tiered", one.tiered}};
  };
  return Dump({{"ok", true}, {"tables", Array(suggestions, table)}});
}

std::string AsJson(const Error& error) { return Dump({{"ok", false}, {"error", error.message}}); }

}  // namespace coldbase::cli
