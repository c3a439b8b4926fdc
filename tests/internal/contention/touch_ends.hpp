// Included before the `large` workload's source, so that it writes only to the ends of its blocks. It makes the same
// calls, and 256 threads then need a few hundred MiB in place of 11 GiB.
#pragma once

#include "common/workload.hpp"

#define touch(start, bytes, mark) ((start)[0] = (start)[(bytes)-1] = (mark))
