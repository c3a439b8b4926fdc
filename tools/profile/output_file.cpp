#include "output_file.hpp"

#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <filesystem>

#include "common/text.hpp"
#include "model.hpp"

namespace arena::outside {
namespace {

[[noreturn]] void fail_to_write(const std::string& path, int error) {
  throw Problem{"cannot write " + for_terminal(path) + ": " + std::strerror(error)};
}

}  // namespace

void check_writable(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) fail_to_write(path, EISDIR);
  if (access(path.c_str(), W_OK) == 0) return;
  const std::filesystem::path folder = std::filesystem::path(path).parent_path() / ".";
  if (errno != ENOENT || path.empty() || access(folder.c_str(), W_OK) != 0) fail_to_write(path, errno);
}

// "T" has zlib write the bytes as they are.
void write_file(const std::string& path, std::string_view bytes, Packing packing) {
  gzFile file = gzopen(path.c_str(), packing == Packing::kGzip ? "wbe" : "wbeT");
  if (file == nullptr) fail_to_write(path, errno);
  const bool is_whole = gzfwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  const int error = errno;
  if (gzclose(file) != Z_OK || !is_whole) fail_to_write(path, is_whole ? errno : error);
}

}  // namespace arena::outside
