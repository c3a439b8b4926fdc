// Requests from arena-stat and arena-profile. A tool writes one into the process's memory, which takes the right to
// trace the process, and rings the bell. The helper thread takes it, or without one the next slow allocation.
//
// Each kind of request has a mailbox, so a later request replaces one of its kind that still waits, and no other.
// A change to these structs needs a new stats::Record::kVersion.
#pragma once

#include "os/atomic.hpp"
#include "settings/settings.hpp"

namespace arena::requests {

// The kinds below these are the settings, by their numbers.
inline constexpr size_t kTrim = kSettingCount;
inline constexpr size_t kLease = kSettingCount + 1;
inline constexpr size_t kKinds = kSettingCount + 2;

// Of a lease. A process without a helper sees that it is over when it next takes a sample.
inline constexpr size_t kCoarsestRate = 64 * kMiB;

// A tool writes it with no atomic operation, and two tools may write at once. The seal tells a whole one from a mix.
struct Request {
  uint64_t seal = 0;
  uint64_t ticket = 0;            // random, and not 0
  uint64_t rate = 0;              // of a lease; see profile::lease()
  std::array<char, 256> value{};  // of a setting; zeros follow it

  [[nodiscard]] uint64_t right_seal() const {
    uint64_t hash = mix(mix(0, ticket), rate);
    for (const char byte : value) hash = mix(hash, static_cast<uint8_t>(byte));
    return hash;
  }

  bool operator==(const Request&) const = default;
};

struct Mailbox {
  Request request;

  // The library's half. `answered` is stored last, with release, and a tool reads it first.
  Atomic<uint64_t> taken{0};  // a ticket
  Atomic<uint64_t> answered{0};
  Relaxed<uint64_t> error;  // an errno
  Relaxed<uint64_t> bytes;  // that a trim returned
};

// Apart from the mailboxes, whose pages stay out of memory until a tool writes to them.
inline constinit Atomic<bool> bell{false};
inline constinit std::array<Mailbox, kKinds> mailboxes{};

inline bool are_waiting() { return __builtin_expect(static_cast<long>(bell.load(kRelaxed)), 0) != 0; }

// For malloc.
[[gnu::cold]] void take_unless_helped();

}  // namespace arena::requests
