//! The shapes that a remote function may have, run without a broker.

use std::path::Path;

use offhand::remote::{DeadLetters, current_call};
use offhand::{Executor, ExecutorBuilder, TaskErrorKind, async_task, executor, test_scope};

#[async_task(remote = "nothing")]
fn nothing() {}

#[async_task(remote = "borrowed")]
fn borrowed(text: &str, bytes: &[u8], path: &Path, maybe: Option<&str>) -> String {
    format!("{text} {bytes:?} {} {maybe:?}", path.display())
}

#[async_task(remote = "converted", alias = "older", alias = "oldest", version = 3)]
#[rustfmt::skip] // Any attribute that may rewrite the function makes the options take a detour.
async fn converted(r#type: impl Into<String>, mut count: usize, _unused: u8) -> Result<String, String> {
    count += 1;
    if current_call().is_some() {
        return Err("it came through a broker".into());
    }
    Ok(r#type.into().repeat(count))
}

#[executor("twins")]
fn twins() -> ExecutorBuilder {
    Executor::builder()
}

#[async_task("twins", remote = "same")]
fn first_twin() {}

#[async_task("twins", remote = "other", alias = "same")]
fn second_twin() {}

#[test]
fn every_shape_runs_and_counts_as_confirmed() {
    let _scope = test_scope();
    nothing().confirmed().join().unwrap().join().unwrap();
    let (text, bytes) = (String::from("a"), vec![1]);
    assert_eq!(borrowed(&text, &bytes, Path::new("p"), Some(&text)).join().unwrap(), r#"a [1] p Some("a")"#);
    assert_eq!(converted("ab", 1, 0).join().unwrap(), "abab");
    assert!(DeadLetters::of("default").unwrap_err().to_string().contains("`broker`"));
}

#[test]
fn a_refused_local_call_is_not_confirmed() {
    let _scope = test_scope();
    Executor::named("default").unwrap().shutdown();
    assert_eq!(nothing().confirmed().join().unwrap_err().kind(), TaskErrorKind::ShutDown);
}

#[test]
fn one_name_for_two_tasks_is_a_mistake() {
    let _scope = test_scope();
    for handle in [first_twin(), second_twin()] {
        let error = handle.join().unwrap_err().to_string();
        assert!(["first_twin", "second_twin", "\"same\""].iter().all(|word| error.contains(word)), "{error}");
    }
}
