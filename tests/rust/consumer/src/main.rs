use std::ffi::{c_char, CString};
use std::hint::black_box;

#[global_allocator]
static A: arena_alloc::Arena = arena_alloc::Arena;

extern "C" {
    fn strdup(text: *const c_char) -> *mut c_char;
}

fn live_mib() -> u64 {
    arena_alloc::stats().live_bytes >> 20
}

fn main() {
    let text = CString::new(vec![b'a'; 8 << 20]).unwrap();
    let by_rust = live_mib();
    black_box(unsafe { strdup(text.as_ptr()) }); // libc calls malloc for it
    println!("Rust: {by_rust} MiB, C: {} MiB", live_mib() - by_rust);
}
