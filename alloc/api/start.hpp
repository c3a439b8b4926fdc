// The library's constructor.
#pragma once

namespace arena::api {

// gcc takes the priority from the first declaration, and drops one that only the definition has.
[[gnu::constructor(101)]] void start(int argc, char** argv, char** environment);

}  // namespace arena::api
