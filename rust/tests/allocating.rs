//! What `GlobalAlloc` promises.

use std::alloc::{GlobalAlloc, Layout};
use std::{slice, sync::mpsc, thread};

use arena_alloc::Arena;

#[global_allocator]
static A: Arena = Arena;

const SIZES: [usize; 9] = [1, 17, 100, 1024, 5000, 65536, 65537, 300 << 10, 5 << 20];
const ALIGNMENTS: [usize; 7] = [1, 16, 32, 64, 4096, 128 << 10, 2 << 20];

fn layout(size: usize, alignment: usize) -> Layout {
    Layout::from_size_align(size, alignment).unwrap()
}

unsafe fn holds(block: *mut u8, size: usize, byte: u8) -> bool {
    slice::from_raw_parts(block, size) == vec![byte; size]
}

#[test]
fn blocks_are_aligned_and_zeroed_ones_are_zero_after_reuse() {
    for alignment in ALIGNMENTS {
        for size in SIZES {
            let layout = layout(size, alignment);
            unsafe {
                let dirty = A.alloc(layout);
                assert!(!dirty.is_null() && dirty as usize % alignment == 0, "{layout:?}");
                dirty.write_bytes(0xff, size);
                A.dealloc(dirty, layout);
                let zeroed = A.alloc_zeroed(layout);
                assert!(zeroed as usize % alignment == 0 && holds(zeroed, size, 0), "{layout:?}");
                A.dealloc(zeroed, layout);
            }
        }
    }
}

#[test]
fn realloc_keeps_contents_and_alignment_both_ways() {
    for alignment in ALIGNMENTS {
        let mut now = layout(1, alignment);
        unsafe {
            let mut block = A.alloc(now);
            for (byte, &size) in (1..).zip(SIZES.iter().chain(SIZES.iter().rev())) {
                block.write_bytes(byte, now.size());
                block = A.realloc(block, now, size);
                assert!(!block.is_null() && block as usize % alignment == 0, "{now:?} to {size}");
                assert!(holds(block, size.min(now.size()), byte), "{now:?} to {size}");
                now = layout(size, alignment);
            }
            A.dealloc(block, now);
        }
    }
}

#[test]
fn a_request_that_cannot_be_met_fails_and_loses_nothing() {
    #[derive(Clone, Debug, PartialEq)]
    #[repr(align(256))]
    struct Aligned(u8);

    let mut bytes = vec![7u8; 10];
    let mut aligned = vec![Aligned(7); 10];
    assert!(bytes.try_reserve(1 << 60).is_err());
    assert!(aligned.try_reserve(1 << 52).is_err());
    assert_eq!((bytes, aligned), (vec![7; 10], vec![Aligned(7); 10]));
}

#[test]
fn blocks_outlive_the_threads_that_made_them() {
    let (sender, receiver) = mpsc::channel();
    for _ in 0..8 {
        let sender = sender.clone();
        thread::spawn(move || (0..5000).for_each(|number: u64| sender.send(number.to_string()).unwrap()));
    }
    drop(sender);
    let sum: u64 = receiver.iter().map(|text| text.parse::<u64>().unwrap()).sum();
    assert_eq!(sum, 8 * (0..5000).sum::<u64>());
}

#[test]
fn the_functions_of_c_are_replaced_only_with_the_feature() {
    let names = [
        c"malloc",
        c"free",
        c"malloc_usable_size",
        c"malloc_trim",
        c"mallopt",
        c"mallinfo",
        c"malloc_stats",
        c"malloc_info",
    ];
    for name in names {
        let (in_use, of_libc) = unsafe {
            (
                libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()),
                libc::dlsym(libc::RTLD_NEXT, name.as_ptr()),
            )
        };
        assert_eq!(in_use != of_libc, cfg!(feature = "override"), "{name:?}");
    }
}
