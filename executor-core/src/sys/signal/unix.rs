//! A handler writes the signal's number to a pipe, and a thread reads it.
//!
//! The default handler is a bare `sigaction`, because it has to tell whether the program has
//! installed one of its own since: libraries such as tokio pass a signal on to the handler that
//! they replaced. A subscription goes through signal-hook's registry, which tokio shares.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, Read};
use std::mem::zeroed;
use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

use once_cell::sync::OnceCell;

use crate::sys::{fork, lock};

const SIGNALS: [c_int; 2] = [libc::SIGTERM, libc::SIGINT];

static LISTENER: OnceLock<fn(i32)> = OnceLock::new();
/// The pipe's writing end, which stays open for good.
static PIPE: AtomicI32 = AtomicI32::new(-1);
/// The process whose thread reads the pipe. A forked child must not start its parent's drain.
static OWNER: AtomicI32 = AtomicI32::new(0);
/// The last process that has written to its pipe.
static SIGNALLED: AtomicI32 = AtomicI32::new(0);

/// Whether a signal has been sent to the listener, which may not have seen it yet.
pub(crate) fn has_come() -> bool {
    SIGNALLED.load(SeqCst) == process_id()
}

/// Handles the signals that are neither ignored nor handled, until the program installs a handler.
pub(crate) fn handle_unless_handled(listener: fn(i32)) -> io::Result<()> {
    for signal in SIGNALS.into_iter().filter(|signal| handler_of(*signal) == libc::SIG_DFL) {
        start_watcher(listener)?;
        set_handler(signal, our_handler());
    }
    Ok(())
}

/// Handles both signals, beside any other handler.
pub(crate) fn subscribe(listener: fn(i32)) -> io::Result<()> {
    static SUBSCRIBED: OnceCell<()> = OnceCell::new();
    start_watcher(listener)?;
    // SAFETY: `forward` is async-signal-safe, and does not panic.
    let register = |signal| unsafe { signal_hook_registry::register(signal, move || forward(signal)) }.map(drop);
    SUBSCRIBED.get_or_try_init(|| SIGNALS.into_iter().try_for_each(register)).copied()
}

pub(crate) fn restart_after_fork() {
    if let Some(listener) = LISTENER.get() {
        // Without the thread, a signal ends the process at once.
        drop(start_watcher(*listener));
    }
}

fn start_watcher(listener: fn(i32)) -> io::Result<()> {
    static STARTING: Mutex<()> = Mutex::new(());
    let is_running = || OWNER.load(SeqCst) == process_id();
    let Some(_starting) = (!is_running()).then(|| lock(&STARTING)).filter(|_| !is_running()) else { return Ok(()) };
    LISTENER.get_or_init(|| listener);
    fork::on_first_use_in_child(restart_after_fork);
    let (mut reader, writer) = UnixStream::pair()?;
    writer.set_nonblocking(true)?;
    // The thread inherits the mask, so it takes no signal that the program waits for elsewhere.
    let mask = set_mask(libc::SIG_BLOCK, &signal_set(None));
    let watch = move || {
        let mut number = [0];
        while reader.read_exact(&mut number).is_ok() {
            // The threads that a drain starts, and their child processes, get the program's mask.
            set_mask(libc::SIG_SETMASK, &mask);
            listener(number[0].into());
        }
    };
    let watcher = std::thread::Builder::new().name("offhand-signal".into()).spawn(watch);
    set_mask(libc::SIG_SETMASK, &mask);
    watcher?;
    PIPE.store(writer.into_raw_fd(), SeqCst);
    OWNER.store(process_id(), SeqCst);
    Ok(())
}

extern "C" fn default_handler(signal: c_int) {
    if handler_of(signal) == our_handler() {
        forward(signal);
    }
}

/// It calls only async-signal-safe functions, as does all that it calls.
fn forward(signal: c_int) {
    if OWNER.load(SeqCst) != process_id() {
        die_of(signal);
    }
    // SAFETY: the pipe is open, and the buffer holds the one byte.
    if unsafe { libc::write(PIPE.load(SeqCst), [signal as u8].as_ptr().cast(), 1) } == 1 {
        SIGNALLED.store(process_id(), SeqCst);
    }
}

pub(crate) fn die_of(signal: c_int) -> ! {
    set_handler(signal, libc::SIG_DFL);
    set_mask(libc::SIG_UNBLOCK, &signal_set(Some(signal)));
    // SAFETY: neither call has a precondition.
    unsafe {
        libc::raise(signal);
        // Process 1 survives a signal for which it has no handler.
        libc::_exit(128 + signal)
    }
}

fn our_handler() -> libc::sighandler_t {
    default_handler as extern "C" fn(c_int) as libc::sighandler_t
}

fn process_id() -> i32 {
    std::process::id().cast_signed()
}

fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &raw mut current);
        current.sa_sigaction
    }
}

fn set_handler(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler is the default or `default_handler`.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_RESTART;
        libc::sigaction(signal, &raw const action, null_mut());
    }
}

/// The set of one signal, or of all.
fn signal_set(only: Option<c_int>) -> libc::sigset_t {
    // SAFETY: the set is initialised by `sigemptyset` or `sigfillset` before any other use.
    unsafe {
        let mut set = zeroed();
        match only {
            None => libc::sigfillset(&raw mut set),
            Some(signal) => libc::sigemptyset(&raw mut set) | libc::sigaddset(&raw mut set, signal),
        };
        set
    }
}

/// Returns the thread's mask from before.
fn set_mask(how: c_int, set: &libc::sigset_t) -> libc::sigset_t {
    let mut before = signal_set(None);
    // SAFETY: both pointers are to initialised sets.
    unsafe { libc::pthread_sigmask(how, set, &raw mut before) };
    before
}
