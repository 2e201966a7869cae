//! A first-in, first-out channel of pointers, in which one atomic step both takes a permit and a
//! slot, and one more receives. A general-purpose channel behind a separate count takes seven.
//!
//! Positions count up from zero and are never reused. The slots come in blocks, each written once
//! and freed when `head` has passed it. Permits are only ever granted within one block.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use super::shim::{AtomicPtr, AtomicU64, Mutex, lock};
use crate::sys::os::prefetch_for_write;

/// The models cross from block to block too.
const PERMIT_BITS: u32 = if cfg!(offhand_loom) { 1 } else { 9 };
const SLOTS: u64 = 1 << PERMIT_BITS;

const BACKOFF_HINTS: u8 = 24;
const PREFETCH_DISTANCE: u64 = 10;

/// What a channel carries.
pub(crate) trait Pointer: Send {
    fn into_raw(self) -> NonNull<()>;

    /// # Safety
    /// `raw` came from `into_raw`, and is turned back only once.
    unsafe fn from_raw(raw: NonNull<()>) -> Self;
}

#[cfg(test)]
impl<T: Send> Pointer for Box<T> {
    fn into_raw(self) -> NonNull<()> {
        NonNull::from(Box::leak(self)).cast()
    }

    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        // SAFETY: the caller gives back what `into_raw` leaked.
        unsafe { Box::from_raw(raw.cast().as_ptr()) }
    }
}

struct Block {
    /// Tells a cursor from another channel, whose slots hold other items.
    channel: u64,
    /// The position of its first slot, divided by `SLOTS`.
    number: u64,
    /// Null until written.
    slots: [AtomicPtr<()>; SLOTS as usize],
}

impl Block {
    #[inline]
    fn slot(&self, position: u64) -> &AtomicPtr<()> {
        &self.slots[(position % SLOTS) as usize]
    }
}

/// A receiver's hold on the block that it last read.
#[derive(Default)]
pub(crate) struct Cursor(Option<Arc<Block>>);

#[derive(Default)]
struct Tail {
    /// The next position, then the number of permits.
    word: AtomicU64,
    /// The block that the permits are for.
    block: AtomicPtr<Block>,
}

pub(crate) struct Channel<T: Pointer> {
    tail: CachePadded<Tail>,
    head: CachePadded<AtomicU64>,
    /// In order, without gaps, from the head's block or an earlier one to the tail's.
    blocks: Mutex<VecDeque<Arc<Block>>>,
    id: u64,
    carries: PhantomData<fn(T) -> T>,
}

impl<T: Pointer> Channel<T> {
    pub(crate) fn new() -> Self {
        static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        Self {
            id: NEXT.fetch_add(1, AcqRel),
            tail: CachePadded::default(),
            head: CachePadded::default(),
            blocks: Mutex::default(),
            carries: PhantomData,
        }
    }

    /// Sends if there is a permit.
    #[inline]
    pub(crate) fn try_send(&self, item: T) -> Result<(), T> {
        let mut word = self.tail.word.load(Acquire);
        while !word.is_multiple_of(SLOTS) {
            let block = self.tail.block.load(Acquire);
            match self.tail.word.compare_exchange_weak(word, word + SLOTS - 1, SeqCst, Acquire) {
                Ok(_) => {
                    // SAFETY: the block changes only once the position has moved on, so this is our
                    // position's. It lives until the head has passed that, which takes this store.
                    let slot = unsafe { &*block }.slot(word / SLOTS);
                    slot.store(item.into_raw().as_ptr(), Release);
                    return Ok(());
                }
                Err(_) => word = after_losing_a_race(&self.tail.word),
            }
        }
        Err(item)
    }

    /// Sends without a permit, and leaves at most `permits` for those who follow.
    pub(crate) fn send_and_grant(&self, item: T, permits: usize) {
        let mut blocks = lock(&self.blocks);
        let position = self.revoke();
        if position.is_multiple_of(SLOTS) {
            let block = Arc::new(Block {
                channel: self.id,
                number: position / SLOTS,
                slots: std::array::from_fn(|_| AtomicPtr::new(null_mut())),
            });
            self.tail.block.store(Arc::as_ptr(&block).cast_mut(), Release);
            blocks.push_back(block);
        }
        // With no permits out, and the blocks locked, nobody else moves the position.
        let permits = (SLOTS - 1 - position % SLOTS).min(permits as u64);
        self.tail.word.swap((position + 1) * SLOTS + permits, SeqCst);
        blocks.back().expect("the tail's block is kept").slot(position).store(item.into_raw().as_ptr(), Release);
    }

    /// Takes back the permits that are left. Returns `sent`, which is now final.
    pub(crate) fn revoke(&self) -> u64 {
        let word = self.tail.word.load(Acquire);
        let has_permits = !word.is_multiple_of(SLOTS);
        (if has_permits { self.tail.word.fetch_and(!(SLOTS - 1), AcqRel) } else { word }) / SLOTS
    }

    #[inline]
    pub(crate) fn has_permits(&self) -> bool {
        !self.tail.word.load(Acquire).is_multiple_of(SLOTS)
    }

    /// All items so far, also those whose senders are about to write them.
    #[inline]
    pub(crate) fn sent(&self) -> u64 {
        self.tail.word.load(Acquire) / SLOTS
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        let head = self.head.load(Acquire);
        (self.sent() - head) as usize
    }

    /// The oldest item, if it has been written and `may_take`, which is asked after that was seen.
    #[inline]
    pub(crate) fn try_recv(&self, cursor: &mut Cursor, may_take: impl Fn() -> bool) -> Option<T> {
        let mut head = self.head.load(Acquire);
        loop {
            let Some(block) =
                cursor.0.as_deref().filter(|block| (block.channel, block.number) == (self.id, head / SLOTS))
            else {
                head = self.seek(cursor)?;
                continue;
            };
            let raw = NonNull::new(block.slot(head).load(Acquire)).filter(|_| may_take())?;
            if !cfg!(offhand_loom) {
                prefetch_for_write(block.slot(head + PREFETCH_DISTANCE).load(Relaxed));
            }
            let passed = self.head.compare_exchange_weak(head, head + 1, SeqCst, Acquire); // The receiver's race.
            match passed {
                // SAFETY: it is what the sender wrote at this position, which only we have passed.
                Ok(_) => return Some(unsafe { T::from_raw(raw) }),
                Err(_) => head = after_losing_a_race(&self.head),
            }
        }
    }

    /// Moves the cursor to the head's block, if there is one yet, and frees those before it.
    #[cold]
    fn seek(&self, cursor: &mut Cursor) -> Option<u64> {
        if self.len() == 0 {
            return None;
        }
        let mut blocks = lock(&self.blocks);
        let head = self.head.load(Acquire);
        while blocks.front()?.number < head / SLOTS {
            blocks.pop_front();
        }
        cursor.0 = blocks.front().cloned();
        Some(head)
    }
}

/// Lets the winner keep the cache line for a few more steps, and then reads it again.
#[cold]
fn after_losing_a_race(word: &AtomicU64) -> u64 {
    (0..BACKOFF_HINTS).for_each(|_| std::hint::spin_loop());
    word.load(Acquire)
}

impl<T: Pointer> Drop for Channel<T> {
    fn drop(&mut self) {
        let mut cursor = Cursor::default();
        while self.try_recv(&mut cursor, || true).is_some() {}
    }
}
