//! Looking at the heap.

/// The heap's statistics: `arena_stats` in `arena.h`.
///
/// `resident = live - untouched + rounding + thread_free + global_free + bookkeeping`.
#[repr(C)]
#[non_exhaustive]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// What the heap has in memory.
    pub resident_bytes: u64,
    /// The usable sizes of the blocks that the program holds.
    pub live_bytes: u64,
    /// The part of those that is not resident.
    pub untouched_bytes: u64,
    /// Resident, between the last block of a span and its end.
    pub rounding_bytes: u64,
    /// Resident and free in threads' heaps.
    pub thread_free_bytes: u64,
    /// Resident and free in the heaps and spans that all threads share.
    pub global_free_bytes: u64,
    /// The allocator's own records.
    pub bookkeeping_bytes: u64,
    /// Given back to the kernel since the start.
    pub returned_bytes: u64,
    /// Address space for blocks.
    pub mapped_bytes: u64,
    /// The blocks that the program holds.
    pub live_blocks: u64,
    /// A bound on the part of `live_bytes` that was not asked for.
    pub most_padding_bytes: u64,
    /// The part of `live_bytes` that may be free: 0, since every block's state is read.
    pub unexamined_bytes: u64,
    /// The heaps that belong to a thread.
    pub thread_heaps: u64,
    /// Blocks freed for another thread's heap. This and the next nine count events since the start.
    pub remote_frees: u64,
    /// Locks that were found taken.
    pub contended_locks: u64,
    /// The allocator's calls of `futex` to wait.
    pub futex_waits: u64,
    /// Its calls of `futex` to wake.
    pub futex_wakes: u64,
    /// Its calls of `mmap`.
    pub mmap_calls: u64,
    /// Its calls of `munmap`.
    pub munmap_calls: u64,
    /// Its calls of `mremap`.
    pub mremap_calls: u64,
    /// Its calls of `madvise`.
    pub madvise_calls: u64,
    /// Its calls of `mincore`.
    pub mincore_calls: u64,
    /// Its calls of `membarrier`.
    pub membarrier_calls: u64,
    /// The most that `live_bytes` has been.
    pub peak_live_bytes: u64,
    /// The most that `resident_bytes` has been.
    pub peak_resident_bytes: u64,
}

extern "C" {
    fn arena_stats_read(stats: *mut Stats, size: usize) -> usize;
    fn arena_stats_text(text: *mut u8, size: usize) -> usize;
    fn arena_stats_json(text: *mut u8, size: usize) -> usize;
}

/// Looks at the heap, in time that is in proportion to its size.
pub fn stats() -> Stats {
    let mut stats = Stats::default();
    // SAFETY: `Stats` has the layout of `arena_stats`, and no more than the given size is written.
    unsafe { arena_stats_read(&mut stats, std::mem::size_of::<Stats>()) };
    stats
}

fn report(write: unsafe extern "C" fn(*mut u8, usize) -> usize) -> String {
    // Enough for any.
    let mut text = vec![0; 16 << 10];
    // SAFETY: no more than the given size is written.
    let length = unsafe { write(text.as_mut_ptr(), text.len()) };
    text.truncate(length);
    String::from_utf8_lossy(&text).into_owned()
}

/// What `ARENA_STATS=1` prints.
pub fn stats_text() -> String {
    report(arena_stats_text)
}

/// What `ARENA_STATS=json` prints, which has more figures than [`Stats`].
pub fn stats_json() -> String {
    report(arena_stats_json)
}
