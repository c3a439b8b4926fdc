// The fork handlers. os/fork.hpp says how other threads are kept out meanwhile.
#pragma once

namespace arena::forks {

void before();
void after_in_parent();
void after_in_child();

// Before a slow path of the forking thread: in the child, another library's handler may come before ours.
void in_foreign_handler();

}  // namespace arena::forks
