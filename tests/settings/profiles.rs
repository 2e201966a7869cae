//! Profile documents.

use crate::case::{Case, assert_says, file, properties};

const YAML: &str = "\
spring.profiles.active: ${STAGE:dev}
offhand.executors.mail.core-size: 1
---
spring.config.activate.on-profile: dev
offhand.executors.mail.core-size: 3
---
spring:
  config:
    activate:
      on-profile: [prod, staging]
offhand.executors.mail.core-size: 4
---
spring.config.activate.on-profile: other
offhand.executors.mail.core-sise: ${nothing}
---
spring.config.activate.on-cloud-platform: kubernetes
offhand.executors.mail.core-size: 5
";

fn winner(case: Case) -> String {
    case.read().unwrap().get("winner").unwrap()
}

#[test]
fn only_the_active_documents_apply() {
    let case = || file("application.yml", YAML);
    case().gives(&["mail core-size=3"]);
    case().variable("STAGE", "staging").gives(&["mail core-size=4"]);
    case().variable("SPRING_PROFILES_ACTIVE", "prod, dev").gives(&["mail core-size=4"]);
    case().variable("SPRING_PROFILES_ACTIVE", "test").gives(&["mail core-size=1"]);
    case().variable("SPRING_MAIN_CLOUDPLATFORM", "KUBERNETES").gives(&["mail core-size=5"]);
}

#[test]
fn expressions_groups_and_defaults_choose_documents() {
    let cases = [
        ("active=a,b", "a & b", true),
        ("active=a", "a & b", false),
        ("active=a,c", "a & (b | c)", true),
        ("active=PROD", "prod", true),
        ("active=\"prod\"", "Prod", true),
        ("active=a", "!a", false),
        ("active=a", "!b & !(c | d)", true),
        ("active=", "default", true),
        ("active=a", "default", false),
        ("default=local", "local", true),
        ("include=extra", "extra", true),
        ("active[0]=a\nspring.profiles.active[1]=b", "b", true),
        ("active=a\nspring.profiles.group.a=a,db", "db", true),
        ("active=@maven.profile@", "prod", false),
        ("active=${unset}", "prod", false),
    ];
    for (profiles, expression, applies) in cases {
        let text = format!(
            "spring.profiles.{profiles}\nwinner=false\n#---\nspring.config.activate.on-profile={expression}\nwinner=true\n"
        );
        assert_eq!(winner(properties(&text)), applies.to_string(), "{profiles} {expression}");
    }
}

#[test]
fn the_older_spelling_of_a_profile_document_works() {
    let text =
        "spring.profiles.active: a\n---\nspring.profiles: a\nwinner: a\n---\nspring:\n  profiles: b\nwinner: b\n";
    assert_eq!(winner(file("app.yml", text)), "a");
}

#[test]
fn only_boots_separator_starts_a_properties_document() {
    let with = |comment: &str| properties(&format!("winner=first\n{comment}\nspring.config.activate.on-profile=off\n"));
    for separator in ["#---", "!--- ", "! note\n#---"] {
        assert_eq!(winner(with(separator)), "first");
    }
    for comment in ["# ---", " #---", "#----", "# note\n#---", "#---\n# note"] {
        assert_eq!(with(comment).read().unwrap().get_optional::<String>("winner").unwrap(), None, "{comment}");
    }
}

#[test]
fn a_misspelt_profile_draws_a_warning() {
    file("app.yml", YAML).variable("STAGE", "prod.").warns(&["app.yml:10:", "nearly its name"]);
}

#[test]
fn a_profile_typed_in_full_width_letters_draws_a_warning() {
    file("app.yml", YAML).variable("STAGE", "ｐｒｏｄ").warns(&["app.yml:10:", "nearly its name"]);
}

#[test]
fn a_no_break_space_that_hides_a_profile_key_draws_a_warning() {
    for text in ["spring.profiles:\n  active:\u{a0}prod\n", "spring.config.activate:\n  on-profile:\u{a0}dev\n"] {
        file("app.yml", text).warns(&["app.yml:1:", "no-break space"]);
    }
}

#[test]
fn a_malformed_expression_is_refused() {
    for expression in ["a & b | c", "(a", "a &", &"(".repeat(100_000)] {
        let error = properties(&format!("spring.config.activate.on-profile={expression}")).read().unwrap_err();
        assert_says(&error.to_string(), &["app.properties:1:", "expected profiles such as"]);
    }
}
