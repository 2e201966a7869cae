//! A program with one of each mistake, and one sound executor.

use offhand::{AsyncConfigurer, Executor, ExecutorBuilder, async_configurer, async_task, enable_async, executor};

#[executor("email")]
fn email() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

#[async_task("email")]
pub fn sound() -> String {
    crate::support::thread_name()
}

#[async_task("emial")]
pub fn mistyped() {
    println!("a body ran");
}

#[executor("twin")]
fn first_twin() -> ExecutorBuilder {
    Executor::builder()
}

#[executor("twin")]
fn second_twin() -> ExecutorBuilder {
    Executor::builder()
}

#[executor("inverted")]
fn inverted() -> ExecutorBuilder {
    Executor::builder().core_size(9).max_size(3)
}

#[async_task("inverted")]
pub fn on_inverted() {
    println!("a body ran");
}

#[executor("failing")]
fn failing() -> Result<ExecutorBuilder, std::num::ParseIntError> {
    Ok(ExecutorBuilder::fixed("many".parse()?))
}

#[executor("panicking")]
fn panicking() -> ExecutorBuilder {
    panic!("no size")
}

#[derive(Default)]
struct FirstConfigurer;

#[async_configurer]
impl AsyncConfigurer for FirstConfigurer {}

#[derive(Default)]
struct SecondConfigurer;

#[async_configurer]
impl AsyncConfigurer for SecondConfigurer {}

#[async_task]
pub fn on_default() {
    println!("a body ran");
}

#[enable_async]
pub fn main() {
    println!("a body ran");
}
