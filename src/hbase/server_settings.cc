#include "hbase/server_settings.h"

#include <fmt/core.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <string>

#include "hbase/web_pages.h"

namespace coldbase::hbase {
namespace {

// A firewall often drops connections to the web UI, and the caller should not wait long for that.
constexpr std::chrono::seconds kPageTimeout(5);

Result<Attributes> ParseSettingsPage(const std::string& page) {
  try {
    Attributes settings;
    const nlohmann::json parsed = nlohmann::json::parse(page);
    for (const nlohmann::json& property : parsed.at("properties")) {
      const nlohmann::json& value = property.at("value");
      if (value.is_string()) settings[property.at("key")] = value;
    }
    return settings;
  } catch (const nlohmann::json::exception&) {
    return Fail(ErrorCode::kUnsupported, "its page /conf is not a list of settings");
  }
}

}  // namespace

Result<std::vector<ServerSettings>> ReadServerSettings(Client& client, Deadline deadline) {
  CB_ASSIGN(const std::vector<LiveServer> servers, client.admin().ListServers(deadline));
  // The master does not say whether a web UI uses TLS, so each is asked both ways.
  std::vector<std::string> urls;
  for (const LiveServer& server : servers) {
    if (!server.web) continue;
    for (const char* scheme : {"http", "https"}) {
      urls.push_back(fmt::format("{}://{}/conf?format=json", scheme, server.web->ToString()));
    }
  }
  CB_ASSIGN(const auto pages, FetchWebPages(urls, Deadline::After(kPageTimeout)));

  std::vector<ServerSettings> all;
  auto page = pages.begin();
  for (const LiveServer& server : servers) {
    if (!server.web) {
      all.push_back({server.rpc, Fail(ErrorCode::kUnsupported, "its web UI is off")});
      continue;
    }
    const Result<std::string>& plain = *page++;
    const Result<std::string>& secure = *page++;
    // Prefer the attempt that the server understood, even if it refused.
    const auto& best = secure || secure.Is(ErrorCode::kRefused) ? secure : plain;
    all.push_back({server.rpc, best ? ParseSettingsPage(*best) : Fail(best.error())});
  }
  return all;
}

}  // namespace coldbase::hbase
