#pragma once

#include <gssapi/gssapi.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "hbase/kerberos.h"
#include "hbase/security.h"

namespace coldbase::hbase {

// The client side of SASL's GSSAPI mechanism (RFC 4752), for one connection, with mutual
// authentication. This class does no I/O. Its error messages are worded to follow "cannot log in to
// X: ".
class Sasl {
 public:
  // No token of the exchange is larger.
  static constexpr std::size_t kMaxTokenBytes = 1 << 20;

  // Negotiates the weakest protection that the server offers and that is at least `min_protection`.
  Sasl(std::shared_ptr<const Ticket> ticket, Protection min_protection)
      : ticket_(std::move(ticket)), protection_(min_protection) {}
  Sasl(const Sasl&) = delete;
  Sasl& operator=(const Sasl&) = delete;
  ~Sasl();

  // Returns the token to send in reply to `challenge`. Send it even if it is empty. For the first
  // step, pass an empty challenge.
  Result<std::string> Step(std::string_view challenge);
  // Whether the exchange needs no more steps. The caller must still send the last step's token.
  bool complete() const { return stage_ == Stage::kComplete; }
  const Ticket& ticket() const { return *ticket_; }

  // The remaining methods require complete().
  bool wraps() const { return protection_ != Protection::kAuthentication; }
  // The most that the server takes in one Wrap.
  std::size_t max_piece_bytes() const { return max_piece_bytes_; }
  Result<std::string> Wrap(std::string_view bytes);
  // Fails on a token that is altered, repeated, out of order or less protected than agreed.
  Result<std::string> Unwrap(std::string_view token);

 private:
  enum class Stage : std::uint8_t { kAuthenticating, kChoosing, kComplete };

  Result<std::string> Authenticate(std::string_view challenge);
  Result<std::string> Choose(std::string_view challenge);
  bool encrypts() const { return complete() && protection_ == Protection::kPrivacy; }

  const std::shared_ptr<const Ticket> ticket_;
  Protection protection_;
  gss_ctx_id_t context_ = GSS_C_NO_CONTEXT;
  Stage stage_ = Stage::kAuthenticating;
  OM_uint32 max_piece_bytes_ = 0;
};

}  // namespace coldbase::hbase
