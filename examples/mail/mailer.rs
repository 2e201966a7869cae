//! Ordinary blocking mail code, which knows nothing of executors. `examples/service` uses it too.

use std::{env, io};

use lettre::message::header::ContentType;
use lettre::message::{Mailbox, Message};
use lettre::{SmtpTransport, Transport};
use minijinja::{Environment, Value};
use offhand::BoxError;

pub struct Mailer {
    from: Mailbox,
    smtp: SmtpTransport,
    templates: Environment<'static>,
}

impl Mailer {
    /// Sends from `MAIL_FROM` through `SMTP_URL`, or else through the URL that `fallback` gives.
    pub fn from_env(fallback: impl FnOnce() -> io::Result<String>) -> Result<Self, BoxError> {
        let setting = |name| env::var_os(name).map(|value| value.to_string_lossy().into_owned());

        // The URL may hold a password, so no message quotes it.
        let url = setting("SMTP_URL").map_or_else(fallback, Ok)?;
        let smtp = SmtpTransport::from_url(&url)
            .map_err(|error| format!("SMTP_URL must look like smtps://user:password@host or smtp://host:25: {error}"))?
            .build();
        let from = setting("MAIL_FROM")
            .unwrap_or_else(|| "hello@example.com".into())
            .parse()
            .map_err(|error| format!("MAIL_FROM must look like hello@example.com: {error}"))?;

        // A name that ends in `.html` turns escaping on.
        let mut templates = Environment::new();
        templates.add_template("welcome.html", include_str!("welcome.html"))?;
        Ok(Self { from, smtp, templates })
    }

    /// Renders the template, and returns once the server has taken the mail.
    ///
    /// Put users' text in `values`, and not in `title`, where a mail reader would decode `=?utf-8?…?=`.
    pub fn deliver(&self, title: &str, to: &str, template: &str, values: Value) -> Result<(), BoxError> {
        let html = self.templates.get_template(template)?.render(values)?;
        let to = to.parse().map_err(|_| "the recipient must look like ann@example.com")?;
        let mail = Message::builder()
            .from(self.from.clone())
            .to(Mailbox::new(None, to))
            .subject(title)
            .header(ContentType::TEXT_HTML)
            .body(html)?;
        self.smtp.send(&mail)?;
        Ok(())
    }
}
