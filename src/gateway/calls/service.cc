#include "gateway/calls/service.h"

#include "gateway/calls/handler.h"
#include "gateway/wire/dispatch.h"

namespace coldbase::gateway {

Service::Service(hbase::Client& client, const Options& options)
    : guard_(std::make_unique<TableGuard>(client, options)),
      scanners_(std::make_unique<Scanners>(options)),
      gets_(std::make_unique<GetBatcher>(client)),
      processor_(std::make_unique<thrift::HbaseProcessor>(
          std::make_shared<Handler>(client, options, *guard_, *scanners_, *gets_))) {
  // Silence Thrift's logging. The client receives the same errors in its reply.
  apache::thrift::GlobalOutput.setOutputFunction([](const char* /*message*/) {});
}

Service::~Service() = default;

std::string Service::Respond(const Caller& caller, Dialect dialect, std::string_view request) {
  Handler::set_caller(caller);
  return Dispatch(*processor_, dialect, request);
}

void Service::OnConnectionClosed(const Caller& caller) { scanners_->DetachConnection(caller.id()); }

void Service::CloseIdleScanners() { scanners_->CloseIdle(); }

}  // namespace coldbase::gateway
