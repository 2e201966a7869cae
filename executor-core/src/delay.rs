//! `after` and `at`.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, SystemTime};

use crate::context::with_delay;
use crate::error::TaskError;
use crate::handle::{Flatten, TaskHandle};
use crate::time::{Due, Timestamp};

/// Runs `calls` now, and returns its value. The calls that it makes on this thread start no earlier
/// than `delay` from now.
///
/// A delayed call holds no thread and no room in its executor's queue, and can be cancelled. Nested
/// delays take the later time. The calls that a delayed body makes are not delayed.
///
/// ```
/// # use offhand_core as offhand;
/// use std::time::{Duration, Instant};
///
/// let (pool, called) = (offhand::ExecutorBuilder::fixed(1).build()?, Instant::now());
/// let started = offhand::after(Duration::from_millis(20), || pool.submit(Instant::now));
/// assert!(started.join()? >= called + Duration::from_millis(20));
/// # Ok::<(), offhand::BoxError>(())
/// ```
pub fn after<R: Handles>(delay: Duration, calls: impl FnOnce() -> R) -> R {
    with_delay(|now| Due::Monotonic(now + delay), calls)
}

/// As [`after`], for a time on the wall clock. If that clock is set, the calls follow it.
pub fn at<R: Handles>(time: SystemTime, calls: impl FnOnce() -> R) -> R {
    with_delay(|_| Due::Wall(Timestamp::of_wall(time)), calls)
}

/// What the closure of [`after`] or [`at`] may return: `()`, handles, and collections of them.
///
/// A future or a lazy iterator would make its calls after the closure has ended, without the delay.
/// This trait is sealed, so other crates cannot implement it.
#[diagnostic::on_unimplemented(
    message = "this closure may return only `()`, task handles or collections of them",
    label = "it returns `{Self}`",
    note = "only the calls that are made before the closure returns are affected",
    note = "call the task in the closure itself, and await its handle outside; `collect()` an iterator inside"
)]
pub trait Handles: sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! handles {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Handles for $type {}
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> sealed::Sealed for $type {}
    )*};
}

handles! {
    [] ();
    [T, E] TaskHandle<T, E>;
    [T, E] Flatten<T, E>;
    [H: Handles] Option<H>;
    [H: Handles, E] Result<H, TaskError<E>>;
    [H: Handles] Vec<H>;
    [H: Handles] VecDeque<H>;
    [H: Handles] Box<[H]>;
    [H: Handles, const N: usize] [H; N];
    [K, H: Handles] BTreeMap<K, H>;
    [K, H: Handles, S] HashMap<K, H, S>;
    [A: Handles] (A,);
    [A: Handles, B: Handles] (A, B);
    [A: Handles, B: Handles, C: Handles] (A, B, C);
    [A: Handles, B: Handles, C: Handles, D: Handles] (A, B, C, D);
    [A: Handles, B: Handles, C: Handles, D: Handles, E: Handles] (A, B, C, D, E);
    [A: Handles, B: Handles, C: Handles, D: Handles, E: Handles, F: Handles] (A, B, C, D, E, F);
}
