//! Values whose destructors can be observed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Counts the drops of its tokens.
#[derive(Clone, Debug, Default)]
pub struct DropCounter(Arc<AtomicUsize>);

#[derive(Debug)]
pub struct DropToken(DropCounter);

impl DropCounter {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn token(&self) -> DropToken {
        DropToken(self.clone())
    }

    pub fn dropped(&self) -> usize {
        self.0.load(SeqCst)
    }
}

impl Drop for DropToken {
    fn drop(&mut self) {
        self.0.0.fetch_add(1, SeqCst);
    }
}

#[derive(Debug)]
pub struct PanicOnDrop;

impl Drop for PanicOnDrop {
    fn drop(&mut self) {
        panic!("a destructor panics");
    }
}
