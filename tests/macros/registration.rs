//! `#[executor]` and `#[async_configurer]`.

use std::env;
use std::num::ParseIntError;

use offhand::{Executor, ExecutorBuilder, async_task, enable_async, executor};

use crate::fixtures::pool;
use crate::support::{child_command, run};

const LINE_OF_PARSED: u32 = line!() + 2;
#[executor("parsed")]
fn parsed() -> Result<ExecutorBuilder, ParseIntError> {
    let size = env::var("PARSED_SIZE").map_or(Ok(3), |size| size.parse())?;
    Ok(ExecutorBuilder::fixed(size).prestart(true))
}

#[test]
fn a_definition_may_return_a_result() {
    assert_eq!(Executor::named("parsed").unwrap().stats().pool_size, 3);
}

#[test]
fn a_failed_definition_stops_main_and_is_named_with_its_place() {
    #[enable_async]
    fn main() {
        std::process::exit(0);
    }

    let outcome = run(child_command(main).env("PARSED_SIZE", "three"));
    assert_eq!(outcome.status.code(), Some(1));
    for part in ["`macros::registration::parsed`", &format!("registration.rs:{LINE_OF_PARSED}"), "invalid digit"] {
        outcome.assert_stderr(part);
    }
}

#[test]
fn an_unnamed_task_runs_on_the_configurers_executor() {
    #[async_task]
    fn task() -> String {
        pool()
    }

    assert_eq!(task().join().unwrap(), "configured");
}

#[cfg(feature = "config")]
#[test]
fn a_definition_may_read_the_settings() {
    #[executor("from-settings")]
    fn settings(settings: &offhand::Settings) -> ExecutorBuilder {
        ExecutorBuilder::fixed(settings.get("workers.count").unwrap_or(1)).prestart(true)
    }

    let mut child = child_command(|| assert_eq!(Executor::named("from-settings").unwrap().stats().pool_size, 4));
    run(child.env("WORKERS_COUNT", "4")).assert_success();
}
