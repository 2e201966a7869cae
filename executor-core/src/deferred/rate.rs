//! The attempts that have started within the period of a rate limit.

use std::collections::VecDeque;

use crate::config::RateLimit;
use crate::time::Timestamp;

/// A body begins a little after its start is noted. Counting each start for a fiftieth of a period
/// longer keeps that from squeezing one more start into a window.
const MARGIN_DIVISOR: u32 = 50;

/// It reads no clock. Starts count until [`expire`](Self::expire) forgets them.
#[derive(Default)]
pub(super) struct RateWindow {
    limit: Option<RateLimit>,
    starts: VecDeque<Timestamp>,
}

impl RateWindow {
    pub(super) fn set_limit(&mut self, limit: Option<RateLimit>) {
        self.limit = limit;
        if limit.is_none() {
            self.starts = VecDeque::new();
        }
    }

    #[inline]
    pub(super) fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    #[inline]
    pub(super) fn starts_left(&self) -> usize {
        self.limit.map_or(usize::MAX, |limit| (limit.calls as usize).saturating_sub(self.starts.len()))
    }

    pub(super) fn note_start(&mut self, now: Timestamp) {
        self.expire(now);
        self.starts.push_back(now);
    }

    /// When the oldest start stops counting.
    pub(super) fn next_expiry(&self) -> Option<Timestamp> {
        let period = self.limit?.period;
        Some(*self.starts.front()? + period + period / MARGIN_DIVISOR)
    }

    pub(super) fn expire(&mut self, now: Timestamp) {
        while self.next_expiry().is_some_and(|expiry| expiry <= now) {
            self.starts.pop_front();
        }
    }
}
