//! One binary, sized by whichever file it is given.
//!
//! ```text
//! OFFHAND_CONFIG=examples/settings/laptop.toml cargo run --example settings
//! OFFHAND_CONFIG=examples/settings/application.yml cargo run --example settings
//! OFFHAND_CONFIG=examples/settings/application.properties cargo run --example settings
//! ```

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use offhand::{BoxError, Executor, ExecutorBuilder, Settings, SettingsError, async_task, enable_async, executor};

#[executor("mail")]
fn mail(settings: &Settings) -> Result<ExecutorBuilder, SettingsError> {
    Ok(Executor::builder().core_size(settings.get_or("threadpool.corepoolsize", 2)?))
}

#[async_task("mail")]
fn send() -> String {
    thread::sleep(Duration::from_millis(50));
    thread::current().name().unwrap_or_default().to_owned()
}

#[enable_async]
fn main() -> Result<(), BoxError> {
    print!("{}", offhand::settings::effective()?);

    let calls: Vec<_> = (0..12).map(|_| send()).collect();
    let threads = calls.into_iter().map(|call| call.join()).collect::<Result<BTreeSet<_>, _>>()?;
    println!("12 mails went out on {}", Vec::from_iter(threads).join(", "));
    Ok(())
}
