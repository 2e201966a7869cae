//! A `OnceBox` whose memory is the recycler's.
//!
//! In a traced program the caller allocates a trailer for every call, and a worker frees it.

use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::recycler::{self, BlockLayout, Source};
use crate::sync::shim::AtomicPtr;

pub(super) struct RecycledOnce<T> {
    /// It is null, or the value's address, plus one if the value is on the heap.
    tagged: AtomicPtr<T>,
    owns: PhantomData<OnceLock<T>>,
}

fn untag<T>(tagged: *mut T) -> Option<NonNull<T>> {
    NonNull::new(tagged.map_addr(|address| address & !1))
}

impl<T> RecycledOnce<T> {
    const LAYOUT: BlockLayout = {
        assert!(align_of::<T>() > 1, "the lowest bit is the tag");
        BlockLayout::of::<T>()
    };

    #[inline]
    pub(super) fn new() -> Self {
        Self { tagged: AtomicPtr::new(null_mut()), owns: PhantomData }
    }

    #[inline]
    pub(super) fn get(&self) -> Option<&T> {
        // SAFETY: once set, it points to a value that lives as long as we do.
        untag(self.tagged.load(Acquire)).map(|value| unsafe { value.as_ref() })
    }

    /// If there is a value already, this gives that one and `value` back.
    pub(super) fn try_insert(&self, value: T) -> Result<&T, (&T, T)> {
        let (block, source) = recycler::allocate(Self::LAYOUT);
        // SAFETY: the block is ours, and fits a `T`.
        unsafe { block.cast().write(value) };
        let tagged = block.cast::<T>().as_ptr().map_addr(|address| address | usize::from(source == Source::Heap));
        let inserted = self.tagged.compare_exchange(null_mut(), tagged, AcqRel, Acquire);
        let current = self.get().expect("it is set by now");
        // SAFETY: the value was not inserted, so it is still ours.
        inserted
            .map(|_| current)
            .or_else(|_| unsafe { Self::take(tagged) }.map_or(Ok(current), |value| Err((current, value))))
    }

    /// # Safety
    /// `tagged` is null or comes from `try_insert`, and is not used again.
    unsafe fn take(tagged: *mut T) -> Option<T> {
        let block = untag(tagged)?;
        // SAFETY: `try_insert` allocated and wrote it.
        unsafe {
            let value = block.read();
            recycler::free(
                block.cast(),
                Self::LAYOUT,
                if tagged.addr() & 1 == 0 { Source::Recycled } else { Source::Heap },
            );
            Some(value)
        }
    }
}

impl<T> Default for RecycledOnce<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for RecycledOnce<T> {
    fn drop(&mut self) {
        // SAFETY: nobody else can reach the value any more.
        drop(unsafe { Self::take(self.tagged.load(Acquire)) });
    }
}
