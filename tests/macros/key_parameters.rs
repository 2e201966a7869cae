//! A parameter that only `key` reads is not unused.
#![deny(unused_variables, unfulfilled_lint_expectations)]

use offhand::{async_task, test_scope};

#[async_task(key = format!("{customer} {line}"))]
fn by_name(customer: u64, line: &str) {}

#[async_task(key = customer, retry)]
async fn by_pattern((customer, amount): (u64, u32)) -> Result<u32, String> {
    Ok(amount)
}

#[expect(unused_variables)]
#[async_task(key = customer)]
fn with_an_unused_one(customer: u64, unused: u8) {}

#[test]
fn such_tasks_compile_without_a_warning() {
    let _scope = test_scope();
    by_name(7, "a").join().unwrap();
    assert_eq!(by_pattern((7, 2)).join().unwrap(), 2);
    with_an_unused_one(7, 0).join().unwrap();
}
