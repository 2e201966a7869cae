//! Blocking a thread until a `Waker` fires.

use std::cell::Cell;
use std::task::Waker;
use std::time::{Duration, Instant};

/// Has a token of its own: std's is shared with whatever user code runs on the thread.
pub(crate) struct Parker(Option<Parts>);

/// Every `async` call takes these and puts them back, and a pointer moves faster than they do.
type Parts = Box<(parking::Parker, Waker)>;

thread_local! {
    static SPARE: Cell<Option<Parts>> = const { Cell::new(None) };
}

impl Parker {
    /// May return early from its first park, on a wake-up meant for an earlier wait.
    pub(crate) fn new() -> Self {
        let parts = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(|| {
            let (parker, unparker) = parking::pair();
            Box::new((parker, unparker.into()))
        });
        Self(Some(parts))
    }

    fn parts(&self) -> &(parking::Parker, Waker) {
        self.0.as_ref().expect("the parts are present until drop")
    }

    pub(crate) fn waker(&self) -> &Waker {
        &self.parts().1
    }

    pub(crate) fn park(&self, deadline: Deadline) {
        park_until(&self.parts().0, deadline);
    }

    /// Polls `ready`, parking in between. False if the deadline came first.
    pub(crate) fn wait(&self, deadline: Deadline, mut ready: impl FnMut(&Waker) -> bool) -> bool {
        while !ready(self.waker()) {
            if deadline.has_passed() {
                return false;
            }
            self.park(deadline);
        }
        true
    }
}

impl Drop for Parker {
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(self.0.take()));
    }
}

/// Whether the thread was woken before the deadline.
pub(crate) fn park_until(parker: &parking::Parker, deadline: Deadline) -> bool {
    match deadline {
        Deadline::At(instant) => parker.park_deadline(instant),
        Deadline::Never => {
            parker.park();
            true
        }
    }
}

pub(crate) fn park_forever() -> ! {
    loop {
        std::thread::park();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Deadline {
    At(Instant),
    Never,
}

impl Deadline {
    /// A timeout too long for the clock never ends.
    pub(crate) fn after(timeout: impl Into<Option<Duration>>) -> Self {
        timeout.into().and_then(|timeout| Instant::now().checked_add(timeout)).map_or(Self::Never, Self::At)
    }

    pub(crate) fn has_passed(self) -> bool {
        matches!(self, Self::At(instant) if instant <= Instant::now())
    }
}
