//! arena, a fast and lean `malloc` for Linux, as Rust's global allocator.
//!
//! ```
//! #[global_allocator]
//! static A: arena_alloc::Arena = arena_alloc::Arena;
//!
//! let numbers = vec![1u8; 1 << 20];
//! assert!(arena_alloc::stats().live_bytes >= numbers.len() as u64);
//! ```
//!
//! The feature `override` makes it C's `malloc` too. The `ARENA_*` variables work as in any other program.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod control;
mod stats;

pub use control::{get, set, trim, version, write_profile};
pub use stats::{stats, stats_json, stats_text, Stats};

use std::alloc::{GlobalAlloc, Layout};

/// Every block has this alignment.
const BLOCK_ALIGNMENT: usize = 16;

extern "C" {
    fn arena_rust_allocate(size: usize) -> *mut u8;
    fn arena_rust_allocate_aligned(size: usize, alignment: usize) -> *mut u8;
    fn arena_rust_allocate_zeroed(size: usize, alignment: usize) -> *mut u8;
    fn arena_rust_free(block: *mut u8);
    fn arena_rust_resize(block: *mut u8, size: usize) -> *mut u8;
    fn arena_rust_resize_aligned(block: *mut u8, size: usize, alignment: usize) -> *mut u8;
}

/// The allocator. All its values are one and the same heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arena;

// SAFETY: the functions give null or an unshared block of that size and alignment, on any thread, and never unwind.
unsafe impl GlobalAlloc for Arena {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= BLOCK_ALIGNMENT {
            arena_rust_allocate(layout.size())
        } else {
            arena_rust_allocate_aligned(layout.size(), layout.align())
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        arena_rust_allocate_zeroed(layout.size(), layout.align())
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _layout: Layout) {
        arena_rust_free(block)
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if layout.align() <= BLOCK_ALIGNMENT {
            arena_rust_resize(block, new_size)
        } else {
            arena_rust_resize_aligned(block, new_size, layout.align())
        }
    }
}
