#[global_allocator]
static A: arena_alloc::Arena = arena_alloc::Arena;

fn main() {
    race::run();
}
