// Finding arena's record in a process. Only its memory is looked at, so its files may be in another mount namespace, or
// have been replaced.
#pragma once

#include "common/memory.hpp"
#include "stats/record.hpp"

namespace arena::outside {

// It has our layout. Of several copies of arena in one process, it is that of the largest heap. Throws Failure.
Copy<stats::Record> find_record(const Process& process, Memory& memory);

std::string library_version_of(const stats::Record& record);

}  // namespace arena::outside
