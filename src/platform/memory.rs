//! Giving freed memory back.

/// From this many, each phase of the work leaves tens of megabytes free behind it.
const MANY_SKILLS: usize = 2000;

/// glibc keeps what one thread has freed for that thread alone, so after much parallel work the
/// main thread would grow beside it. Other allocators need no such call.
pub(crate) fn release_after(skills: usize) {
    if skills >= MANY_SKILLS {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it takes no pointer, locks each arena, and leaves live allocations as they are.
        #[expect(unsafe_code)]
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
