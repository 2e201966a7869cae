//! An executor's one entry in the timer, for whichever of its calls falls due first.

use std::task::Waker;
use std::time::Duration;

use crate::time::{Clock, TimerEntry, Timestamp};

/// Calls that fall due in quick succession are released together, at most this often.
const MIN_INTERVAL: Duration = Duration::from_micros(250);

pub(super) struct Alarm {
    waker: Waker,
    set_for: Option<(Timestamp, TimerEntry)>,
    last_rang: Timestamp,
}

impl Alarm {
    pub(super) fn new(waker: Waker) -> Self {
        Self { waker, set_for: None, last_rang: Timestamp::default() }
    }

    pub(super) fn waker(&self) -> &Waker {
        &self.waker
    }

    /// An alarm that is set for earlier stays as it is.
    pub(super) fn ring_by(&mut self, time: Timestamp, clock: &Clock) {
        let time = time.max(self.last_rang + MIN_INTERVAL);
        if self.set_for.as_ref().is_none_or(|(set_for, _)| time < *set_for) {
            self.set_for = Some((time, TimerEntry::new(clock.deadline(time), self.waker.clone())));
        }
    }

    pub(super) fn reset(&mut self, now: Timestamp) {
        (self.set_for, self.last_rang) = (None, now);
    }
}
