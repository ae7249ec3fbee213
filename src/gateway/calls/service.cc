#include "gateway/calls/service.h"

#include "gateway/calls/handler.h"
#include "gateway/wire/dispatch.h"

namespace coldbase::gateway {

Service::Service(hbase::Client& client, const Options& options)
    : client_(client),
      options_(options),
      guard_(std::make_unique<TableGuard>(client, options)),
      scanners_(std::make_unique<Scanners>(options)),
      gets_(std::make_unique<SharedGets>(client)) {
  // What it would print, the client is told.
  apache::thrift::GlobalOutput.setOutputFunction([](const char* /*message*/) {});
}

Service::~Service() = default;

Service::Responder Service::NewResponder() {
  const auto handler = std::make_shared<Handler>(client_, options_, *guard_, *scanners_, *gets_);
  const auto processor = std::make_shared<thrift::HbaseProcessor>(handler);
  return [handler, processor](const Caller& caller, Dialect dialect, std::string_view request) {
    handler->set_caller(caller);
    return Dispatch(*processor, dialect, request);
  };
}

void Service::NoteClosed(const Caller& caller) { scanners_->Disown(caller.id()); }

void Service::Tidy() { scanners_->CloseUnused(); }

}  // namespace coldbase::gateway
