#include "profile/profile.hpp"

#include <climits>

#include "base/output.hpp"
#include "designs/blocks.hpp"
#include "designs/thread.hpp"
#include "os/files.hpp"
#include "os/keep_errno.hpp"
#include "os/process.hpp"
#include "os/scratch.hpp"
#include "profile/pprof.hpp"
#include "profile/sites.hpp"
#include "spans/bookkeeping.hpp"

namespace arena::profile {
namespace {

// A directory, the setting, and our endings. The kernel refuses what is too long.
using Path = std::array<char, 2 * PATH_MAX + 64>;

// Absolute, and a copy: the program may change its directory and overwrite its environment.
constinit std::string_view stem;

// Relaxed: they order nothing.
constinit Atomic<uint64_t> drafts{0};
constinit Atomic<uint64_t> warned_process{0};

bool keep_stem() {
  auto* path = static_cast<Path*>(bookkeeping::allocate(sizeof(Path)));
  if (path == nullptr) return false;
  size_t length = settings.profile.text().starts_with('/') ? 0 : os::working_directory(path->data(), PATH_MAX);
  if (length != 0) (*path)[length++] = '/';
  std::ranges::copy(settings.profile.text(), path->begin() + length);
  stem = {path->data(), length + settings.profile.text().size()};
  return true;
}

// Closes the file, which may have failed to open.
int write_and_close(int file) {
  if (file < 0) return errno;
  const int error = write_pprof(file) ? 0 : errno;
  return os::close_file(file) || error != 0 ? error : errno;
}

// Several threads and signal handlers may write at once, each to a draft of its own.
int replace_own_file(uint64_t process) {
  const os::Scratch<std::array<Path, 2>> paths;
  if (!paths) return ENOMEM;
  auto& [final, draft] = *paths;
  Output(final) << stem << "." << process;
  Output(draft) << stem << "." << process << ".draft" << drafts.fetch_add(1, kRelaxed);

  int error = write_and_close(os::create_file(draft.data()));
  if (error == 0 && !os::rename_file(draft.data(), final.data())) error = errno;
  if (error != 0) os::remove_file(draft.data());
  return error;
}

}  // namespace

void start() {
  const os::KeepErrno keep;
  if (!keep_stem() || !prepare_sites()) return warn({"no memory for a heap profile"});
  seed_sampler();
  blocks::forget_sample = forget;
  is_on = divert_all_allocations = true;
  this_thread.connect();
  if (settings.profile_signal != 0 && !os::catch_signal(settings.profile_signal, [](int) { write_own_file(); })) {
    warn({"cannot catch the signal that ARENA_PROFILE_SIGNAL names"});
  }
}

int write_to(const char* path) {
  const os::KeepErrno keep;
  return write_and_close(os::open_to_write(path));
}

int write_own_file() {
  const os::KeepErrno keep;
  const uint64_t process = os::process_id();
  const int error = replace_own_file(process);
  if (error != 0 && warned_process.exchange(process, kRelaxed) != process) {
    const std::string_view cause = os::describe(error);
    const Decimal number(static_cast<uint64_t>(error));
    warn({"cannot write the heap profile (", cause.empty() ? "errno " : cause, cause.empty() ? number.text() : "",
          "): ", stem, ".", Decimal(process).text()});
  }
  return error;
}

}  // namespace arena::profile
