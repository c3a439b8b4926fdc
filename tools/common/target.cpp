#include "common/target.hpp"

#include <fcntl.h>

#include <cstring>
#include <random>

#include "common/locate.hpp"

namespace arena::outside {

Target::Target(const Process& process)
    : process_(process), memory_(open(process.path_of("mem").c_str(), O_RDWR | O_CLOEXEC)) {
  if (!memory_) fail_with_errno("mem");
  try {
    Memory memory(process_);
    record_ = find_record(process_, memory);
  } catch (const Failure&) {
    process_ = process_.again();  // its end is the better reason
    throw;
  }
  check_door();
  check_presence();
}

// /proc/PID/mem would write even to code. The mailboxes may begin in a file's last page and end in the zeros after it.
void Target::check_door() {
  const stats::Door door = record_->door;
  const Range mailboxes{address_of(door.mailboxes), sizeof requests::mailboxes};
  size_t writable = 0;
  for (const Mapping& mapping : process_.mappings()) {
    if (!mapping.is_data) continue;
    writable += mapping.range.overlap(mailboxes).bytes + (mapping.range.contains(address_of(door.bell)) ? 1 : 0);
  }
  if (door == record_->door_again && writable == mailboxes.bytes + 1) return;
  process_ = process_.again();
  throw Failure{Cause::kDamaged, "the address of its mailboxes is wrong"};
}

// The kernel transfers nothing, and gives no error, once the address space has gone.
void Target::check_transfer(ssize_t count, size_t wanted) const {
  if (count == static_cast<ssize_t>(wanted)) return;
  static_cast<void>(process_.again());
  throw count == 0 ? Failure{Cause::kOtherProgram} : Failure{Cause::kDamaged, "an address in arena's records is wrong"};
}

void Target::write(const void* remote, const void* bytes, size_t count) {
  check_transfer(pwrite(memory_.descriptor(), bytes, count, static_cast<off_t>(address_of(remote))), count);
}

void Target::check_presence() {
  process_ = process_.again();
  read(record_->door.bell);
}

bool Target::has_helper() { return is_helper_running(read(record_->helper_state)->load(kRelaxed)); }

// A filter cannot be read without stopping the process. The strict mode allows none of the usual calls either.
void Target::check_confinement(const std::string& calls) const {
  const Seccomp mode = process_.seccomp();
  if (mode == Seccomp::kStrict) throw Failure{Cause::kConfined, "any system call"};
  if (mode == Seccomp::kFilter && !calls.empty()) throw Failure{Cause::kConfined, calls};
}

requests::Request Target::send(size_t kind, requests::Request request) {
  static std::random_device random;
  request.ticket = std::uniform_int_distribution<uint64_t>(1)(random);
  request.seal = request.right_seal();
  write(&record_->door.mailboxes[kind].request, &request, sizeof request);
  const bool is_rung = true;
  write(record_->door.bell, &is_rung, sizeof is_rung);
  divert_next_allocation();
  return request;
}

// A process that reuses a few blocks never leaves the fast path, unless its gate is closed. That is safe at any moment
// where no second thread can be visiting the cache, and changes one byte.
void Target::divert_next_allocation() {
  if (process_.again().threads() != 1) return;
  constexpr size_t kMostCaches = 4096;  // those of its ended threads, and of its parent's
  const ThreadCache* remote = read(record_->newest_cache)->load(kRelaxed);
  for (size_t seen = 0; remote != nullptr && seen < kMostCaches; ++seen, remote = *read(&remote->older)) {
    const Gate* gate = remote;
    Copy<Gate> open = read(gate);
    if (!open->admits(kLargestSmall) || open->admits(kLargestSmall + 1)) continue;
    Copy<Gate> closed = open;
    closed->close_own();
    const auto* before = reinterpret_cast<const char*>(&open);
    const auto* after = reinterpret_cast<const char*>(&closed);
    const ptrdiff_t offset = std::mismatch(before, before + sizeof(Gate), after).first - before;
    static_assert(is_power_of_two(kLargestSmall));
    write(reinterpret_cast<const char*>(gate) + offset, after + offset, 1);
  }
}

requests::Request Target::last_request(size_t kind) { return *read(&record_->door.mailboxes[kind].request); }

// The stages are read in the order in which they come, so that none slips through between two reads.
Target::Progress Target::progress_of(size_t kind, const requests::Request& sent) {
  const requests::Mailbox& mailbox = record_->door.mailboxes[kind];
  const bool is_there = last_request(kind) == sent;
  const bool is_taken = read(&mailbox.taken)->load(kRelaxed) == sent.ticket;
  if (read(&mailbox.answered)->load(kRelaxed) == sent.ticket) {
    return {Stage::kAnswered, static_cast<int>(*read(&mailbox.error)), *read(&mailbox.bytes)};
  }
  return {is_taken ? Stage::kTaken : is_there ? Stage::kWaiting : Stage::kReplaced};
}

std::string Target::what_it_waits_for() {
  process_ = process_.again();
  if (process_.is_stopped()) return "it is stopped, so that waits until it goes on";
  if (has_helper()) return "that waits for its helper thread, which has not had its turn";
  return std::string("it has no helper thread, so that waits until it next ") +
         (process_.threads() == 1 ? "allocates" : "allocates more than its threads have cached");
}

}  // namespace arena::outside
