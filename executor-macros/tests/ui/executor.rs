use offhand::{Executor, ExecutorBuilder, executor};

#[executor]
fn unnamed() -> ExecutorBuilder {
    Executor::builder()
}

#[executor("a", size = 3)]
fn unknown_option() -> ExecutorBuilder {
    Executor::builder()
}

#[executor("b")]
async fn awaiting() -> ExecutorBuilder {
    Executor::builder()
}

#[executor("c")]
unsafe fn unsafe_fn() -> ExecutorBuilder {
    Executor::builder()
}

#[executor("d")]
fn generic<const SIZE: usize>() -> ExecutorBuilder {
    ExecutorBuilder::fixed(SIZE)
}

#[executor("e")]
fn with_argument(size: usize) -> ExecutorBuilder {
    ExecutorBuilder::fixed(size)
}

#[executor("f")]
fn no_result() {}

#[executor("g")]
fn built() -> Executor {
    Executor::builder().build().unwrap()
}

#[executor("h")]
struct NoFunction;

#[executor("i")]
fn other_reference(size: &usize) -> ExecutorBuilder {
    ExecutorBuilder::fixed(*size)
}

fn main() {}
