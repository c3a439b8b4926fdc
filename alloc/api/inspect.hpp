// Statistics and the heap profile. In the static library, the call of start() also brings our mallinfo and its kin into
// every program, so that none can draw in glibc's malloc with glibc's.
#pragma once

namespace arena::inspect {

// After the settings are read.
void start();

}  // namespace arena::inspect
