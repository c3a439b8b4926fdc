// Which core the calling thread runs on, where that can be known without a system call.
#pragma once

#include <cstddef>

namespace arena::os {

// Elsewhere it is one of four numbers, by the thread.
size_t present_core();

}  // namespace arena::os
