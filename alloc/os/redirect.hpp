// Changing what the dynamic loader finds in libc.
//
// The loader gives a symbol's address as the module's base plus the value in its symbol table, which it reads at each
// look-up. So a new value there reaches the look-ups that skip the libraries in front of libc: those of a library that
// was opened with RTLD_DEEPBIND, and dlsym on libc's handle or with RTLD_NEXT.
#pragma once

#include <span>

namespace arena::os {

struct Redirection {
  const char* name = nullptr;
  void* target = nullptr;  // null leaves the name alone
};

// Makes libc's entries for these names give the targets, but not an old version that is another function. False, with
// nothing changed, if libc was loaded before arena, or if its table cannot be made writable.
bool redirect_libc(std::span<const Redirection> redirections);

struct Rebinding {
  void* from = nullptr;
  void* to = nullptr;
};

// Changes the references that the loader has bound already, in every module.
void rebind(std::span<const Rebinding> rebindings);

}  // namespace arena::os
