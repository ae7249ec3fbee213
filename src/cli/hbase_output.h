// The results of the commands that talk to HBase itself, as text or as JSON.
#pragma once

#include <string>
#include <vector>

#include "admin/namespaces.h"
#include "cells/map/map.h"

namespace coldbase::cli {

std::string ShowProposal(const cells::Proposal& proposal, bool json);
std::string ShowListening(const std::string& place, bool json);
std::string ShowNamespaces(const std::vector<std::string>& names, bool json);
std::string ShowNamespace(const admin::Namespace& space, bool json);
std::string ShowNamespaceSteps(const std::string& name,
                               const std::vector<admin::NamespaceStep>& steps, bool executed,
                               bool json);

}  // namespace coldbase::cli
