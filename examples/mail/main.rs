//! Sends welcome mails without making the caller wait: `cargo run --example mail`.
//!
//! It starts a slow SMTP server of its own. To use a real one:
//!
//! ```text
//! SMTP_URL=smtps://user:password@host MAIL_FROM=me@host cargo run --example mail -- you@host
//! ```

mod mailer;
mod toy_smtp;

use std::sync::Arc;
use std::time::{Duration, Instant};

use mailer::Mailer;
use minijinja::{Value, context};
use offhand::{AsyncConfigurer, BoxError, Executor, ExecutorBuilder, TaskFailure};
use offhand::{async_configurer, async_task, enable_async};

#[derive(Default)]
struct AsyncConfig;

#[async_configurer]
impl AsyncConfigurer for AsyncConfig {
    fn default_executor(&self) -> ExecutorBuilder {
        Executor::builder()
            .core_size(5)
            .max_size(10)
            .queue_capacity(100)
            .thread_name_prefix("async-")
            .shutdown_timeout(Duration::from_secs(60))
    }

    fn on_failure(&self, failure: &TaskFailure) {
        println!("on_failure: {failure}");
    }
}

struct MailHandler {
    mailer: Mailer,
}

impl MailHandler {
    #[async_task]
    fn send(self: &Arc<Self>, title: &str, to: &str, template: &str, values: Value) -> Result<(), BoxError> {
        self.mailer.deliver(title, to, template, values)?;
        println!("  sent on thread {}", std::thread::current().name().unwrap_or_default());
        Ok(())
    }
}

#[enable_async]
fn main() -> Result<(), BoxError> {
    let to = std::env::args().nth(1).unwrap_or_else(|| "team@example.com".into());
    let handler = Arc::new(MailHandler { mailer: Mailer::from_env(|| toy_smtp::start(show))? });
    let names = ["Ann", "Bob", "<script>Eve"];

    let began = Instant::now();
    for name in names {
        handler.mailer.deliver("Welcome", &to, "welcome.html", context!(name))?;
    }
    println!("without #[async_task], 3 mails kept the caller for {:.1?}\n", began.elapsed());

    let began = Instant::now();
    for name in names {
        handler.send("Welcome", &to, "welcome.html", context!(name));
    }
    println!("with #[async_task], 3 mails kept the caller for {:.1?}", began.elapsed());

    // This one fails on purpose. Nobody reads its handle, so the error goes to `on_failure`.
    handler.send("Welcome", "not an address", "welcome.html", context!(name => "Nobody"));

    println!("main returns, and the exit waits for the mails");
    Ok(())
}

fn show(mail: &[String]) {
    let line = |start| mail.iter().find(|line| line.starts_with(start)).map_or("", String::as_str);
    println!("  the server received: {} | {} | {}", line("To:"), line("Subject:"), line("<h1>"));
}
