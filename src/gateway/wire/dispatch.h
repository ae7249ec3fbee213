// From a request's bytes to its reply's, through Apache Thrift.
#pragma once

#include <string>
#include <string_view>

#include "gateway/wire/framer.h"

namespace apache::thrift {
class TProcessor;
}  // namespace apache::thrift

namespace coldbase::gateway {

// Thrown by a handler where the stock server fails with an exception that the call does not
// declare. It is no std::exception, to which the generated code would give another type.
struct Undeclared {
  std::string message;
};

// `request` is one that the framer has measured. A fault becomes a TApplicationException.
std::string Dispatch(apache::thrift::TProcessor& processor, Dialect dialect,
                     std::string_view request);

// A TApplicationException in reply to the request that begins with `bytes`.
std::string RefuseRequest(Dialect dialect, std::string_view bytes, const std::string& message);

}  // namespace coldbase::gateway
