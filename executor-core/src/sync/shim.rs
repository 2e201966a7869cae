//! The primitives that loom replaces when it checks the models.

#[cfg(all(test, offhand_loom))]
pub(crate) use model::*;
#[cfg(not(all(test, offhand_loom)))]
pub(crate) use {
    crate::sys::park::park_until,
    crate::sys::spin::Spin,
    parking::{Parker, Unparker},
    std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicU64, fence},
    std::sync::{Mutex, MutexGuard},
    std::thread::yield_now as yield_to_sender,
};

/// No user code runs under our locks, so poison carries no information.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

#[cfg(all(test, offhand_loom))]
mod model {
    use std::sync::Arc;

    use loom::sync::Condvar;
    pub(crate) use loom::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicU64, fence};
    pub(crate) use loom::sync::{Mutex, MutexGuard};

    use crate::sys::park::Deadline;

    loom::lazy_static! {
        /// A model's caller holds this while it writes its call.
        pub(crate) static ref SENDING: Mutex<()> = Mutex::new(());
    }

    /// Loom would let two workers yield to each other for ever, so here they wait for the sender.
    pub(crate) fn yield_to_sender() {
        drop(SENDING.lock());
        loom::thread::yield_now();
    }

    /// Loom's own parker may wake spuriously, which would hide a lost wake-up.
    #[derive(Clone, Default)]
    pub(crate) struct Parker(Arc<(Mutex<bool>, Condvar)>);

    pub(crate) type Unparker = Parker;

    impl Parker {
        pub(crate) fn new() -> Self {
            Self::default()
        }

        pub(crate) fn unparker(&self) -> Unparker {
            self.clone()
        }

        pub(crate) fn will_unpark(&self, parker: &Self) -> bool {
            Arc::ptr_eq(&self.0, &parker.0)
        }

        pub(crate) fn unpark(&self) {
            *self.0.0.lock().unwrap() = true;
            self.0.1.notify_one();
        }
    }

    impl std::task::Wake for Parker {
        fn wake(self: Arc<Self>) {
            self.unpark();
        }
    }

    /// Runs `scenario` in every order that takes at most two preemptions.
    pub(crate) fn model(scenario: fn()) {
        let mut builder = loom::model::Builder::new();
        (builder.preemption_bound, builder.max_branches) = (Some(2), 10_000);
        builder.check(scenario);
    }

    /// Time does not pass in a model.
    pub(crate) fn park_until(parker: &Parker, _: Deadline) -> bool {
        let mut is_unparked = parker.0.0.lock().unwrap();
        while !std::mem::take(&mut *is_unparked) {
            is_unparked = parker.0.1.wait(is_unparked).unwrap();
        }
        true
    }

    /// Further looks at the queue would add states to a model, and no races.
    pub(crate) struct Spin;

    impl Spin {
        pub(crate) fn after_batch_of(_: u64) -> Self {
            Self
        }

        pub(crate) fn pause(&mut self) -> bool {
            false
        }
    }
}
