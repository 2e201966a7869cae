//! The user's own mistakes. An `expect` fails if the expansion hides the warning.

use std::sync::Arc;

use background::async_task;

#[expect(dead_code)]
#[async_task(crate = background)]
fn never_called() {}

#[expect(missing_docs)]
#[async_task(crate = background)]
pub fn undocumented() -> u8 {
    1
}

/// In the signature.
#[expect(unused_variables, unused_mut, non_snake_case, clippy::too_many_arguments)]
#[async_task(crate = background)]
pub fn parameters(unused: &str, mut fixed: u8, Capital: u8, _: u8, _: u8, _: u8, _: u8, _: u8) -> u8 {
    fixed + Capital
}

/// In the body.
#[expect(unused_must_use, unreachable_code, clippy::cast_possible_truncation, clippy::items_after_statements)]
#[async_task(crate = background)]
pub async fn body(number: u64) -> u8 {
    "1".parse::<u8>();
    const STEP: u8 = 1;
    return number as u8 + STEP;
    STEP
}

/// Its methods' bodies are rewritten.
pub struct Service(Vec<u8>);

#[async_task(crate = background)]
impl Service {
    /// In a rewritten body.
    #[expect(unused_variables, clippy::len_zero, clippy::needless_bool)]
    pub fn method(self: &Arc<Self>) -> bool {
        let unused = 1;
        if self.0.len() == 0 {
            true
        } else {
            false
        }
    }
}
