#include "import/hbase_site.h"

#include <fmt/format.h>

#include <pugixml.hpp>

#include "base/text.h"
#include "base/text_file.h"
#include "cells/options.h"
#include "hbase/uri.h"

namespace coldbase::imports {
namespace {

constexpr int kMostReferences = 20;

// With each ${name} replaced by that property.
Result<std::string> ValueOf(const Properties& properties, const std::string& name,
                            const char* usual) {
  std::string value = properties.contains(name) ? properties.at(name) : usual;
  for (int references = 0; Contains(value, "${"); ++references) {
    const std::size_t start = value.find("${");
    const std::size_t end = value.find('}', start);
    const auto other = properties.find(value.substr(start + 2, end - start - 2));
    if (end == std::string::npos || other == properties.end() || references == kMostReferences) {
      return cells::Invalid(fmt::format(
          "{} refers to a variable that hbase-site.xml does not settle; give --hbase-uri", name));
    }
    value.replace(start, end + 1 - start, other->second);
  }
  return value;
}

}  // namespace

Result<Properties> ReadHBaseSite(const std::string& path) {
  CB_ASSIGN(const std::string text, ReadTextFile(path));
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed)
    return cells::Invalid(
        fmt::format("cannot read {}: {} at byte {}", path, parsed.description(), parsed.offset));
  Properties properties;
  for (const pugi::xml_node& node : document.child("configuration").children()) {
    if (std::string_view(node.name()).ends_with("include")) {
      return Fail(ErrorCode::kUnsupported,
                  path + " includes another file, which is not supported; give --hbase-uri");
    }
    const auto part = [&](const char* name) {
      return std::string(Trim(node.child(name).text().as_string(node.attribute(name).value())));
    };
    if (std::string_view(node.name()) == "property") properties[part("name")] = part("value");
  }
  return properties;
}

Result<std::string> UriOf(const Properties& properties) {
  CB_ASSIGN(const std::string security,
            ValueOf(properties, "hbase.security.authentication", "simple"));
  CB_ASSIGN(const std::string tls, ValueOf(properties, "hbase.client.netty.tls.enabled", "false"));
  if (!SameIgnoringCase(security, "simple") || !SameIgnoringCase(tls, "false")) {
    return Fail(ErrorCode::kUnsupported,
                "hbase-site.xml asks for Kerberos or TLS, which are not supported");
  }
  CB_ASSIGN(const std::string quorum, ValueOf(properties, kQuorumProperty, ""));
  CB_ASSIGN(const std::string port_text, ValueOf(properties, kPortProperty, "2181"));
  CB_ASSIGN(const std::string root, ValueOf(properties, kRootNodeProperty, "/hbase"));
  if (quorum.empty()) {
    return cells::Invalid(
        fmt::format("no HBase is named; give --hbase-uri, or set HBASE_CONF_DIR to a folder whose "
                    "hbase-site.xml has {}",
                    kQuorumProperty));
  }
  const std::int64_t port = ParseInteger(port_text).value_or(0);
  if (port < 1 || port > UINT16_MAX)
    return cells::Invalid(fmt::format("{} is no port: '{}'", kPortProperty, port_text));
  std::vector<std::string> hosts;
  for (const std::string& host : Split(quorum, ',')) {
    if (host.empty()) continue;
    const std::optional<hbase::Endpoint> endpoint = hbase::ParseEndpoint(host, port);
    if (!endpoint)
      return cells::Invalid(fmt::format("'{}' in {} is no HOST[:PORT]", host, kQuorumProperty));
    hosts.push_back(endpoint->ToString());
  }
  return fmt::format("hbase+zk://{}{}{}", Join(hosts, ","), root.starts_with('/') ? "" : "/", root);
}

}  // namespace coldbase::imports
