// The sanitizers ask for these at their start.
extern "C" {
// The child of a fork has the threads' records and not the threads, which at its exit looks like a leak.
const char* __tsan_default_options() { return "halt_on_error=1 report_thread_leaks=0"; }
const char* __ubsan_default_options() { return "print_stacktrace=1"; }
}
