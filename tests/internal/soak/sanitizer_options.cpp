// The sanitizers ask for these at their start.
extern "C" {
const char* __tsan_default_options() { return "halt_on_error=1"; }
const char* __ubsan_default_options() { return "print_stacktrace=1"; }
}
