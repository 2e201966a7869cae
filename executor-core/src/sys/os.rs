//! The few things of the operating system and the processor that std does not offer.
#![allow(unsafe_code)]

use std::io::Write;

/// Bypasses std's lock, which the thread that called `exit` may hold for good.
#[cfg(unix)]
pub(crate) fn write_stderr(text: &str) {
    use std::os::fd::FromRawFd;
    // SAFETY: std keeps descriptor 2 open for the whole process, and `ManuallyDrop` never closes it.
    let mut stderr = std::mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(2) });
    let _ = stderr.write_all(text.as_bytes());
}

#[cfg(not(unix))]
pub(crate) fn write_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub(crate) fn at_exit(hook: extern "C" fn()) {
    unsafe extern "C" {
        fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    // SAFETY: this is C's signature of `atexit`, and a function pointer is valid for good.
    unsafe { atexit(hook) };
}

/// `handler` may do only what is safe in a signal handler.
pub(crate) fn after_fork_in_child(handler: extern "C" fn()) {
    #[cfg(all(unix, not(miri)))]
    // SAFETY: a function pointer is valid for good, and the other two handlers may be absent.
    unsafe {
        libc::pthread_atfork(None, None, Some(handler));
    }
    let _ = handler;
}

pub(crate) fn is_main_thread() -> bool {
    std::thread::current().name() == Some("main")
}

/// Linux shows only 15 bytes of a thread's name: cut the prefix there, and keep the number.
pub(crate) fn keep_thread_number_visible(prefix: &str, number: u64) {
    const VISIBLE: usize = 15;
    let suffix = format!("-{number}");
    if cfg!(target_os = "linux") && prefix.len() + suffix.len() - 1 > VISIBLE {
        let kept = &prefix[..prefix.floor_char_boundary(VISIBLE.saturating_sub(suffix.len()))];
        let _ = std::fs::write("/proc/thread-self/comm", format!("{kept}{suffix}"));
    }
}

/// The kernel's id of a thread, where we can ask about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OsThread(std::ffi::c_long);

impl OsThread {
    #[cfg(target_os = "linux")]
    pub(crate) fn current() -> Self {
        fn gettid() -> libc::c_long {
            // SAFETY: it takes no arguments and cannot fail.
            unsafe { libc::syscall(libc::SYS_gettid) }
        }
        thread_local!(static ID: libc::c_long = gettid());
        Self(ID.with(|id| *id))
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn current() -> Self {
        Self(0)
    }

    /// Whether this thread called `exit` while another was exiting. std then calls `pause()` for ever.
    #[cfg(target_os = "linux")]
    pub(crate) fn is_stuck_in_exit(self) -> bool {
        #[cfg(any(target_arch = "x86_64", target_arch = "x86", target_arch = "arm"))]
        let pause = format!("{} ", libc::SYS_pause);
        #[cfg(not(any(target_arch = "x86_64", target_arch = "x86", target_arch = "arm")))]
        let pause = format!("{} 0x0 0x0 0x0 ", libc::SYS_ppoll);
        std::fs::read_to_string(format!("/proc/self/task/{}/syscall", self.0))
            .is_ok_and(|call| call.starts_with(&pause))
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn is_stuck_in_exit(self) -> bool {
        false
    }
}

/// Begins to fetch a cache line that another core last wrote, and that this one will write soon.
#[inline]
pub(crate) fn prefetch_for_write<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: it is a hint, which accesses no memory and never faults, whatever the address.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
