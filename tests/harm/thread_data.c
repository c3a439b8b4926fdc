/* glibc takes a thread's static thread-local data out of its stack, the helper's too. */
#include "harm/cases.h"

_Thread_local char thread_data[kMiB];
