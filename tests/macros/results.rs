//! Return types, and which results count as failures.

use std::fmt::{self, Debug, Display};
use std::io;
use std::sync::Mutex;

use offhand::{BoxError, TaskErrorKind, TaskHandle, async_task};

use crate::fixtures::{failures_of, pool};

#[test]
fn return_question_mark_and_coercions_infer() {
    macro_rules! parse {
        ($($qualifier:ident)+) => {
            #[async_task]
            $($qualifier)+(text: &str) -> Result<Box<dyn Display + Send>, BoxError> {
                if text.is_empty() {
                    return Ok(Box::new("nothing"));
                }
                Ok(Box::new(text.parse::<u8>()?))
            }
        };
    }
    parse!(fn plain);
    parse!(async fn awaiting);

    for parse in [plain, awaiting] {
        let shown = |text| parse(text).flatten().join().map(|value| value.to_string());
        assert_eq!([shown("").unwrap(), shown("20").unwrap()], ["nothing", "20"]);
        assert!(shown("x").unwrap_err().is::<std::num::ParseIntError>());
    }
}

#[test]
fn the_last_expression_may_borrow_an_argument() {
    #[async_task]
    fn read(cell: Mutex<u8>) -> u8 {
        *cell.lock().unwrap()
    }

    assert_eq!(read(Mutex::new(3)).join().unwrap(), 3);
}

#[test]
fn impl_trait_may_be_returned_and_outlives_a_borrowed_argument() {
    #[async_task]
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().collect::<Vec<_>>().into_iter()
    }

    #[async_task]
    async fn number(text: &str) -> Result<impl Display, impl Debug> {
        text.parse::<u8>()
    }

    #[async_task]
    fn adder(step: u8) -> impl Fn(u8) -> u8 {
        move |start: u8| start.saturating_add(step)
    }

    let letters = letters(&"a".repeat(2));
    assert_eq!(letters.join().unwrap().collect::<String>(), "aa");
    assert_eq!(number("4").join().unwrap().to_string(), "4");
    assert_eq!(adder(2).join().unwrap()(3), 5);
}

#[test]
fn a_function_that_never_returns_can_only_panic() {
    #[async_task]
    fn plain() -> ! {
        panic!("plain")
    }

    #[async_task]
    async fn awaiting() -> ! {
        panic!("async")
    }

    let handles: [TaskHandle<std::convert::Infallible>; 2] = [plain(), awaiting()];
    for handle in handles {
        assert_eq!(handle.join().unwrap_err().kind(), TaskErrorKind::Panicked);
    }
}

#[test]
fn an_async_fn_starts_without_being_awaited() {
    #[async_task("first")]
    async fn announce(started: std::sync::mpsc::Sender<String>) {
        started.send(pool()).unwrap();
    }

    let (started, starts) = std::sync::mpsc::channel();
    announce(started);
    assert_eq!(starts.recv().unwrap(), "first");
}

#[test]
fn an_err_that_is_read_arrives_in_the_one_result_and_is_not_reported() {
    #[async_task]
    fn fail() -> io::Result<()> {
        Err(io::ErrorKind::NotFound.into())
    }

    assert_eq!(fail().join().unwrap_err().returned().unwrap().kind(), io::ErrorKind::NotFound);
    assert!(failures_of(std::any::type_name_of_val(&fail)).is_empty());
}

/// What the handler is told when the handle of a call to `function` is dropped.
fn reported<T, E>(function: impl Fn() -> TaskHandle<T, E>) -> Vec<String> {
    drop(function());
    let failures = failures_of(std::any::type_name_of_val(&function));
    failures.into_iter().map(|failure| failure.cause).collect()
}

struct OnlyDisplay;

impl Display for OnlyDisplay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("shown")
    }
}

struct Mute;

#[test]
fn an_unread_err_is_described_as_well_as_its_type_allows() {
    type Alias = Result<(), Option<u8>>;

    #[async_task]
    fn debug() -> Alias {
        Err(Some(1))
    }

    #[async_task]
    async fn display() -> Result<(), OnlyDisplay> {
        Err(OnlyDisplay)
    }

    #[async_task]
    fn mute() -> Result<impl Display, Mute> {
        Err::<u8, _>(Mute)
    }

    assert_eq!(reported(debug), ["it returned an error: Some(1)"]);
    assert_eq!(reported(display), ["it returned an error: shown"]);
    assert!(matches!(&reported(mute)[..], [cause] if cause.contains("results::Mute")));
}

#[test]
fn other_results_are_no_failures() {
    #[async_task]
    fn fine() -> io::Result<u8> {
        Ok(1)
    }

    #[async_task]
    fn nothing() -> Option<u8> {
        None
    }

    assert!(reported(fine).is_empty() && reported(nothing).is_empty());
}

struct Service;

const LINE_OF_FAIL: u32 = line!() + 3;
impl Service {
    #[async_task]
    fn fail<E: Debug>(self, error: E) -> Result<(), E> {
        Err(error)
    }
}

#[test]
fn a_failure_names_the_method_and_its_line() {
    Service.fail(7);
    let failures = failures_of("macros::results::Service::fail");
    assert!(matches!(&failures[..], [it] if it.line == LINE_OF_FAIL && it.cause.ends_with('7')));
}
