//! Keeps a queue near its capacity, while counting its rows as seldom as possible.

use std::time::{Duration, Instant};

/// Other processes add calls too, so one count allows only this part of the capacity.
const SHARE_DIVISOR: usize = 8;
const MIN_SHARE: usize = 1000;
/// A count that found room is trusted for this long, or a hundred times as long as it took.
const TRUST: Duration = Duration::from_secs(1);

pub(super) struct Room {
    capacity: usize,
    /// How many calls may be stored before the next count.
    left: usize,
    trusted_until: Instant,
    /// If the last count found next to no room, the queue counts as full until then, once that is used.
    no_count_before: Instant,
}

impl Room {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, left: 0, trusted_until: Instant::now(), no_count_before: Instant::now() }
    }

    /// The most calls that have to be counted, if it is time to count.
    pub fn wanted_count(&self, now: Instant) -> Option<usize> {
        (now >= if self.left == 0 { self.no_count_before } else { self.trusted_until }).then_some(self.capacity)
    }

    pub fn note_count(&mut self, waiting: usize, took: Duration, now: Instant) {
        let room = self.capacity.saturating_sub(waiting);
        self.left = room.min((self.capacity / SHARE_DIVISOR).max(MIN_SHARE));
        self.trusted_until = now + TRUST.max(100 * took);
        // Counting a nearly full queue again and again would slow the workers that empty it.
        self.no_count_before = if room <= self.capacity / 100 { now + 10 * took } else { now };
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn take(&mut self, calls: usize) {
        self.left = self.left.saturating_sub(calls);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOK: Duration = Duration::from_millis(1);

    #[test]
    fn one_count_allows_a_share_of_the_capacity_for_a_while() {
        let (mut room, now) = (Room::new(80_000), Instant::now());
        assert_eq!(room.wanted_count(now), Some(80_000));
        room.note_count(0, TOOK, now);
        assert_eq!((room.left(), room.wanted_count(now)), (10_000, None));
        assert!(room.wanted_count(now + TRUST).is_some());
        room.take(10_000);
        assert!(room.wanted_count(now).is_some());
    }

    #[test]
    fn a_full_queue_is_not_counted_again_at_once() {
        let (mut room, now) = (Room::new(10), Instant::now());
        room.note_count(7, TOOK, now);
        assert_eq!(room.left(), 3);
        room.note_count(10, TOOK, now);
        assert_eq!((room.left(), room.wanted_count(now + 9 * TOOK)), (0, None));
        assert!(room.wanted_count(now + 10 * TOOK).is_some());
    }
}
