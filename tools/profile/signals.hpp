// Signals that are waited for, so that the tool can clean up before it ends.
#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

namespace arena::outside {

class HeldSignals {
 public:
  HeldSignals(std::initializer_list<int> signals) {
    sigemptyset(&held_);
    for (const int signal : signals) sigaddset(&held_, signal);
    if (struct sigaction hangup{}; sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler == SIG_IGN) {
      sigdelset(&held_, SIGHUP);  // as nohup asks
    }
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  // Those that came meanwhile have been heeded: timeout(1), for one, sends its signal twice.
  ~HeldSignals() {
    while (wait({})) {
    }
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

  [[nodiscard]] const sigset_t& mask_before() const { return before_; }

  [[nodiscard]] std::optional<siginfo_t> wait(std::chrono::nanoseconds limit) const {
    const auto nanoseconds = std::max<int64_t>(limit.count(), 0);
    const timespec time{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
    siginfo_t signal{};
    return sigtimedwait(&held_, &signal, &time) > 0 ? std::optional(signal) : std::nullopt;
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

}  // namespace arena::outside
