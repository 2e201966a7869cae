//! What start-up says about wrong settings.

use offhand::Executor;

use crate::case::{assert_effective, assert_says, file, mail, properties, variable};

#[test]
fn all_mistakes_come_at_once() {
    let text = "[offhand.executors.mail]\ncore-sise = 3\nkeep-alive = 60\nrejection-policy = \"drop\"\nmax-size = -1\n";
    file("app.toml", text).variable("OFFHAND_EXECUTORS_MAIL_PRESTART", "maybe").fails_with(&[
        "app.toml:2: unknown key `offhand.executors.mail.core-sise`; the nearest known key is `offhand.executors.mail.core-size`",
        "app.toml:3: `offhand.executors.mail.keep-alive`: expected a duration",
        "app.toml:4: `offhand.executors.mail.rejection-policy`: expected one of block, abort, caller-runs",
        "app.toml:5: `offhand.executors.mail.max-size`: expected a whole number, 0 or more, or `unlimited`, found `-1`",
        "variable OFFHAND_EXECUTORS_MAIL_PRESTART",
    ]);
}

#[test]
fn a_missing_or_stray_level_is_an_unknown_key() {
    for key in [
        "offhand.executor.mail.core-size",
        "offhand.mail.core-size",
        "offhand.executors.mail.pool.core-size",
        "offhand.executors.mail.core.size",
    ] {
        properties(&format!("{key}=3")).fails_with(&[key, "`offhand.executors.mail.core-size`"]);
    }
    properties("offhand.executors.core-size=3").fails_with(&["`offhand.executors.default.core-size`"]);
    file("app.yml", "offhand.executors.mail.core-size: [1]").fails_with(&["unknown key"]);
}

#[test]
fn impossible_sizes_point_at_the_line() {
    properties("\noffhand.executors.mail.core-size=11\n").fails_with(&["mail", "11", "10", "app.properties:2"]);
}

#[test]
fn a_named_file_must_exist() {
    variable("OFFHAND_CONFIG", "absent.toml").fails_with(&["absent.toml", "cannot read the settings file"]);
}

#[test]
fn the_programs_values_stay_out_of_messages() {
    properties("db.password=hunter2\noffhand.executors.mail.core-size=${db.password}\noffhand.executors.mail.max-size=${THREADS}\n")
        .fails_with(&["app.properties:2:", "expected a whole number", "app.properties:3:", "nothing sets the placeholder `THREADS`"]);
}

#[test]
fn a_broker_url_is_never_shown() {
    for line in [
        "broker=http://ann:hunter2@localhost",
        "broker=hunter2",
        "brokr=amqp://ann:hunter2@localhost",
        "role=amqp://ann:hunter2@localhost",
        "lease=postgres://ann:hunter2@localhost/shop",
        "broker=jdbc:postgresql://localhost/shop?password=hunter2",
        "broker=amqp://ann:${hunter2}@localhost",
    ] {
        properties(&format!("offhand.executors.mail.{line}")).fails_with(&["app.properties:1:"]);
    }
}

#[test]
fn an_executor_that_only_the_file_names_gets_a_warning() {
    properties("offhand.executors.reports.core-size=3\n").warns(&["app.properties:1", "`reports`", "no task"]);
}

#[test]
fn a_near_miss_for_an_executors_name_is_an_error() {
    for (name, meant) in [("mial", "`mail`"), ("mails", "`mail`"), ("defualt", "`default`")] {
        properties(&format!("offhand.executors.{name}.core-size=3")).fails_with(&["app.properties:1", name, meant]);
    }
}

#[test]
fn without_start_up_a_near_miss_stops_the_executor_that_was_meant() {
    properties("offhand.executors.defualt.core-size=3").run(|| {
        assert_says(&Executor::named("default").unwrap_err().to_string(), &["app.properties:1", "`defualt`"]);
    });
}

#[test]
fn a_near_miss_that_the_code_defines_is_an_executor_of_its_own() {
    properties("offhand.executors.mails.core-size=3").run(|| {
        let _guard = offhand::builder().executor("mail", mail()).executor("mails", mail()).start().unwrap();
        assert_effective(&["mails core-size=3", "mail core-size=2"]);
    });
}

#[test]
fn a_near_miss_for_a_prefix_draws_a_warning() {
    properties("ofhand.executors.mail.core-size=3\nspring.task.executor.pool.core-size=3\n").warns(&[
        "app.properties:1",
        "`offhand.executors.mail.core-size`",
        "app.properties:2",
        "`spring.task.execution.pool.core-size`",
    ]);
}

#[test]
fn without_start_up_a_mistake_stops_only_its_executor() {
    properties("offhand.executors.bad.core-size=many\noffhand.executors.good.core-size=1\n").run(|| {
        assert_eq!(Executor::named("good").unwrap().submit(|| 1).join().unwrap(), 1);
        let error = Executor::named("bad").unwrap_err();
        assert_says(&error.to_string(), &["app.properties:1:", "expected a whole number"]);
    });
}
