//! A plug-in for tests/process/plugin_host.c, which closes it before a thread that has used it ends.

#[global_allocator]
static A: arena_alloc::Arena = arena_alloc::Arena;

#[no_mangle]
pub extern "C" fn run_plugin() {
    std::hint::black_box(vec![1u8; 1000]);
}
