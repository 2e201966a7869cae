//! SIGTERM and SIGINT: the handler wakes a thread, which drains and then dies of the signal.
//!
//! The handler is a bare `sigaction`, because it has to tell whether the program has installed one
//! of its own since: libraries such as tokio's pass a signal on to the handler that they replaced.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::Read;
use std::mem::zeroed;
use std::os::fd::IntoRawFd;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use super::{Farewell, Patience};
use crate::engine::live::{self, Stage};
use crate::sys::log;
use crate::sys::park::Parker;
use crate::sys::unwind::contain;

const SIGNALS: [c_int; 2] = [libc::SIGTERM, libc::SIGINT];

/// The first signal, or zero.
static RECEIVED: AtomicI32 = AtomicI32::new(0);
/// The pipe's writing end, which stays open for good.
static PIPE: AtomicI32 = AtomicI32::new(-1);
/// A forked child shares the pipe, and must not start its parent's drain.
static OWNER: AtomicI32 = AtomicI32::new(0);

pub(super) fn was_received() -> bool {
    RECEIVED.load(SeqCst) != 0
}

pub(super) fn install() {
    let unhandled = SIGNALS.into_iter().filter(|signal| handler_of(*signal) == libc::SIG_DFL).collect::<Vec<_>>();
    if unhandled.is_empty() {
        return;
    }
    match start_watcher() {
        Ok(()) => unhandled.into_iter().for_each(|signal| set_handler(signal, our_handler())),
        Err(error) => {
            log::warn(format_args!("SIGTERM and SIGINT will not drain, as their thread could not start: {error}"))
        }
    }
}

fn start_watcher() -> std::io::Result<()> {
    let (mut reader, writer) = std::io::pipe()?;
    // The thread inherits the mask, so it takes no signal that the program waits for elsewhere.
    let mask = set_mask(libc::SIG_BLOCK, &signal_set(None));
    let watch = move || {
        if reader.read_exact(&mut [0]).is_ok() {
            // Workers that the drain starts, and their child processes, get the program's mask.
            set_mask(libc::SIG_SETMASK, &mask);
            contain(drain);
            die_of(RECEIVED.load(SeqCst));
        }
    };
    let watcher = std::thread::Builder::new().name("offhand-signal".into()).spawn(watch);
    set_mask(libc::SIG_SETMASK, &mask);
    watcher?;
    PIPE.store(writer.into_raw_fd(), SeqCst);
    OWNER.store(process_id(), SeqCst);
    Ok(())
}

fn drain() {
    live::set_signal_stage(Stage::Signalled);
    let mut farewell = Farewell::of_process(Patience::Endless);
    loop {
        farewell.wait();
        // A tokio thread may have got a call in since.
        live::set_signal_stage(Stage::Ending);
        if farewell.is_over(&Parker::new()) {
            return farewell.close();
        }
        live::set_signal_stage(Stage::Signalled);
    }
}

/// Calls only async-signal-safe functions, as does all that it calls.
extern "C" fn on_signal(signal: c_int) {
    if handler_of(signal) != our_handler() {
        return;
    }
    if RECEIVED.swap(signal, SeqCst) != 0 || OWNER.load(SeqCst) != process_id() {
        die_of(signal);
    }
    // SAFETY: the pipe is open and empty, and the buffer holds the one byte.
    unsafe { libc::write(PIPE.load(SeqCst), [0u8].as_ptr().cast(), 1) };
}

fn die_of(signal: c_int) -> ! {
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
    on_signal as extern "C" fn(c_int) as libc::sighandler_t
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
    // SAFETY: all zeroes is a valid `sigaction`, and the handler is the default or `on_signal`.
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
