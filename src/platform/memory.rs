//! Gives freed memory back to the system.

/// With this many skills, each phase of a command frees tens of megabytes.
pub(crate) const MANY_SKILLS: usize = 2000;

/// Releases freed memory after a phase that has worked on `skills` skills, if those are many.
///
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
