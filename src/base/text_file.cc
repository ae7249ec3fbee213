#include "base/text_file.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace coldbase {
namespace {

constexpr std::size_t kMaxTextFileBytes = std::size_t{1} << 20;

Failure UnreadableError(const std::string& path, const std::string& cause) {
  return Fail(ErrorCode::kInvalidArgument, "cannot read " + path + ": " + cause);
}

Result<std::string> FromUtf16(const std::string& path, std::string& bytes) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left != 0) return UnreadableError(path, "it is not valid UTF-16; save it as UTF-8");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

Result<std::string> ReadTextFile(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  std::string bytes(kMaxTextFileBytes + 1, '\0');
  if (file) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    return UnreadableError(path, std::generic_category().message(errno));
  }
  if (bytes.size() > kMaxTextFileBytes)
    return UnreadableError(path, "it is larger than the limit of 1 MiB");
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    CB_ASSIGN(bytes, FromUtf16(path, bytes));
  }
  if (bytes.find('\n') == std::string::npos) std::ranges::replace(bytes, '\r', '\n');
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace coldbase
