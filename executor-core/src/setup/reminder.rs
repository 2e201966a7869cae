//! Tells a program that has background work, and has not started it.

use std::sync::{Arc, Mutex};
use std::task::Wake;
use std::time::Duration;

use crate::sys::park::Deadline;
use crate::sys::{lock, log};
use crate::time::TimerEntry;

const DELAY: Duration = Duration::from_secs(10);

enum ReminderState {
    Unset,
    Set { _entry: TimerEntry },
    Cancelled,
}

static STATE: Mutex<ReminderState> = Mutex::new(ReminderState::Unset);

struct Reminder(String);

impl Wake for Reminder {
    fn wake(self: Arc<Self>) {
        log::warn(format_args!(
            "after {DELAY:?}, this has not started: {}; call `offhand::start_background()` once the program is set up, or \
             `offhand::serve()`",
            self.0
        ));
    }
}

pub(super) fn set(work: String) {
    let mut state = lock(&STATE);
    if matches!(*state, ReminderState::Unset) {
        *state =
            ReminderState::Set { _entry: TimerEntry::new(Deadline::after(DELAY), Arc::new(Reminder(work)).into()) };
    }
}

pub(super) fn cancel() {
    *lock(&STATE) = ReminderState::Cancelled;
}
