//! Declares an executor, and nothing that another crate would call.

#[offhand::executor("io")]
fn io() -> offhand::ExecutorBuilder {
    offhand::ExecutorBuilder::fixed(1)
}
