// Gets tickets from the KDC. This code uses its own library contexts and in-memory caches, so it
// does not disturb other users of Kerberos in the process.
#pragma once

#include <gssapi/gssapi.h>
#include <krb5/krb5.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "hbase/security.h"

namespace coldbase::hbase {

// A ticket should be replaced from `due` on, and may be used until `end`. Both are wall-clock
// times, as the KDC's are.
struct Validity {
  using Clock = std::chrono::system_clock;

  Clock::time_point due;
  Clock::time_point end;
};

// A library context with an empty ticket cache in memory. For one thread at a time.
class MemoryCredentialCache {
 public:
  static Result<std::unique_ptr<MemoryCredentialCache>> Create();
  MemoryCredentialCache(const MemoryCredentialCache&) = delete;
  MemoryCredentialCache& operator=(const MemoryCredentialCache&) = delete;
  ~MemoryCredentialCache();

  krb5_context context() const { return context_; }
  krb5_ccache cache() const { return cache_; }
  // Replaces the cache's contents with `ticket`.
  Result<Validity> StoreTicket(krb5_creds& ticket);

 private:
  MemoryCredentialCache() = default;

  krb5_context context_ = nullptr;
  krb5_ccache cache_ = nullptr;
};

// A ticket for one service, as a GSSAPI credential. The credential has no ticket-granting ticket,
// so using it never contacts a KDC. Thread-safe.
class Ticket {
 public:
  static Result<std::shared_ptr<const Ticket>> Create(const std::string& service,
                                                      krb5_creds& ticket);
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket();

  const std::string& service() const { return service_; }
  const Validity& validity() const { return validity_; }
  gss_cred_id_t credential() const { return credential_; }
  gss_name_t name() const { return name_; }

 private:
  Ticket() = default;

  std::string service_;
  Validity validity_;
  std::unique_ptr<MemoryCredentialCache> cache_;
  gss_cred_id_t credential_ = GSS_C_NO_CREDENTIAL;
  gss_name_t name_ = GSS_C_NO_NAME;
};

// Holds a ticket-granting ticket. Any call may block for as long as the library waits for a KDC.
// For one thread at a time. A KDC that does not answer is kUnreachable.
class Login {
 public:
  explicit Login(Identity identity) : identity_(std::move(identity)) {}

  Result<std::shared_ptr<const Ticket>> TicketFor(const std::string& service);

  // If the ticket-granting ticket is due for replacement, gets a new one from the keytab or the
  // user's cache. If the cache has no newer ticket, renews the current one.
  Status RefreshIfDue();
  // When RefreshIfDue next has work. Nullopt if no valid ticket is held.
  std::optional<Validity::Clock::time_point> due() const;

 private:
  Result<Validity> FromKeytab();
  Result<Validity> FromCache();
  Result<Validity> RenewTicket();
  bool valid() const { return Validity::Clock::now() < validity_.end; }

  const Identity identity_;
  std::unique_ptr<MemoryCredentialCache> own_;
  Validity validity_;
};

// Returns GSSAPI's message for a failure.
std::string DescribeGssStatus(OM_uint32 major, OM_uint32 minor);

}  // namespace coldbase::hbase
