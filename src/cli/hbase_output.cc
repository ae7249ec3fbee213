#include "cli/hbase_output.h"

#include <fmt/core.h>

#include "cli/console.h"
#include "cli/json.h"
#include "hbase/names.h"

namespace coldbase::cli {

using hbase::ShowText;

std::string ShowProposal(const cells::Proposal& proposal, bool json) {
  std::string statement = CreateStatement(proposal.table);
  if (!json) return statement;
  const auto column = [](const cells::MappedColumn& one) {
    return Json{{"name", one.name}, {"type", one.type}, {"entry", one.entry}};
  };
  return Dump({{"ok", true},
               {"table", proposal.table.source.ToString()},
               {"sampled_rows", proposal.sampled.rows},
               {"whole_table", proposal.sampled.whole_table},
               {"columns", Array(proposal.table.columns, column)},
               {"statement", statement}});
}

std::string ShowListening(const std::string& place, bool json) {
  return json ? Dump({{"ok", true}, {"listening", place}}) : "Listening on " + place + '\n';
}

std::string ShowNamespaces(const std::vector<std::string>& names, bool json) {
  if (json) return Dump({{"ok", true}, {"namespaces", names}});
  std::string text;
  for (const std::string& name : names) text += ShowText(name) + '\n';
  return text;
}

std::string ShowNamespace(const admin::Namespace& space, bool json) {
  if (json) {
    return Dump({{"ok", true},
                 {"name", space.name},
                 {"properties", space.properties},
                 {"tables", space.tables}});
  }
  std::string text = "namespace: " + space.name + '\n';
  for (const auto& [key, value] : space.properties)
    text += fmt::format("property: {}={}\n", ShowText(key), ShowText(value));
  for (const std::string& table : space.tables) text += "table: " + ShowText(table) + '\n';
  return text;
}

std::string ShowNamespaceSteps(const std::string& name,
                               const std::vector<admin::NamespaceStep>& steps, bool executed,
                               bool json) {
  if (json) {
    const auto step = [](const admin::NamespaceStep& one) {
      return Json{{"action", one.action}, {"subject", one.subject}, {"value", OrNull(one.value)}};
    };
    return Dump({{"ok", true}, {"executed", executed}, {"steps", Array(steps, step)}});
  }
  if (steps.empty()) return kNothingToDo;
  std::string text;
  for (const admin::NamespaceStep& step : steps) {
    const bool whole = step.action == "create" || step.action == "drop";
    text += fmt::format("{}: {} {} {}{}\n", name, executed ? "done:" : "would", step.action,
                        whole ? "the namespace" : ShowText(step.subject),
                        step.value ? '=' + ShowText(*step.value) : "");
  }
  return executed ? text : text + kOnlyPlanned;
}

}  // namespace coldbase::cli
