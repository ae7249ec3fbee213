#include "format/compression.h"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "format/errors.h"

namespace coldbase::format {
namespace {

constexpr std::uint8_t kStored = 0;
constexpr std::uint8_t kZstd = 1;

// The input is compressed in frames of this size. So the decoder detects a corrupt total size
// before it has allocated much memory.
constexpr std::size_t kFrameBytes = std::size_t{4} << 20;
constexpr std::size_t kMinCompressibleBytes = 32;
constexpr int kLevel = 1;

// A pool of zstd contexts. Thread-local contexts are not used, because their destructors could run
// after the plugin is unloaded.
template <typename Context, auto Create, auto Free>
class ContextPool {
 public:
  std::size_t With(auto use) {
    Owned context = Take();
    const std::size_t result = use(context.get());
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < kMaxIdle) idle_.push_back(std::move(context));
    return result;
  }

 private:
  struct Deleter {
    void operator()(Context* context) const { Free(context); }
  };
  using Owned = std::unique_ptr<Context, Deleter>;

  static constexpr std::size_t kMaxIdle = 16;

  Owned Take() {
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      Owned context = std::move(idle_.back());
      idle_.pop_back();
      return context;
    }
    Owned context(Create());
    if (!context) throw std::bad_alloc();
    return context;
  }

  std::mutex mutex_;
  std::vector<Owned> idle_;
};

bool AppendFrame(std::string& out, std::string_view bytes) {
  static ContextPool<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx> pool;
  const std::size_t start = out.size();
  out.resize(start + ZSTD_compressBound(bytes.size()));
  const std::size_t size = pool.With([&](ZSTD_CCtx* context) {
    return ZSTD_compressCCtx(context, &out[start], out.size() - start, bytes.data(), bytes.size(),
                             kLevel);
  });
  if (ZSTD_isError(size) != 0) return false;
  out.resize(start + size);
  InsertSize(out, start);
  return true;
}

// Returns false if zstd fails, or saves too little to be worth decompressing. The caller must then
// discard the bytes that were appended.
bool AppendZstd(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  AppendFixed(out, kZstd, 1);
  AppendVarint(out, bytes.size());
  for (std::size_t done = 0; done < bytes.size(); done += kFrameBytes) {
    if (!AppendFrame(out, bytes.substr(done, kFrameBytes))) return false;
  }
  return out.size() - start < bytes.size() - bytes.size() / 64;
}

Result<std::string> ReadFrames(ByteReader& reader, std::uint64_t size) {
  static ContextPool<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx> pool;
  std::string bytes;
  while (bytes.size() < size) {
    const std::string_view frame = reader.Sized();
    const std::size_t done = bytes.size();
    const std::size_t wanted = std::min<std::uint64_t>(size - done, kFrameBytes);
    if (ZSTD_getFrameContentSize(frame.data(), frame.size()) != wanted) {
      return Malformed("zstd frame");
    }
    // `size` may be corrupt, so reserve it only once an eighth of it has been decoded. That gives a
    // buffer of the exact size with little copying.
    if (std::max(done, kFrameBytes) >= size / 8) bytes.reserve(size);
    bytes.resize(done + wanted);
    const std::size_t got = pool.With([&](ZSTD_DCtx* context) {
      return ZSTD_decompressDCtx(context, &bytes[done], wanted, frame.data(), frame.size());
    });
    if (got != wanted) return Malformed("zstd frame");
  }
  if (!reader.Finished()) return Malformed("compressed bytes");
  return bytes;
}

Result<std::string> Expand(std::string_view compressed, std::optional<std::uint64_t> expected) {
  ByteReader reader(compressed);
  const std::uint64_t method = reader.Fixed(1);
  if (method > kZstd) return Unknown("compression method", method);
  const std::uint64_t size = method == kStored ? reader.rest().size() : reader.Varint();
  if (!reader.ok() || size != expected.value_or(size)) return Malformed("compressed bytes");
  if (method == kStored) return std::string(reader.rest());
  return ReadFrames(reader, size);
}

}  // namespace

void AppendCompressed(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  if (bytes.size() >= kMinCompressibleBytes && AppendZstd(out, bytes)) return;
  out.resize(start);
  AppendFixed(out, kStored, 1);
  out.append(bytes);
}

Result<std::string> Decompress(std::string_view compressed) {
  return Expand(compressed, std::nullopt);
}

void AppendChunk(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  AppendCompressed(out, bytes);
  InsertSize(out, start);
}

Result<std::string> ReadChunk(ByteReader& reader, std::uint64_t size) {
  return Expand(reader.Sized(), size);
}

void InsertSize(std::string& out, std::size_t start) {
  std::string size;
  AppendVarint(size, out.size() - start);
  out.insert(start, size);
}

}  // namespace coldbase::format
