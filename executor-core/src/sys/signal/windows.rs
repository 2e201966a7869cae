//! Ctrl-C. Windows calls a console handler on a thread of its own.
#![allow(unsafe_code)]

use std::io;
use std::sync::OnceLock;

const CTRL_C_EVENT: u32 = 0;
const CTRL_BREAK_EVENT: u32 = 1;
/// The status of a process that Ctrl-C has ended.
const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetConsoleCtrlHandler(handler: Option<extern "system" fn(u32) -> i32>, add: i32) -> i32;
}

static LISTENER: OnceLock<fn(i32)> = OnceLock::new();

/// Windows cannot say whether the program has a handler, so only a subscription installs ours.
pub(crate) fn handle_unless_handled(_: fn(i32)) -> io::Result<()> {
    Ok(())
}

pub(crate) fn subscribe(listener: fn(i32)) -> io::Result<()> {
    // SAFETY: this is the function's documented signature, and a function pointer is valid for good.
    if LISTENER.set(listener).is_ok() && unsafe { SetConsoleCtrlHandler(Some(on_event), 1) } == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

extern "system" fn on_event(event: u32) -> i32 {
    let listener = LISTENER.get().filter(|_| matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT));
    i32::from(listener.map(|listener| listener(event.cast_signed())).is_some())
}

/// The handler calls the listener itself, so no event is ever on its way.
pub(crate) fn has_come() -> bool {
    false
}

pub(crate) fn restart_after_fork() {}

pub(crate) fn die_of(_: i32) -> ! {
    std::process::exit(STATUS_CONTROL_C_EXIT.cast_signed())
}
