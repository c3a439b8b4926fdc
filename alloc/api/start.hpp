// The library's constructor.
#pragma once

namespace arena::api {

// gcc takes the priority from the first declaration, and drops one that only the definition has.
[[gnu::constructor(101)]] void start(int argc, char** argv, char** environment);

// A name in stand_in.cpp, by which the constructor takes that file from the archive. A weak reference takes nothing.
extern const bool stands_in_for_libc;

}  // namespace arena::api
