#include "gateway/wire/dispatch.h"

#include <thrift/TApplicationException.h>
#include <thrift/TProcessor.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <algorithm>
#include <memory>

#include "base/bytes.h"

namespace coldbase::gateway {
namespace {

namespace protocol = apache::thrift::protocol;
using apache::thrift::TApplicationException;
using apache::thrift::transport::TMemoryBuffer;

// Thrift allocates memory for whatever size it reads. The framer's checks do not prevent that,
// because Thrift reads a list's elements as the type that it expects, not the type that was sent.
// So strings and containers are limited here to the size of the request.
std::shared_ptr<protocol::TProtocol> NewProtocol(std::shared_ptr<TMemoryBuffer> buffer,
                                                 Dialect dialect) {
  const auto bytes = static_cast<std::int32_t>(std::max(buffer->available_read(), 1U));
  const auto elements = std::min(bytes, std::int32_t{kMaxRequestElements});
  if (dialect.compact) {
    return std::make_shared<protocol::TCompactProtocolT<TMemoryBuffer>>(buffer, bytes, elements);
  }
  return std::make_shared<protocol::TBinaryProtocolT<TMemoryBuffer>>(
      buffer, bytes, elements, /*strict_read=*/false, /*strict_write=*/true);
}

std::shared_ptr<protocol::TProtocol> NewRequestReader(std::string_view request, Dialect dialect) {
  if (dialect.framed) request.remove_prefix(kFrameHeadBytes);
  // The cast is safe, because this buffer is only read.
  auto* const bytes = reinterpret_cast<std::uint8_t*>(const_cast<char*>(request.data()));
  return NewProtocol(std::make_shared<TMemoryBuffer>(bytes, request.size()), dialect);
}

std::string EncodeReply(TMemoryBuffer& buffer, Dialect dialect) {
  std::string reply;
  if (dialect.framed) AppendFixed(reply, buffer.available_read(), kFrameHeadBytes);
  buffer.appendBufferToString(reply);
  return reply;
}

std::string EncodeExceptionReply(Dialect dialect, std::string_view request,
                                 const TApplicationException& exception) {
  std::string name;
  std::int32_t sequence = 0;
  try {
    auto type = protocol::T_CALL;
    NewRequestReader(request, dialect)->readMessageBegin(name, type, sequence);
  } catch (const apache::thrift::TException&) {
    name.clear();
  }
  const auto buffer = std::make_shared<TMemoryBuffer>();
  const auto writer = NewProtocol(buffer, dialect);
  writer->writeMessageBegin(name, protocol::T_EXCEPTION, sequence);
  exception.write(writer.get());
  writer->writeMessageEnd();
  return EncodeReply(*buffer, dialect);
}

}  // namespace

std::string Dispatch(apache::thrift::TProcessor& processor, Dialect dialect,
                     std::string_view request) {
  try {
    const auto buffer = std::make_shared<TMemoryBuffer>();
    if (processor.process(NewRequestReader(request, dialect), NewProtocol(buffer, dialect),
                          nullptr))
      return EncodeReply(*buffer, dialect);
    return RefuseRequest(dialect, request, "the request is not a call");
  } catch (const Undeclared& fault) {
    return EncodeExceptionReply(dialect, request,
                                {TApplicationException::INTERNAL_ERROR, fault.message});
  } catch (const apache::thrift::TException& exception) {
    return RefuseRequest(dialect, request,
                         std::string("the request is malformed: ") + exception.what());
  }
}

std::string RefuseRequest(Dialect dialect, std::string_view bytes, const std::string& message) {
  return EncodeExceptionReply(dialect, bytes, {TApplicationException::PROTOCOL_ERROR, message});
}

}  // namespace coldbase::gateway
