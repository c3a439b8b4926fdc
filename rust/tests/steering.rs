//! Statistics, trim and settings. The tests take turns, since they look at the one heap.

use std::hint::black_box;
use std::io::ErrorKind;
use std::sync::Mutex;

use arena_alloc::{get, set, stats, stats_json, stats_text, trim, version, write_profile, Arena};

#[global_allocator]
static A: Arena = Arena;

static TURN: Mutex<()> = Mutex::new(());
const MIB: u64 = 1 << 20;

#[test]
fn statistics_follow_the_program_and_trim_returns_what_it_freed() {
    let _turn = TURN.lock();
    set("ARENA_RETURN_DELAY", "never").unwrap();
    let before = stats();
    let blocks: Vec<_> = black_box((0..32 << 10).map(|_| vec![1u8; 1024]).collect());
    let during = stats();
    assert!(during.live_bytes.abs_diff(before.live_bytes + 32 * MIB) < 2 * MIB);
    assert!(during.live_blocks.abs_diff(before.live_blocks + (32 << 10)) < 1000);
    assert_eq!(
        during.resident_bytes + during.untouched_bytes,
        during.live_bytes
            + during.rounding_bytes
            + during.thread_free_bytes
            + during.global_free_bytes
            + during.bookkeeping_bytes
    );

    drop(blocks);
    assert!(trim() as u64 > 24 * MIB);
    let after = stats();
    assert!(after.resident_bytes + 24 * MIB < during.resident_bytes);
    assert!(after.madvise_calls + after.munmap_calls > during.madvise_calls + during.munmap_calls);
    assert!(after.peak_live_bytes >= during.live_bytes);
    assert!(after.peak_resident_bytes > after.resident_bytes + 24 * MIB);
}

#[test]
fn the_reports_are_whole() {
    let _turn = TURN.lock();
    assert!(stats_text().starts_with("arena: statistics"));
    assert!(stats_json().starts_with("{\"version\":") && stats_json().trim_end().ends_with('}'));
}

#[test]
fn a_setting_reads_back_and_a_mistake_names_its_kind() {
    let _turn = TURN.lock();
    set("ARENA_RETURN_DELAY", "250 MS").unwrap();
    let kind = |name, value| set(name, value).unwrap_err().kind();
    assert_eq!(kind("ARENA_NOTHING", "1"), ErrorKind::NotFound);
    assert_eq!(kind("ARENA_RETURN_DELAY", "soon"), ErrorKind::InvalidInput);
    assert_eq!(kind("ARENA_RETURN_DELAY", "1\0s"), ErrorKind::InvalidInput);
    assert_eq!(kind("ARENA_DESIGN", "one-lock"), ErrorKind::PermissionDenied);
    assert_eq!(get("ARENA_RETURN_DELAY").unwrap(), "250ms");
}

#[test]
fn a_profile_has_to_be_asked_for() {
    assert_eq!(write_profile("unwritten").unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn the_crate_has_the_version_of_the_project() {
    assert!(include_str!("../../CMakeLists.txt").contains(&format!("project(arena VERSION {} ", version())));
}
