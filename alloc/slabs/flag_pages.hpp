// Memory for the slabs' flags. It is packed into pages of bookkeeping, where no stray write to a block can reach it.
// A page that no slab uses can go back to the kernel, and stays mapped.
#pragma once

#include "base/budget.hpp"
#include "slabs/flags.hpp"

namespace arena::flag_pages {

struct Page;

struct Taken {
  Flag* flags = nullptr;  // null if memory ran out
  Page* page = nullptr;
};

// Room for so many groups, with any contents. It makes system calls, so the caller holds no shared lock.
Taken take(size_t shard, size_t groups);

// Makes no system call.
void give(Taken taken, size_t groups);

// Returns unused pages until `account.idle_flags` is at most `keep`.
void release(size_t keep, Budget& budget);

void before_fork();
void after_fork_in_child();

}  // namespace arena::flag_pages
