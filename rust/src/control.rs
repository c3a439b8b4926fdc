//! Steering the heap as a whole.

use std::ffi::{c_char, c_int, CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

extern "C" {
    fn arena_version() -> *const c_char;
    fn arena_trim() -> usize;
    fn arena_set(name: *const c_char, value: *const c_char) -> c_int;
    fn arena_get(name: *const c_char, text: *mut u8, size: usize) -> c_int;
    fn arena_profile_write(path: *const c_char) -> c_int;
}

fn count_or_errno(result: c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

/// The allocator's version, such as `"0.3.0"`.
pub fn version() -> &'static str {
    // SAFETY: the result is a string literal.
    unsafe { CStr::from_ptr(arena_version()) }.to_str().unwrap_or_default()
}

/// Returns all free memory to the kernel now. The result is the number of bytes returned.
pub fn trim() -> usize {
    // SAFETY: any thread may call it at any time.
    unsafe { arena_trim() }
}

/// Changes a setting, spelt as in the environment: `set("ARENA_RETURN_DELAY", "250ms")`.
///
/// # Errors
/// `NotFound` for an unknown name, `InvalidInput` for a wrong value, and `PermissionDenied` for a setting that can no
/// longer change. Nothing has changed then.
pub fn set(name: &str, value: &str) -> io::Result<()> {
    let (name, value) = (CString::new(name)?, CString::new(value)?);
    // SAFETY: both end with a zero byte, and neither is kept.
    count_or_errno(unsafe { arena_set(name.as_ptr(), value.as_ptr()) }).map(drop)
}

/// The value of a setting.
///
/// # Errors
/// `NotFound` for an unknown name.
pub fn get(name: &str) -> io::Result<String> {
    let name = CString::new(name)?;
    // Enough for any.
    let mut text = vec![0; 4096];
    // SAFETY: `name` ends with a zero byte, and no more than the given size is written.
    let length = count_or_errno(unsafe { arena_get(name.as_ptr(), text.as_mut_ptr(), text.len()) })?;
    text.truncate(length);
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Writes the heap profile, for pprof.
///
/// # Errors
/// `Unsupported` unless `ARENA_PROFILE` is set, or why the file could not be written.
pub fn write_profile(path: impl AsRef<Path>) -> io::Result<()> {
    let path = CString::new(path.as_ref().as_os_str().as_bytes())?;
    // SAFETY: it ends with a zero byte, and is not kept.
    count_or_errno(unsafe { arena_profile_write(path.as_ptr()) }).map(drop)
}
