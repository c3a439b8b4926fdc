//! The helper thread. This test counts threads, so it has its process to itself.

use std::{fs, thread};

#[global_allocator]
static A: arena_alloc::Arena = arena_alloc::Arena;

fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn a_threaded_program_has_the_helper() {
    thread::spawn(|| loop {
        thread::park();
    });
    let runs_on_main = thread::current().name() == Some("main");
    assert_eq!(threads(), if runs_on_main { 3 } else { 4 });
}
