// Profiles in pprof's format. Both throw Problem.
#pragma once

#include "model.hpp"

namespace arena::outside {

// One that the library or this tool wrote, gzipped or not. The file may hold anything.
Profile read_pprof(const std::string& path);

// Gzipped.
void write_pprof(const Profile& source, const std::string& path);

}  // namespace arena::outside
