#include "api/requests.hpp"

#include <cerrno>
#include <cstring>

#include "api/steer.hpp"
#include "api/watch.hpp"
#include "front/thread.hpp"
#include "os/fork.hpp"
#include "os/keep_errno.hpp"
#include "profile/profile.hpp"
#include "returning/allowance.hpp"
#include "returning/helper.hpp"

namespace arena::requests {
namespace {

int change(size_t setting, const Request& request) {
  const int error = api::set(setting, {request.value.data(), strnlen(request.value.data(), request.value.size())});
  if (error == 0) api::settle();
  return error;
}

int lease(uint64_t rate) { return rate > kCoarsestRate ? EINVAL : profile::lease(rate) ? 0 : ENOMEM; }

// A request that is only half written is left alone: its tool rings when it is whole.
void take(size_t kind) {
  Mailbox& mailbox = mailboxes[kind];
  const Request request = mailbox.request;
  light_fence();  // the checks are of the copy
  if (request.ticket == 0 || request.seal != request.right_seal()) return;
  if (mailbox.taken.exchange(request.ticket, kRelaxed) == request.ticket) return;

  if (kind == kTrim) {
    mailbox.bytes = api::trim();
  } else {
    mailbox.error = static_cast<uint64_t>(kind == kLease ? lease(request.rate) : change(kind, request));
  }
  mailbox.answered.store(request.ticket, kRelease);
}

void take_all() {
  if (this_thread.is_inside || os::forking || !bell.exchange(false)) return;
  const os::KeepErrno keep;
  const watch::Pause pause;
  for (size_t kind = 0; kind < kKinds; ++kind) take(kind);
}

}  // namespace

// No call of the program's waits while the helper trims.
void take_unless_helped() {
  if (!returning::has_helper()) take_all();
}

}  // namespace arena::requests

void arena::helper::take_requests() {
  if (requests::are_waiting()) requests::take_all();
  profile::end_lease_if_over();
}
