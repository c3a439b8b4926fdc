// The library's constructor.
#pragma once

namespace arena::api {

void start(int argc, char** argv, char** environment);

}  // namespace arena::api
