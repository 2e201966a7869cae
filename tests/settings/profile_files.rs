//! Files such as `application-prod.yml`, beside the named one.

use std::sync::mpsc::channel;
use std::time::Duration;

use offhand::settings::{effective, watch_with};

use crate::case::{Case, assert_effective, assert_says, file, properties, replace_file, start};
use crate::support::GIVE_UP;

fn core_size(threads: impl std::fmt::Display) -> String {
    format!("offhand.executors.mail.core-size: {threads}\n")
}

fn application(profiles: &str) -> Case {
    file("application.yml", format!("spring.profiles.active: {profiles}\n{}", core_size(1)))
}

#[test]
fn the_file_of_an_active_profile_wins_over_the_named_file() {
    let case = || application("prod").beside("application-prod.yml", &core_size(4));
    case().beside("application-dev.yml", "not: valid: yaml").run(|| {
        let _guard = start();
        let effective = effective().unwrap();
        let setting = effective.get("mail", "core-size").unwrap();
        assert_eq!((&*setting.value, &*setting.origin.to_string()), ("4", "application-prod.yml:1"));
    });
    case().variable("SPRING_PROFILES_ACTIVE", "test").gives(&["mail core-size=1"]);
    case().variable("OFFHAND_EXECUTORS_MAIL_CORE_SIZE", "6").gives(&["mail core-size=6"]);
}

#[test]
fn the_last_profile_wins_in_boots_order() {
    for (profiles, winner) in [
        ("active=a,b", "b"),
        ("active=b,a", "a"),
        ("active=A", "a"),
        ("active=a\nspring.profiles.include=b", "a"),
        ("active=a\nspring.profiles.group.a=b", "b"),
        ("active=x,a\nspring.profiles.group.x=b", "a"),
        ("active=", "default"),
    ] {
        let add = |case: Case, name| case.beside(&format!("app-{name}.properties"), &format!("winner={name}"));
        let case = ["a", "b", "default"].into_iter().fold(properties(&format!("spring.profiles.{profiles}")), add);
        assert_eq!(case.read().unwrap().get::<String>("winner").unwrap(), winner, "{profiles}");
    }
}

#[test]
fn a_profiles_file_may_have_another_format_and_properties_win() {
    let case = || application("prod").beside("application-prod.yaml", &core_size(4));
    case().gives(&["mail core-size=4"]);
    case().beside("application-prod.properties", &core_size(5)).gives(&["mail core-size=5"]);
}

#[test]
fn a_profiles_file_may_have_documents_with_conditions() {
    let text = format!("{}---\nspring.config.activate.on-profile: eu\n{}", core_size(4), core_size(5));
    application("prod").beside("application-prod.yml", &text).gives(&["mail core-size=4"]);
    application("prod,eu").beside("application-prod.yml", &text).gives(&["mail core-size=5"]);
}

#[test]
fn a_mistake_names_the_profiles_file() {
    application("prod").beside("application-prod.yml", &core_size("many")).fails_with(&["application-prod.yml:1:"]);
    application("prod").beside("application-prod.yml", "a: b: c").fails_with(&["application-prod.yml:1: not valid"]);
}

#[test]
fn what_would_leave_a_file_unread_draws_a_warning() {
    application("prdo").beside("application-prod.yml", "").warns(&["application-prod.yml:", "nearly its name"]);
    application("prod")
        .beside("application-prod.yml", "spring.profiles.include: eu")
        .warns(&["application-prod.yml:1:", "has no effect"]);
    properties("spring.config.import=https://ann:hunter2@localhost").warns(&["app.properties:1:", "has no effect"]);
}

#[test]
fn a_watch_sees_a_profiles_file_appear_change_and_go() {
    application("prod").run(|| {
        let _guard = start();
        let (sender, outcomes) = channel();
        let _watch = watch_with(Duration::ZERO, move |outcome| sender.send(outcome).unwrap()).unwrap();
        let next = || outcomes.recv_timeout(GIVE_UP).unwrap();
        for threads in ["3", "4"] {
            replace_file("application-prod.yml", &core_size(threads));
            assert_eq!(next().unwrap().changes[0].to, threads);
        }
        std::fs::remove_file("application-prod.yml").unwrap();
        assert_eq!(next().unwrap().changes[0].to, "1");
    });
}

#[test]
fn a_watch_sees_the_repair_of_a_newly_chosen_profiles_file() {
    application("dev").beside("application-prod.yml", &core_size("many")).run(|| {
        let _guard = start();
        let (sender, outcomes) = channel();
        let _watch = watch_with(Duration::ZERO, move |outcome| sender.send(outcome).unwrap()).unwrap();
        replace_file("application.yml", &format!("spring.profiles.active: prod\n{}", core_size(1)));
        assert_says(&outcomes.recv_timeout(GIVE_UP).unwrap().unwrap_err().to_string(), &["application-prod.yml:1:"]);
        replace_file("application-prod.yml", &core_size(4));
        outcomes.recv_timeout(GIVE_UP).unwrap().unwrap();
        assert_effective(&["mail core-size=4"]);
    });
}
