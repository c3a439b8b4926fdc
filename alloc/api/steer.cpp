#include "api/steer.hpp"

#include <cerrno>

#include "include/arena.h"
#include "profile/profile.hpp"
#include "settings/settings.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

int refuse(int error) {
  errno = error;
  return -1;
}

// To switch the profile on is reason enough to arm it: arena_profile_write() needs no file of the process's own.
bool steer_profile(size_t setting) {
  const std::string_view name = setting_name(setting);
  if (!name.starts_with("ARENA_PROFILE")) return true;
  const bool is_asked_for = name == "ARENA_PROFILE_ACTIVE" && settings.profile_active;
  return profile::follow_settings(is_asked_for ? profile::Arming::kEvenUnnamed : profile::Arming::kIfNamed);
}

}  // namespace

int api::set(size_t setting, std::string_view value) {
  const Change change = change_setting(settings, setting, value);
  if (change != Change::kMade) return change == Change::kTooLate ? EPERM : EINVAL;
  return steer_profile(setting) ? 0 : ENOMEM;
}

int arena_set(const char* name, const char* value) {
  if (name == nullptr || value == nullptr) return refuse(EINVAL);
  const std::optional<size_t> setting = find_setting(name);
  if (!setting) return refuse(ENOENT);
  if (const int error = api::set(*setting, value)) return refuse(error);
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
