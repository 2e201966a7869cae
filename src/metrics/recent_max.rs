//! The longest of recent durations, as Micrometer's `_max` is.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

pub(super) const WINDOW: Duration = Duration::from_secs(60);
const WINDOWS_KEPT: u32 = 3;

/// The number of a [`WINDOW`] in the life of the process.
#[derive(Clone, Copy)]
pub(super) struct Window(u32);

impl Window {
    pub(super) fn at(instant: Instant) -> Self {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        Self((instant.saturating_duration_since(*EPOCH).as_secs() / WINDOW.as_secs()) as u32)
    }
}

/// Each word holds a window's number above the bits of an `f32`. Those of positive floats sort as
/// the floats do, so one `fetch_max` both keeps the longest and replaces an older window.
#[derive(Default)]
pub(super) struct RecentMax([AtomicU64; WINDOWS_KEPT as usize]);

impl RecentMax {
    pub(super) fn record(&self, duration: Duration, Window(window): Window) {
        let word = u64::from(window) << u32::BITS | u64::from(duration.as_secs_f32().to_bits());
        let slot = &self.0[(window % WINDOWS_KEPT) as usize];
        if slot.load(Relaxed) < word {
            slot.fetch_max(word, Relaxed);
        }
    }

    pub(super) fn seconds(&self, Window(now): Window) -> f32 {
        let words = self.0.iter().map(|slot| slot.load(Relaxed));
        let recent = words.filter(|word| (word >> u32::BITS) as u32 + WINDOWS_KEPT > now);
        recent.map(|word| f32::from_bits(word as u32)).fold(0.0, f32::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_maximum_counts_for_three_windows() {
        let max = RecentMax::default();
        for (seconds, window) in [(2, 0), (9, 0), (4, 0), (5, 1)] {
            max.record(Duration::from_secs(seconds), Window(window));
        }
        assert_eq!([1, 2, 3, 4].map(|now| max.seconds(Window(now))), [9.0, 9.0, 5.0, 0.0]);
    }

    #[test]
    fn a_new_window_replaces_a_longer_time_in_its_slot() {
        let max = RecentMax::default();
        max.record(Duration::from_secs(9), Window(0));
        max.record(Duration::from_secs(1), Window(3));
        assert_eq!(max.seconds(Window(3)), 1.0);
    }
}
