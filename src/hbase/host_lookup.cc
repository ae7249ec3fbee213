#include "hbase/host_lookup.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <array>
#include <mutex>
#include <utility>

namespace coldbase::hbase {
namespace {

bool IsNumeric(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

Failure Unresolved(int code) {
  return Fail(ErrorCode::kUnreachable,
              std::string("cannot resolve its name: ") + gai_strerror(code));
}

}  // namespace

struct HostLookup::Query {
  std::string host;
  addrinfo hints{.ai_socktype = SOCK_STREAM};
  gaicb control{};
  Query* next_abandoned = nullptr;

  explicit Query(std::string name) : host(std::move(name)) {
    control.ar_name = host.c_str();
    control.ar_request = &hints;
  }
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query() {
    if (control.ar_result != nullptr) freeaddrinfo(control.ar_result);
  }

  // A query cannot be freed while the C library is working on it. This frees it now if possible,
  // and otherwise keeps it in a list for a later call to free.
  static void Dispose(std::unique_ptr<Query> query) {
    static std::mutex mutex;
    static Query* abandoned = nullptr;
    const std::lock_guard lock(mutex);
    query->next_abandoned = abandoned;
    abandoned = query.release();
    for (Query** link = &abandoned; *link != nullptr;) {
      if (gai_cancel(&(*link)->control) == EAI_NOTCANCELED) {
        link = &(*link)->next_abandoned;
      } else {
        delete std::exchange(*link, (*link)->next_abandoned);
      }
    }
  }
};

HostLookup::HostLookup(const std::string& host) {
  if (IsNumeric(host)) {
    immediate_ = Addresses{host};
  } else if (host == "localhost") {  // RFC 6761 fixes its meaning.
    immediate_ = Addresses{"127.0.0.1", "::1"};
  } else {
    query_ = std::make_unique<Query>(host);
    gaicb* control = &query_->control;
    if (const int code = getaddrinfo_a(GAI_NOWAIT, &control, 1, nullptr); code != 0) {
      immediate_ = Unresolved(code);
    }
  }
}

HostLookup::~HostLookup() {
  if (query_) Query::Dispose(std::move(query_));
}

std::optional<Result<HostLookup::Addresses>> HostLookup::Poll() const {
  if (immediate_) return immediate_;
  const int code = gai_error(&query_->control);
  if (code == EAI_INPROGRESS) return std::nullopt;
  if (code != 0) return Unresolved(code);
  Addresses addresses;
  for (const addrinfo* info = query_->control.ar_result; info != nullptr; info = info->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(info->ai_addr, info->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }
  if (addresses.empty()) return Unresolved(EAI_NODATA);
  return addresses;
}

}  // namespace coldbase::hbase
