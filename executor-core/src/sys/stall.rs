//! Noticing that nothing moves.

use std::time::{Duration, Instant};

/// Measures for how long a reading, such as a count of finished calls, has stayed the same.
pub(crate) struct Stall<T>(Option<(T, Instant)>);

impl<T> Default for Stall<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: PartialEq> Stall<T> {
    /// The time since `reading` was first seen.
    pub(crate) fn duration(&mut self, reading: T) -> Duration {
        self.0.take_if(|(last, _)| *last != reading);
        self.0.get_or_insert_with(|| (reading, Instant::now())).1.elapsed()
    }
}
