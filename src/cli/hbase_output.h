// The results of the commands that talk to HBase itself, as text or as JSON.
#pragma once

#include <string>
#include <vector>

#include "explore/map.h"
#include "explore/namespaces.h"

namespace coldbase::cli {

std::string ShowProposal(const explore::Proposal& proposal, bool json);
std::string ShowListening(const std::string& place, bool json);
std::string ShowNamespaces(const std::vector<std::string>& names, bool json);
std::string ShowNamespace(const explore::Namespace& space, bool json);
std::string ShowNamespaceSteps(const std::string& name,
                               const std::vector<explore::NamespaceStep>& steps, bool executed,
                               bool json);

}  // namespace coldbase::cli
