// The profile in pprof's format, which is the message Profile of its profile.proto.
#pragma once

namespace arena::profile {

// Takes no lock and allocates nothing. If it fails, errno says why.
bool write_pprof(int file);

}  // namespace arena::profile
