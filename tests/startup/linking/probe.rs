//! A call to `io`, for each program to include.

#[offhand::async_task("io")]
fn thread_name() -> String {
    std::thread::current().name().unwrap().to_owned()
}

pub fn call(caller: &str) {
    match thread_name().join() {
        Ok(thread) => println!("{caller}: ran on {thread}"),
        Err(error) => println!("{caller}: {:?}: {error}", error.kind()),
    }
}
