// Decodes a request, runs it and encodes the reply, using Apache Thrift.
#pragma once

#include <string>
#include <string_view>

#include "gateway/wire/framer.h"

namespace apache::thrift {
class TProcessor;
}  // namespace apache::thrift

namespace coldbase::gateway {

// A handler throws this where HBase's own Thrift server fails with an exception that the call does
// not declare. It does not derive from std::exception, because the generated code would catch that
// and reply with a different exception type.
struct Undeclared {
  std::string message;
};

// Returns the reply to a complete request, as Framer::Measure delimits it. A failure becomes a
// TApplicationException.
std::string Dispatch(apache::thrift::TProcessor& processor, Dialect dialect,
                     std::string_view request);

// Returns an encoded TApplicationException that answers the request which begins with `bytes`.
std::string RefuseRequest(Dialect dialect, std::string_view bytes, const std::string& message);

}  // namespace coldbase::gateway
