//! Where a claim begins to look.
//!
//! Finished calls stay in the index until no snapshot needs them, and a scan from the start has to pass them all.
//! So most claims go on from the last one. Calls that commit late land behind that point, and need a full scan.

use std::time::Duration;

use tokio::time::Instant;

use crate::time::ServerTime;

/// Full scans take at most about a tenth of the time.
const SCAN_SPACING: u32 = 10;
/// One slow statement must not hide late calls for long.
const MAX_SCAN_PAUSE: Duration = Duration::from_secs(1);

/// A call's place in the order of the queue.
pub(super) type Place = (ServerTime, i64);

#[derive(Default)]
pub(super) struct Cursor {
    last_claimed: Option<Place>,
    next_full_scan: Option<Instant>,
}

impl Cursor {
    /// It is `None` if it is time for a full scan.
    pub fn start(&self, now: Instant) -> Option<Place> {
        self.last_claimed.filter(|_| self.next_full_scan.is_some_and(|time| now < time))
    }

    /// Notes a claim that began at `start`, was `sent` then, and went as far as `last`.
    pub fn advance(&mut self, start: Option<Place>, sent: Instant, last: Option<Place>) {
        if start.is_none() {
            self.next_full_scan = Some(Instant::now() + MAX_SCAN_PAUSE.min(SCAN_SPACING * sent.elapsed()));
        }
        self.last_claimed = last.or(self.last_claimed);
    }
}
