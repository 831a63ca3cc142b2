//! Giving freed memory back.

/// glibc keeps what one thread has freed for that thread alone, so after much parallel work the
/// main thread would grow beside it. Other allocators need no such call.
pub(crate) fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, locks each arena, and leaves all live allocations as they are.
    #[expect(unsafe_code)]
    unsafe {
        libc::malloc_trim(0);
    }
}
