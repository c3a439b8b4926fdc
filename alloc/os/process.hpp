// The process as statistics and profiles need it: its identity, a signal, and a standard error that works at exit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace arena::os {

uint64_t process_id();

// The kernel's figures for the whole process, or SIZE_MAX. Unlike the page map, they can be read after setuid.
struct ResidentBytes {
  size_t anonymous = SIZE_MAX;
  size_t peak = SIZE_MAX;
};

ResidentBytes resident_bytes();

// Since 1970. Safe in a signal handler.
uint64_t nanoseconds_now();

// Lets other threads run for a small part of a millisecond.
void nap();

// System calls that the signal interrupts are restarted, where the kernel can.
bool catch_signal(int signal, void (*handler)(int));

// Many programs close standard error in an atexit handler, which runs before our destructor. If the calling thread is
// the one to call exit, restore_standard_error() undoes that. It allocates, and does nothing with musl.
void keep_standard_error();
void restore_standard_error();

// The same for a program that closes it at any other time, at the price of a descriptor until exit, exec or fork.
void hold_standard_error();

}  // namespace arena::os
