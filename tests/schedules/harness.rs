//! Turning schedules on, and moving their clock.

use std::time::Duration;

use offhand::{ScheduleSnapshot, TestScope};

use crate::support::{Outcome, child_command, run};

pub const MINUTE: Duration = Duration::from_secs(60);

/// Runs `case` in a child that has these variables.
pub fn with(variables: &[(&str, &str)], case: impl FnOnce()) -> Outcome {
    let outcome = run(child_command(case).envs(variables.iter().copied()));
    outcome.assert_success().assert_stdout("running 1 test");
    outcome
}

pub fn started() -> TestScope {
    let scope = offhand::test_scope();
    offhand::start_background().unwrap();
    scope
}

/// Moves the clock a minute at a time, and gives the minutes at which `runs` rose.
pub fn minutes_of_runs(scope: &TestScope, minutes: u32, runs: impl Fn() -> usize) -> Vec<u32> {
    let (mut seen, mut at) = (0, Vec::new());
    for minute in 0..=minutes {
        offhand::drain();
        at.extend(vec![minute; runs() - std::mem::replace(&mut seen, runs())]);
        scope.advance(MINUTE);
    }
    at
}

pub fn schedules() -> Vec<ScheduleSnapshot> {
    offhand::snapshot().into_iter().flat_map(|executor| executor.schedules).collect()
}
