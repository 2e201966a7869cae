//! Placeholders in the options of `#[async_task]`.

use offhand::{TaskErrorKind, async_task, attempt};

use crate::case::{properties, start, variable};
use crate::support::assert_mentions;

#[async_task(
    retry(max_retries = "${partner.retries:0}", delay = "${partner.delay:1h}"),
    timeout = "${partner.timeout:1h}"
)]
async fn notify(hangs: bool) -> Result<(), u32> {
    if hangs { std::future::pending().await } else { Err(attempt()) }
}

fn attempts() -> u32 {
    notify(false).join().unwrap_err().into_returned().unwrap()
}

#[test]
fn a_file_or_a_variable_fills_them_in() {
    properties("partner.retries = 2\npartner.delay = '1ms' \npartner.timeout=${short}\nshort=5ms").run(|| {
        let _guard = start();
        assert_eq!((attempts(), notify(true).join().unwrap_err().kind()), (3, TaskErrorKind::TimedOut));
    });
    variable("PARTNER_RETRIES", "1").variable("PARTNER_DELAY", "0s").run(|| assert_eq!(attempts(), 2));
    properties("").run(|| assert_eq!(attempts(), 1));
}

#[test]
fn every_wrong_value_stops_start_up_and_is_not_quoted() {
    properties("partner.retries=-1\npartner.delay=hunter2\npartner.timeout=0s").run(|| {
        let error = offhand::builder().start().unwrap_err().to_string();
        assert_mentions(
            &error,
            &["notify", file!(), "`max_retries = \"${partner.retries:0}\"`: expected a whole number"],
        );
        assert_mentions(&error, &["`delay = ", "such as 500ms", "`timeout = ", "above 0"]);
        assert!(!error.contains("hunter2"));
    });
}

#[test]
fn a_reload_says_that_a_changed_value_needs_a_restart() {
    properties("partner.retries=2\n").run(|| {
        let _guard = start();
        std::fs::write("app.properties", "partner.retries=3\n").unwrap();
        assert_mentions(offhand::settings::reload().unwrap(), &["partner.retries", "needs a restart"]);
    });
}

#[test]
fn retries_on_an_executor_without_remote_tasks_point_to_the_attribute() {
    properties("offhand.executors.local.retries=3").run(|| {
        assert_mentions(
            offhand::builder().executor("local", offhand::Executor::builder()).start().unwrap_err(),
            &["app.properties:1", "`remote`", "retry(max_retries = 3"],
        );
    });
}
