//! A cell's state word, and every change that is made to it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::sync::shim::AtomicU32;

const CLAIMED: u32 = 1;
/// It is set only with `CLAIMED`, and never cleared.
const DONE: u32 = 1 << 1;
/// It is set only with `DONE`. The cell holds an output, and not merely an error in its trailer.
const HAS_OUTPUT: u32 = 1 << 2;
/// The trailer holds wakers.
const AWAITED: u32 = 1 << 3;
const CANCEL_REQUESTED: u32 = 1 << 4;
/// It is set only with `CANCEL_REQUESTED`.
const ABORT_REQUESTED: u32 = 1 << 5;
const LATE: u32 = 1 << 6;
/// The cell's memory is not the recycler's.
const ON_HEAP: u32 = 1 << 7;
/// These two bits are zero, or one more than a [`Hold`]. They are set only with `CLAIMED`, and then no claim exists.
const HELD: u32 = 0b11 << HELD_SHIFT;
const HELD_SHIFT: u32 = 8;
/// The `JoinRef` exists.
const HANDLE: u32 = 1 << 10;
/// The rest of the word counts the `TaskRef`s and the claim.
const REF: u32 = 1 << 11;
const OWNERS: u32 = !(HANDLE - 1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Queued,
    Held(Hold),
    Running,
    Done,
}

/// What a call waits for that is accepted and may not be queued yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    Delay,
    Retry,
    Key,
}

/// Whether a call keeps a drain open to calls from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrival {
    /// It was accepted before the drain began, or follows from a call that was.
    Early,
    Late,
}

#[derive(Clone, Copy)]
pub(super) enum Owner {
    Ref = REF as isize,
    Handle = HANDLE as isize,
}

#[repr(transparent)]
pub(super) struct StateWord(AtomicU32);

#[derive(Clone, Copy)]
pub(super) struct Snapshot(u32);

/// What is left to do after [`StateWord::publish`].
pub(super) enum Published {
    /// Nothing is. The claim's reference is gone too, so it must not touch the cell again.
    AndReleased,
    /// The claim has to wake the waiters, and then release its reference.
    ToWaiters,
    /// The handle is gone, so nothing was published, and the claim has to dispose of the outcome.
    NoHandle,
}

impl Snapshot {
    #[inline]
    fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    #[inline]
    pub(super) fn status(self) -> Status {
        match self.0 & (CLAIMED | DONE) {
            0 => Status::Queued,
            CLAIMED => self.hold().map_or(Status::Running, Status::Held),
            _ => Status::Done,
        }
    }

    #[inline]
    fn hold(self) -> Option<Hold> {
        [None, Some(Hold::Delay), Some(Hold::Retry), Some(Hold::Key)][((self.0 & HELD) >> HELD_SHIFT) as usize]
    }

    #[inline]
    pub(super) fn arrival(self) -> Arrival {
        if self.has(LATE) { Arrival::Late } else { Arrival::Early }
    }

    #[inline]
    pub(super) fn has_output(self) -> bool {
        self.has(HAS_OUTPUT)
    }

    #[inline]
    pub(super) fn has_handle(self) -> bool {
        self.has(HANDLE)
    }

    #[inline]
    pub(super) fn is_on_heap(self) -> bool {
        self.has(ON_HEAP)
    }

    pub(super) fn is_cancel_requested(self) -> bool {
        self.has(CANCEL_REQUESTED)
    }

    #[inline]
    pub(super) fn is_abort_requested(self) -> bool {
        self.has(ABORT_REQUESTED)
    }

    /// Only an owner can make another, so a sole owner needs no atomic step.
    #[inline]
    fn is_owned_only_by(self, owner: Owner) -> bool {
        self.0 & OWNERS == owner as u32
    }
}

impl StateWord {
    /// A queued call, with one `TaskRef` and its `JoinRef`.
    #[inline]
    pub(super) fn new(on_heap: bool) -> Self {
        Self(AtomicU32::new(REF | HANDLE | if on_heap { ON_HEAP } else { 0 }))
    }

    #[inline]
    pub(super) fn load(&self) -> Snapshot {
        Snapshot(self.0.load(Acquire))
    }

    pub(super) fn add_ref(&self) {
        // As in `Arc`, leaked references must not wrap the count around.
        if self.0.fetch_add(REF, Relaxed) > u32::MAX / 2 {
            std::process::abort();
        }
    }

    /// Returns the state if `owner` was the last, and so has to free the cell.
    #[inline]
    pub(super) fn release(&self, owner: Owner) -> Option<Snapshot> {
        let mut state = self.load();
        if !state.is_owned_only_by(owner) {
            state = Snapshot(self.0.fetch_sub(owner as u32, AcqRel)); // The release's ordering.
        }
        state.is_owned_only_by(owner).then_some(state)
    }

    /// For the holder of a reference. False if somebody else has claimed the call.
    #[inline]
    pub(super) fn claim(&self) -> bool {
        let state = self.load();
        let is_alone = state.is_owned_only_by(Owner::Ref); // The claim's race.
        if is_alone && !state.has(CLAIMED) {
            self.0.store(state.0 | CLAIMED, Relaxed);
            return true;
        }
        self.0.fetch_or(CLAIMED, AcqRel) & CLAIMED == 0
    }

    pub(super) fn unclaim(&self) {
        self.0.fetch_and(!CLAIMED, Release);
    }

    /// For the claim, which ends with this.
    pub(super) fn hold(&self, hold: Hold) {
        self.0.fetch_or((hold as u32 + 1) << HELD_SHIFT, AcqRel);
    }

    /// Whoever gets `Some` has the claim again.
    pub(super) fn unhold(&self) -> Option<Hold> {
        Snapshot(self.0.fetch_and(!HELD, AcqRel)).hold()
    }

    pub(super) fn set_arrival(&self, arrival: Arrival) {
        if self.load().arrival() != arrival {
            self.0.fetch_xor(LATE, Relaxed);
        }
    }

    pub(super) fn request_cancel(&self) {
        self.0.fetch_or(CANCEL_REQUESTED, AcqRel);
    }

    pub(super) fn request_abort(&self) {
        self.0.fetch_or(CANCEL_REQUESTED | ABORT_REQUESTED, AcqRel);
    }

    /// Comes after a waker has been put in the trailer. Returns whether the call is done already.
    pub(super) fn set_awaited(&self) -> bool {
        self.0.fetch_or(AWAITED, AcqRel) & DONE != 0 // The awaiter's second look.
    }

    /// For the claim.
    #[inline]
    pub(super) fn publish(&self, has_output: bool) -> Published {
        let outcome = if has_output { DONE | HAS_OUTPUT } else { DONE };
        let mut state = self.load();
        while state.has_handle() {
            // With nobody to wake, one step both publishes and lets go.
            let (new, published) = match state.has(AWAITED) {
                true => (state.0 | outcome, Published::ToWaiters),
                false => ((state.0 | outcome) - REF, Published::AndReleased),
            };
            let swapped = self.0.compare_exchange_weak(state.0, new, AcqRel, Acquire); // The publisher's ordering.
            match swapped {
                Ok(_) => return published,
                Err(changed) => state = Snapshot(changed),
            }
        }
        Published::NoHandle
    }

    /// For the claim, once it has disposed of an outcome that had no handle.
    #[inline]
    pub(super) fn set_done(&self) {
        if !self.load().is_owned_only_by(Owner::Ref) {
            self.0.fetch_or(DONE, Release);
        }
    }

    /// Gives up the `JoinRef`, unless the call is done. Then the outcome is the `JoinRef`'s to
    /// dispose of, and this returns the state.
    #[inline]
    pub(super) fn drop_handle(&self) -> Option<Snapshot> {
        let mut state = self.load();
        // Until `DONE` a queue or the claim has a reference too, so this cannot be the last owner.
        while !state.has(DONE) {
            let swapped = self.0.compare_exchange_weak(state.0, state.0 - HANDLE, AcqRel, Acquire); // The handle's race.
            match swapped {
                Ok(_) => return None,
                Err(changed) => state = Snapshot(changed),
            }
        }
        Some(state)
    }
}
