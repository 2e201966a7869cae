//! An event that happens once, which any number of futures may await on any runtime.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use slab::Slab;

use crate::sys::lock;
use crate::sys::unwind::contain;

/// The wakers are gone once the latch is set.
pub(crate) struct Latch(Mutex<Option<Slab<Waker>>>);

impl Latch {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(Slab::new()))))
    }

    pub(crate) fn set(&self) {
        let wakers = lock(&self.0).take();
        wakers.into_iter().flatten().for_each(|(_, waker)| contain(|| waker.wake()));
    }

    pub(crate) fn wait(self: &Arc<Self>) -> LatchWait {
        LatchWait { latch: self.clone(), key: None }
    }
}

pub(crate) struct LatchWait {
    latch: Arc<Latch>,
    key: Option<usize>,
}

impl Future for LatchWait {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let (Self { latch, key }, waker) = (self.get_mut(), cx.waker().clone());
        let mut guard = lock(&latch.0);
        let Some(wakers) = guard.as_mut() else { return Poll::Ready(()) };
        let replaced = key.replace(wakers.insert(waker)).map(|earlier| wakers.remove(earlier));
        drop((guard, replaced));
        Poll::Pending
    }
}

impl Drop for LatchWait {
    fn drop(&mut self) {
        let waker = self.key.and_then(|key| Some(lock(&self.latch.0).as_mut()?.remove(key)));
        drop(waker);
    }
}
