#[global_allocator]
static A: std::alloc::System = std::alloc::System;

fn main() {
    race::run();
}
