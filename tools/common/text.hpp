// Bytes that a process chose, such as its name, made safe for each place that we write them. What can be printed in
// UTF-8 stays as it is, once main() has set that locale.
#pragma once

#include <cstdint>
#include <string>

namespace arena::outside {

// Other bytes become \xNN.
std::string for_terminal(std::string_view bytes);

// In quotes. Characters that cannot be printed are escaped, and bytes that are not UTF-8 become U+FFFD.
std::string for_json(std::string_view bytes);

// In quotes. The format has an escape for a line end, and the others become U+FFFD too.
std::string for_label(std::string_view bytes);

// Such as "1.5 MiB".
std::string size_text(uint64_t bytes);

}  // namespace arena::outside
