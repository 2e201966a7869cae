use offhand::async_task;

#[async_task(mail)]
fn unquoted() {}

#[async_task(7)]
fn number() {}

#[async_task("")]
fn empty() {}

#[async_task("mail", "reports")]
fn two_names() {}

#[async_task(crate = offhand, crate = offhand)]
fn repeated() {}

#[async_task("mail", skip)]
fn named_and_skipped() {}

#[async_task]
#[async_task("mail")]
fn twice() {}

fn main() {
    for handle in [unquoted(), number(), empty(), two_names(), repeated(), twice()] {
        let _ = handle.join();
    }
    named_and_skipped();
}
