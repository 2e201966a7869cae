//! The compiler's output for each refusal in `tests/ui`. `TRYBUILD=overwrite` renews it.

#[rustversion::attr(not(stable(1.95)), ignore = "skipped: the snapshots hold the wording of Rust 1.95")]
#[test]
fn each_mistake_gets_one_error_on_its_own_tokens() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
