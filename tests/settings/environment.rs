//! Variables, and the order of the sources.

use offhand::Executor;

use crate::case::{assert_effective, assert_says, mail, properties, start, variable};

#[test]
fn the_environment_wins_over_the_file_and_the_file_over_code() {
    properties("offhand.executors.mail.core-size=${unset}\noffhand.executors.mail.keep-alive=5s\n")
        .variable("OFFHAND_EXECUTORS_MAIL_CORE_SIZE", "4")
        .run(|| {
            let _guard = start();
            assert_effective(&["mail core-size=4", "mail keep-alive=5s", "mail max-size=10"]);
            let effective = offhand::settings::effective().unwrap();
            let origin = |key| effective.get("mail", key).unwrap().origin.to_string();
            assert_eq!(origin("core-size"), "variable OFFHAND_EXECUTORS_MAIL_CORE_SIZE");
            assert_eq!(origin("keep-alive"), "app.properties:2");
            assert_eq!(origin("max-size"), "code");
            assert_eq!(origin("queue-capacity"), "default");
            Executor::named("mail").unwrap().resize(3, 10).unwrap();
            let effective = offhand::settings::effective().unwrap();
            assert_eq!(effective.get("mail", "core-size").unwrap().origin.to_string(), "code");
            assert_says(&effective.to_string(), &["executor mail", "keep-alive", "5s", "app.properties:2"]);
        });
}

#[test]
fn names_match_whatever_their_case_and_punctuation() {
    for name in [
        "OFFHAND_EXECUTORS_BULK_MAIL_CORE_SIZE",
        "OFFHAND_EXECUTORS_BULKMAIL_CORESIZE",
        "offhand_executors_bulk_mail_core_size",
    ] {
        variable(name, " 3 ").run(|| {
            let _guard = offhand::builder().executor("bulk-Mail", mail()).start().unwrap();
            assert_effective(&["bulk-Mail core-size=3"]);
        });
    }
    variable("OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "3").gives(&["default core-size=3"]);
    properties("offhand.executors.reports.core-size=1\n")
        .variable("OFFHAND_EXECUTORS_REPORTS_CORE_SIZE", "3")
        .gives(&["reports core-size=3"]);
}

#[test]
fn a_variable_never_creates_an_executor() {
    variable("OFFHAND_EXECUTORS_MIAL_CORE_SIZE", "3").fails_with(&[
        "variable OFFHAND_EXECUTORS_MIAL_CORE_SIZE",
        "no executor matches `MIAL`",
        "`mail`",
    ]);
}

#[test]
fn two_matches_are_an_error_unless_the_file_is_exact() {
    let start = || offhand::builder().executor("a-b", mail()).executor("a_b", mail()).start();
    variable("OFFHAND_EXECUTORS_A_B_CORE_SIZE", "3").run(|| {
        assert_says(&start().err().unwrap().to_string(), &["`a-b` and `a_b`"]);
    });
    properties("offhand.executors.a_b.core-size=3\n").run(|| {
        let _guard = start().unwrap();
        assert_effective(&["a_b core-size=3", "a-b core-size=2"]);
    });
}

#[test]
fn misspelt_variables_are_refused_and_foreign_ones_left_alone() {
    variable("OFFHAND_EXECUTORS_MAIL_CORE_SIEZ", "3").fails_with(&["`OFFHAND_EXECUTORS_MAIL_CORE_SIZE`"]);
    variable("OFFHAND_EXECUTOR_MAIL_CORE_SIZE", "3").fails_with(&["`OFFHAND_EXECUTORS_MAIL_CORE_SIZE`"]);
    variable("OFFHAND_MAIL_CORE_SIZE", "3").fails_with(&["`OFFHAND_EXECUTORS_MAIL_CORE_SIZE`"]);
    variable("OFFHAND_CONFG", "a.toml").fails_with(&["`OFFHAND_CONFIG`"]);
    variable("OFFHAND_SERVICE_HOST", "x").gives(&["mail core-size=2"]);
}
