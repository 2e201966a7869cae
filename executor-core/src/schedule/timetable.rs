//! The schedules that wait for their next run, in order of time. It reads no clock.

use std::collections::BTreeSet;

use super::trigger::Moment;
use crate::time::{Due, Timestamp, WALL_CLOCK_CHECK};

#[derive(Default)]
pub(super) struct Timetable {
    monotonic: BTreeSet<(Timestamp, usize)>,
    wall: BTreeSet<(Timestamp, usize)>,
}

impl Timetable {
    pub(super) fn insert(&mut self, schedule: usize, due: Due) {
        match due {
            Due::Monotonic(time) => self.monotonic.insert((time, schedule)),
            Due::Wall(time) => self.wall.insert((time, schedule)),
        };
    }

    pub(super) fn pop_due(&mut self, now: Moment) -> Option<(usize, Due)> {
        let pop = |entries: &mut BTreeSet<(Timestamp, usize)>, now| {
            entries.first().is_some_and(|(due, _)| *due <= now).then(|| entries.pop_first())?
        };
        let monotonic =
            pop(&mut self.monotonic, now.monotonic).map(|(time, schedule)| (schedule, Due::Monotonic(time)));
        monotonic.or_else(|| pop(&mut self.wall, now.wall).map(|(time, schedule)| (schedule, Due::Wall(time))))
    }

    /// When to call `pop_due` again, on the monotonic clock.
    pub(super) fn next_look(&self, now: Moment) -> Option<Timestamp> {
        let on_wall = self.wall.first().map(|(due, _)| now.monotonic + due.since(now.wall).min(WALL_CLOCK_CHECK));
        self.monotonic.first().map(|(due, _)| *due).into_iter().chain(on_wall).min()
    }
}

#[cfg(all(test, feature = "cron"))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::cron::Cron;
    use crate::schedule::Trigger;

    const MINUTE: Duration = Duration::from_secs(60);
    const CRON: usize = 0;
    const FIXED: usize = 1;

    fn minutes(monotonic: u32, wall: u32) -> Moment {
        Moment { monotonic: Timestamp(0) + monotonic * MINUTE, wall: Timestamp(0) + wall * MINUTE }
    }

    /// An hourly schedule of each kind, started at a hundred minutes on the wall clock.
    fn started() -> (Timetable, [Trigger; 2]) {
        let hourly = Trigger::FixedRate { initial_delay: 60 * MINUTE, period: 60 * MINUTE };
        let (mut timetable, triggers) =
            (Timetable::default(), [Trigger::Cron(Cron::new("@hourly", "UTC").unwrap()), hourly]);
        (0..)
            .zip(&triggers)
            .for_each(|(index, trigger)| timetable.insert(index, trigger.first(minutes(0, 100)).unwrap()));
        (timetable, triggers)
    }

    /// Runs what is due at `began`, and has each run end at `ended`.
    fn run((timetable, triggers): &mut (Timetable, [Trigger; 2]), began: Moment, ended: Moment) -> Vec<usize> {
        let runs: Vec<_> = std::iter::from_fn(|| timetable.pop_due(began)).collect();
        runs.iter().for_each(|&(index, due)| {
            timetable.insert(index, triggers[index].next(due, began.monotonic, ended).unwrap())
        });
        runs.into_iter().map(|(index, _)| index).collect()
    }

    fn run_at(schedules: &mut (Timetable, [Trigger; 2]), monotonic: u32, wall: u32) -> Vec<usize> {
        run(schedules, minutes(monotonic, wall), minutes(monotonic, wall))
    }

    #[test]
    fn a_wall_clock_that_is_set_forward_is_soon_noticed_and_brings_one_cron_run() {
        let mut schedules = started();
        assert_eq!(schedules.0.next_look(minutes(0, 100)), Some(Timestamp(0) + WALL_CLOCK_CHECK));
        assert_eq!(run_at(&mut schedules, 1, 630), [CRON]);
        assert_eq!(run_at(&mut schedules, 30, 659), []);
        assert_eq!(run_at(&mut schedules, 31, 660), [CRON]);
        assert_eq!(run_at(&mut schedules, 60, 689), [FIXED]);
    }

    #[test]
    fn a_wall_clock_that_is_set_back_brings_no_run_early_and_none_twice() {
        let mut schedules = started();
        assert_eq!(run_at(&mut schedules, 20, 60), []);
        assert_eq!(run_at(&mut schedules, 60, 100), [FIXED]);
        assert_eq!(run(&mut schedules, minutes(80, 120), minutes(81, 115)), [CRON]);
        assert_eq!(run_at(&mut schedules, 86, 120), []);
        assert_eq!(run_at(&mut schedules, 146, 180), [FIXED, CRON]);
    }
}
