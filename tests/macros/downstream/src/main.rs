//! Runs tasks that a library declares.

use std::sync::Arc;

use background::{enable_async, BoxError};
use downstream::clean::{self, Listener, Service};

#[enable_async(crate = background)]
fn main() -> Result<(), BoxError> {
    assert_eq!(clean::read(1.into(), &Arc::new(2.into())).join()?, 3);
    assert_eq!(Service::default().show().join()?, "<>");
    Service::default().on_event("drained");
    Ok(())
}
