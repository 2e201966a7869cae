//! Borrowed, converted, generic and destructured arguments.

use std::borrow::Cow;
use std::ffi::{CStr, OsStr};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};

use offhand::async_task;

use crate::fixtures::{Noisy, pool};
use crate::support::Gate;

#[test]
fn text_slices_and_paths_are_copied_at_the_call() {
    #[async_task]
    fn describe(gate: Gate, text: &str, bytes: &[u8], path: &Path, os: &OsStr, c: &CStr) -> String {
        gate.pass();
        format!("{text} {bytes:?} {} {} {c:?}", path.display(), os.display())
    }

    let gate = Gate::new();
    let (mut text, bytes, path) = (String::from("old"), vec![1, 2], PathBuf::from("a/b"));
    let described = describe(gate.clone(), &text, &bytes, &path, path.as_os_str(), c"c");
    text.replace_range(.., "new");
    drop((bytes, path));
    gate.open();
    assert_eq!(described.join().unwrap(), r#"old [1, 2] a/b a/b "c""#);
}

#[test]
fn an_optional_borrow_is_lent_if_it_is_there() {
    #[async_task]
    fn total(text: Option<&str>, items: Option<&[usize]>, shared: Option<&Arc<usize>>) -> usize {
        text.map_or(0, str::len) + items.map_or(0, <[_]>::len) + shared.map_or(0, |it| **it)
    }

    assert_eq!(total(Some(&"a".repeat(3)), Some(&[7]), Some(&Arc::new(10))).join().unwrap(), 14);
    assert_eq!(total(None, None, None).join().unwrap(), 0);
}

#[test]
fn a_named_lifetime_is_lent_like_an_elided_one() {
    #[async_task]
    fn longest<'a>(left: &'a str, right: &'a str) -> String {
        std::cmp::max_by_key(left, right, |text| text.len()).to_owned()
    }

    let longest = longest(&"a".repeat(2), &"b".repeat(3));
    assert_eq!(longest.join().unwrap(), "bbb");
}

#[test]
fn writes_through_a_borrowed_arc_reach_the_caller() {
    #[async_task]
    fn fill(cell: &Arc<OnceLock<u8>>) {
        cell.set(7).unwrap();
    }

    let cell = Arc::default();
    fill(&cell).join().unwrap();
    assert_eq!((cell.get(), Arc::strong_count(&cell)), (Some(&7), 1));
}

#[test]
fn static_borrows_are_passed_through() {
    static CELL: OnceLock<u8> = OnceLock::new();

    #[async_task]
    fn fill(cell: &'static OnceLock<u8>, words: &[&'static str], last: Cow<'static, str>) -> &'static str {
        cell.set(7).unwrap();
        assert_eq!(last, "z");
        words[0]
    }

    let word = "word";
    assert!(std::ptr::eq(fill(&CELL, &[word], "z".into()).join().unwrap(), word));
    assert_eq!(CELL.get(), Some(&7));
}

#[test]
fn into_and_as_ref_accept_a_borrowed_local() {
    fn length(text: impl Into<String>) -> usize {
        text.into().len()
    }

    #[async_task]
    fn describe(name: impl Into<String>, other: impl Into<String> + Send, path: impl AsRef<Path>) -> String {
        let name = name.into();
        format!("{} {} {}", name.to_uppercase(), length(other), path.as_ref().display())
    }

    let local = String::from("ann");
    let described = describe(&local, local.as_str(), &local);
    drop(local);
    assert_eq!(described.join().unwrap(), "ANN 3 ann");
}

#[test]
fn generics_and_impl_trait_gain_their_bounds() {
    #[async_task]
    fn show<A: Display, B, const N: usize>(a: A, b: [B; N], c: impl Display, d: Vec<impl Display>) -> String
    where
        B: Display,
    {
        format!("{a}{}{c}{}", b[N - 1], d[0])
    }

    #[async_task]
    fn last<T>(items: &[T]) -> Option<T> {
        items.last().cloned()
    }

    #[async_task]
    fn first_key<K: Copy, V>(pairs: &[(K, V)]) -> K {
        pairs[0].0
    }

    #[async_task]
    async fn count<T>(items: &[T]) -> usize {
        std::future::ready(()).await;
        items.len()
    }

    assert_eq!(show(1, ['x', 'y'], "z", vec![2.5]).join().unwrap(), "1yz2.5");
    assert_eq!(first_key(&[(3, 4)]).join().unwrap(), 3);
    assert_eq!(last(&[1, 2]).join().unwrap(), Some(2));
    assert_eq!(count(&["a", "b"]).join().unwrap(), 2);
}

#[test]
fn callbacks_may_borrow_while_they_run() {
    type Check = Box<dyn for<'a> Fn(&'a str) -> &'a str + Send>;

    #[async_task]
    fn apply(
        a: impl Fn(&str) -> usize,
        b: fn(&str) -> &str,
        c: Check,
        d: impl for<'a> Fn(&'a str) -> &'a str,
    ) -> usize {
        a(b(c(d(" four "))))
    }

    let applied = apply(str::len, str::trim_start, Box::new(str::trim_end), |text| text);
    assert_eq!(applied.join().unwrap(), 4);
}

#[test]
fn patterns_bind_as_in_any_function() {
    struct Point {
        x: u8,
        y: u8,
    }

    #[async_task]
    fn sum((a, mut b): (u8, u8), Point { x, y }: Point, arg1: u8, mut r#type: u8, all @ [head, _]: [u8; 2]) -> u8 {
        b += 1;
        r#type += 1;
        a + b + x + y + arg1 + r#type + head + all[1]
    }

    assert_eq!(sum((1, 1), Point { x: 3, y: 4 }, 5, 5, [7, 8]).join().unwrap(), 36);
}

#[test]
fn every_argument_drops_on_the_worker_in_the_usual_order() {
    macro_rules! consume {
        ($(#[$attribute:meta])? $($qualifier:ident)+) => {
            $(#[$attribute])?
            $($qualifier)+(_: Noisy, _unused: Noisy, (_, kept): (Noisy, Noisy), pair: (u8, Noisy)) -> u8 {
                let _local = Noisy("local", kept.1.clone());
                pair.0
            }
        };
    }
    type Consume = fn(Noisy, Noisy, (Noisy, Noisy), (u8, Noisy)) -> u8;
    consume!(#[allow(clippy::needless_pass_by_value)] fn plain);
    consume!(#[async_task("first")] fn task);
    consume!(#[async_task("first")] async fn async_task_fn);

    let drops = |consume: Consume| -> (Vec<_>, Vec<_>) {
        let (log, drops) = channel();
        let noisy = |name| Noisy(name, log.clone());
        consume(noisy("a"), noisy("b"), (noisy("c"), noisy("d")), (0, noisy("e")));
        drops.try_iter().unzip()
    };
    let expected = (drops(plain).0, vec!["first".to_owned(); 6]);
    assert_eq!(drops(|a, b, c, d| task(a, b, c, d).join().unwrap()), expected);
    assert_eq!(drops(|a, b, c, d| async_task_fn(a, b, c, d).join().unwrap()), expected);
}

#[test]
fn a_conversion_runs_on_the_caller() {
    struct Here;
    impl From<Here> for String {
        fn from(Here: Here) -> Self {
            pool()
        }
    }

    #[async_task("first")]
    fn both(converted_on: impl Into<String>) -> (String, String) {
        (converted_on.into(), pool())
    }

    assert_eq!(both(Here).join().unwrap(), (pool(), "first".to_owned()));
}
