#include "api/steer.hpp"

#include <cerrno>

#include "include/arena.h"
#include "settings/settings.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

int refuse(int error) {
  errno = error;
  return -1;
}

}  // namespace

int arena_set(const char* name, const char* value) {
  if (name == nullptr || value == nullptr) return refuse(EINVAL);
  const std::optional<size_t> setting = find_setting(name);
  if (!setting) return refuse(ENOENT);
  const Change change = change_setting(settings, *setting, value);
  if (change != Change::kMade) return refuse(change == Change::kTooLate ? EPERM : EINVAL);
  api::settings_changed();
  return 0;
}

int arena_get(const char* name, char* text, size_t size) {
  if (name == nullptr || (text == nullptr && size != 0)) return refuse(EINVAL);
  const std::optional<size_t> setting = find_setting(name);
  if (!setting) return refuse(ENOENT);
  Output out({text, subtract_or_zero(size, 1)});
  write_setting(out, settings, *setting);
  if (size != 0) text[out.held().size()] = '\0';
  return static_cast<int>(out.total());
}
