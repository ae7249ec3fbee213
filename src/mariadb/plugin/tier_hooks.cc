#include "mariadb/plugin/tier_hooks.h"

#include <memory>

#include "base/guard.h"
#include "base/log.h"
#include "mariadb/plugin/the_engine.h"
#include "mariadb/tiered/functions.h"
#include "mariadb/tiered/hooks.h"
#include "mariadb/tiered/mark.h"
#include "mariadb/tiered/tiering.h"
#include "mariadb/workarounds/innodb_hooks.h"

namespace coldbase::mariadb {
namespace {

template <Item* (*kMake)(Engine&, THD*, List<Item>*)>
Plugin_function* FunctionDescriptor() {
  class Builder final : public Create_native_func {
    Item* create_native(THD* thd, const LEX_CSTRING* /*name*/, List<Item>* arguments) override {
      return kMake(TheEngine(), thd, arguments);
    }
  };
  static Builder builder;
  static Plugin_function function(&builder);
  return &function;
}

}  // namespace

void StartTiering() {
  if (!TheEngine().database || TheEngine().tiering) return;
  const InnodbHooks hooks{
      .wrap = [](handler* own, TABLE_SHARE& share,
                 MEM_ROOT* memory) { return WrapIfTiered(TheEngine(), own, share, memory); },
      .drop_table =
          [](handlerton* owner, const char* path, int (*drop)(handlerton*, const char*)) {
            return DropWithColdPart(TheEngine(), owner, path, drop);
          }};
  const Status started = CatchExceptions([&] {
    TheEngine().tiering = std::make_shared<Tiering>(TheDatabase(), InstallInnodbHooks(hooks));
    return Status();
  });
  if (!started) Log(LogLevel::kError, started.error().message);
}

void StopTiering() {
  if (TheEngine().tiering) TheEngine().tiering->Stop();
}

Plugin_function* MarkDescriptor() { return FunctionDescriptor<NewMark>(); }
Plugin_function* PickDescriptor() { return FunctionDescriptor<NewPickFunction>(); }
Plugin_function* MoveDescriptor() { return FunctionDescriptor<NewMoveFunction>(); }
Plugin_function* AdoptDescriptor() { return FunctionDescriptor<NewAdoptFunction>(); }
Plugin_function* TierStatusDescriptor() { return FunctionDescriptor<NewTierStatusFunction>(); }

}  // namespace coldbase::mariadb
