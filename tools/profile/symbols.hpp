// Functions, files and lines for a profile's addresses, from the programs and libraries and their debug files.
#pragma once

#include "model.hpp"

namespace arena::outside {

// Null unless it is a plain file: to open a device or a pipe that a profile names could have effects, or never end.
std::shared_ptr<const File> open_plain_file(const std::string& path);

// A location keeps the frames that it has, unless its module's file is surely the right one and tells more.
void find_frames(Profile& of);

}  // namespace arena::outside
