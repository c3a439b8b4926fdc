// Finding arena's record in a process. Only its memory is looked at, so its files may be in another mount namespace, or
// have been replaced.
#pragma once

#include "common/memory.hpp"
#include "stats/record.hpp"

namespace arena::outside {

// It has our layout. Of several copies of arena in one process, it is that of the largest heap. Throws Failure.
Copy<stats::Record> find_record(const Process& process, Memory& memory);

// These read copies of what the record leads to. A text may hold any bytes.
std::string library_version_of(const stats::Record& record);
bool is_helper_running(uint32_t state);
std::string text_of_setting(const Settings& source, size_t setting);

}  // namespace arena::outside
