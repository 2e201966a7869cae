//! How often a failed call is tried again, and after which pauses.

use std::time::Duration;

/// The one retry policy, for calls in the process and on a broker.
#[derive(Clone, Debug, PartialEq)]
pub struct RetryPolicy {
    /// How many attempts may follow the first.
    pub max_retries: u32,
    /// The pauses between them.
    pub backoff: Backoff,
}

/// The pauses of a [`RetryPolicy`].
#[derive(Clone, Debug, PartialEq)]
pub enum Backoff {
    /// Spring's formula.
    Exponential {
        /// The first pause, and the shortest.
        delay: Duration,
        /// Each pause is this many times the one before.
        multiplier: f64,
        /// The longest pause.
        max_delay: Duration,
        /// How far the first pause may stray. It grows with the pauses.
        jitter: Duration,
    },
    /// The pauses in order. The last one repeats.
    Listed(Vec<Duration>),
}

impl RetryPolicy {
    /// The pause before the next attempt of a call that has had `retries` retries. `None` if it has had them all.
    pub fn pause(&self, retries: u32) -> Option<Duration> {
        (retries < self.max_retries).then(|| self.backoff.pause(retries))
    }
}

impl Backoff {
    /// The pause that follows `earlier` others.
    pub fn pause(&self, earlier: u32) -> Duration {
        self.pause_at(earlier, fastrand::f64())
    }

    /// `position` says where in the range of the jitter the pause lies, from 0 to 1.
    fn pause_at(&self, earlier: u32, position: f64) -> Duration {
        match *self {
            Self::Listed(ref pauses) => pauses.get(earlier as usize).or(pauses.last()).copied().unwrap_or_default(),
            Self::Exponential { delay, multiplier, max_delay, jitter } => {
                let base = scale(delay, multiplier.powf(earlier.into())).min(max_delay);
                let jitter = if delay.is_zero() { jitter } else { scale(jitter, base.div_duration_f64(delay)) };
                let longest = base.saturating_add(jitter).min(max_delay);
                let shortest = base.saturating_sub(jitter).max(delay).min(longest);
                shortest.saturating_add(scale(longest - shortest, position)).min(longest)
            }
        }
    }
}

fn scale(duration: Duration, factor: f64) -> Duration {
    if duration.is_zero() || factor == 1.0 {
        return duration;
    }
    Duration::try_from_secs_f64(duration.as_secs_f64() * factor).unwrap_or(Duration::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exponential(delay: u64, multiplier: f64, max_delay: u64, jitter: u64) -> Backoff {
        let [delay, max_delay, jitter] = [delay, max_delay, jitter].map(Duration::from_millis);
        Backoff::Exponential { delay, multiplier, max_delay, jitter }
    }

    fn pauses(max_retries: u32, backoff: Backoff) -> Vec<u128> {
        let policy = RetryPolicy { max_retries, backoff };
        (0..).map_while(|retries| policy.pause(retries)).map(|pause| pause.as_millis()).collect()
    }

    #[test]
    fn the_pauses_grow_up_to_the_longest() {
        assert_eq!(pauses(5, exponential(1000, 2.0, 6000, 0)), [1000, 2000, 4000, 6000, 6000]);
        assert_eq!(pauses(3, exponential(1000, 1.5, 9000, 0)), [1000, 1500, 2250]);
        assert_eq!(pauses(2, exponential(1000, 1.0, 300, 100)), [300, 300]);
        assert_eq!(pauses(0, exponential(1000, 1.0, 1000, 0)), []);
    }

    #[test]
    fn the_last_listed_pause_repeats() {
        assert_eq!(pauses(4, Backoff::Listed([1, 10].map(Duration::from_millis).into())), [1, 10, 10, 10]);
    }

    #[test]
    fn a_pause_past_all_bounds_saturates() {
        let (delay, max_delay) = (Duration::from_secs(1), Duration::MAX);
        let backoff = Backoff::Exponential { delay, multiplier: 10.0, max_delay, jitter: delay / 2 };
        assert!(backoff.pause(u32::MAX) > Duration::from_secs(1 << 60));
        assert_eq!(exponential(0, 10.0, 5, 0).pause(u32::MAX), Duration::ZERO);
    }

    /// The expected range is worked out step by step and in milliseconds, as Spring does it.
    #[test]
    fn every_pause_lies_in_the_range_of_the_formula() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let delay = if random.u8(..10) == 0 { 0 } else { random.u64(1..5000) };
            let (multiplier, jitter) = (1.0 + 3.0 * random.f64(), random.u64(..2000));
            let max_delay = delay + random.u64(1..100_000);
            let backoff = exponential(delay, multiplier, max_delay, jitter);
            let [delay, max_delay, jitter] = [delay, max_delay, jitter].map(|millis| millis as f64);
            let mut base = delay;
            for earlier in 0..12 {
                let spread = if delay == 0.0 { jitter } else { jitter * base / delay };
                let (shortest, longest) = ((base - spread).max(delay), (base + spread).min(max_delay));
                for position in [0.0, random.f64(), 1.0] {
                    let pause = backoff.pause_at(earlier, position).as_secs_f64() * 1000.0;
                    let expected = shortest + position * (longest - shortest);
                    assert!(
                        (pause - expected).abs() < 0.01,
                        "{backoff:?}, pause {earlier}: {pause} ms, not {expected}"
                    );
                }
                base = (base * multiplier).min(max_delay);
            }
        }
    }
}
