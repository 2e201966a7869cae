//! Growing pauses with jitter, so that clients do not come back in step.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(20);

/// The pauses between attempts.
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// Up to three seconds.
    pub fn for_reconnecting() -> Self {
        Self { next: FIRST, longest: Duration::from_secs(3) }
    }

    pub(crate) fn for_a_full_queue() -> Self {
        Self { next: FIRST, longest: Duration::from_millis(250) }
    }

    /// The next pause.
    pub fn pause(&mut self) -> Duration {
        let pause = self.next.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.next = (self.next * 2).min(self.longest);
        pause
    }

    /// Begins again with the shortest pause.
    pub fn reset(&mut self) {
        self.next = FIRST;
    }
}
