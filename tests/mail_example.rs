//! `cargo run --example mail`, with its own SMTP server.

#[path = "support/mod.rs"]
mod support;

use support::{example, run};

#[test]
fn every_mail_is_sent_before_the_exit_and_the_failure_is_reported() {
    let outcome = run(example("mail").env_remove("SMTP_URL").env_remove("MAIL_FROM"));
    outcome.assert_success();
    let lines_with = |text: &str| outcome.stdout.lines().filter(|line| line.contains(text)).count();

    assert_eq!(lines_with("without #[async_task], 3 mails kept the caller for"), 1);
    assert_eq!(lines_with("with #[async_task], 3 mails kept the caller for"), 1);
    for name in ["Ann", "Bob", "&lt;script&gt;Eve"] {
        assert_eq!(lines_with(&format!("To: team@example.com | Subject: Welcome | <h1>Hello, {name}!</h1>")), 2);
    }
    assert_eq!(lines_with("sent on thread async-"), 3);
    assert_eq!(lines_with("on_failure: `mail::MailHandler::send`"), 1);
    assert_eq!(lines_with("not an address"), 0, "an argument was printed");
}
