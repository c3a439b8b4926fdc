// The memory limit of the process's control group, which is how containers and systemd limit memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace arena::cgroup {

// The lowest limit of the group and of its ancestors, in version 2 or 1, and 0 if they have none. Nothing if the group
// cannot be found. `root` is put before every path.
std::optional<uint64_t> memory_limit(std::string_view root = {});

}  // namespace arena::cgroup
