// The fork handlers. os/fork.hpp says how other threads are kept out meanwhile.
#pragma once

namespace arena::forks {

void before();
void after_in_parent();
void after_in_child();

}  // namespace arena::forks
