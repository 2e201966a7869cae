//! Growing pauses with jitter, so that clients do not come back in step.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(20);

pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn for_reconnecting() -> Self {
        Self { next: FIRST, longest: Duration::from_secs(3) }
    }

    pub fn for_a_full_queue() -> Self {
        Self { next: FIRST, longest: Duration::from_millis(250) }
    }

    pub fn pause(&mut self) -> Duration {
        let pause = self.next.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.next = (self.next * 2).min(self.longest);
        pause
    }

    pub fn reset(&mut self) {
        self.next = FIRST;
    }
}
