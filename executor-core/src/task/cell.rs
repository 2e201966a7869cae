//! One block of memory for a call: a state word, then the body, later the output in its place.
//!
//! Three kinds of owner keep a cell alive, and the last one frees it:
//! - a [`TaskRef`] may look at the state, and try to become the claim;
//! - the one [`Claim`] has the slot to itself, from setting `CLAIMED` until it sets `DONE`;
//! - the one [`Receipt`] has the slot to itself after `DONE`.
//!
//! An outcome that nobody takes is disposed of by whichever comes second, the claim setting `DONE`
//! or the receipt clearing `RECEIPT`. Both change one word, so a failure is reported exactly once.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

use super::context::Context;
use super::origin::{BodyKind, ExecutorId, Inspect, Origin};
use super::recycler::{self, OnceBlock, Source};
use super::side::{Custody, Extras, PlaceId, Report, Side};
pub(crate) use super::vtable::Stage;
use super::vtable::{Vtable, Vtables};
use crate::error::{TaskError, TaskErrorKind};
use crate::failure::{Cause, Reporter};
use crate::protocol::Pointer;
use crate::support::lock;
use crate::support::unwind::{Panic, catch, contain};

const CLAIMED: u32 = 1;
/// Only with `CLAIMED`.
const DONE: u32 = 1 << 1;
/// Only with `DONE`.
const HAS_OUTPUT: u32 = 1 << 2;
/// The side holds wakers.
const AWAITED: u32 = 1 << 3;
const CANCEL_REQUESTED: u32 = 1 << 4;
const ON_HEAP: u32 = 1 << 5;
const RECEIPT: u32 = 1 << 6;
/// One `TaskRef`, or the claim.
const REF: u32 = 1 << 7;
const OWNERS: u32 = !(RECEIPT - 1);

/// A cell's header: what all its owners may see. Forty bytes, so that 24 more fill a cache line.
#[repr(C)]
pub(crate) struct TaskView {
    state: AtomicU32,
    executor: AtomicU32,
    vtable: &'static Vtable,
    origin: Origin,
    extras: OnceBlock<Extras>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Queued,
    Running,
    Done,
}

/// Unique among the cells that are alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskId(usize);

scoped_tls::scoped_thread_local!(static RUNNING: TaskView);

pub(crate) fn running_task_is_cancelled() -> bool {
    RUNNING.is_set() && RUNNING.with(|task| task.state.load(Acquire) & CANCEL_REQUESTED != 0)
}

impl TaskView {
    #[inline]
    pub(crate) fn id(&self) -> TaskId {
        TaskId(std::ptr::from_ref(self).addr())
    }

    #[inline]
    pub(crate) fn origin(&self) -> Origin {
        self.origin
    }

    #[inline]
    pub(crate) fn kind(&self) -> BodyKind {
        self.vtable.kind
    }

    #[inline]
    pub(crate) fn status(&self) -> Status {
        match self.state.load(Acquire) & (CLAIMED | DONE) {
            0 => Status::Queued,
            CLAIMED => Status::Running,
            _ => Status::Done,
        }
    }

    /// The executor in whose queue the call waits.
    pub(crate) fn queued_on(&self) -> Option<ExecutorId> {
        // A call changes executor only while claimed, and before it is first queued.
        (self.status() == Status::Queued).then(|| ExecutorId(self.executor.load(Relaxed)))
    }

    #[inline]
    pub(crate) fn has_receipt(&self) -> bool {
        self.state.load(Acquire) & RECEIPT != 0
    }

    pub(crate) fn request_cancel(&self) {
        self.state.fetch_or(CANCEL_REQUESTED, Release);
    }

    fn side(&self) -> MutexGuard<'_, Side> {
        lock(self.extras.get_or_init(Extras::default).side.get_or_init(Box::default))
    }

    /// The cell's last owner may be a tombstone, which is dropped under an executor's lock. So
    /// wakers and spans, whose destructors are user code, go with the outcome.
    #[inline]
    fn clear_side(&self) {
        if let Some(side) = self.side_if_any() {
            let contents = std::mem::take(&mut *lock(side));
            contain(|| drop(contents));
        }
    }

    #[inline]
    fn side_if_any(&self) -> Option<&Mutex<Side>> {
        self.extras.get()?.side.get()
    }

    pub(crate) fn set_context(&self, context: Context) {
        if context.is_within_handler() {
            self.side().within_handler = true;
        }
        let mut context = Some(context);
        let extras = self.extras.get_or_init(|| Extras { context: Mutex::new(context.take()), ..Extras::default() });
        if context.is_some() {
            *lock(&extras.context) = context;
        }
    }

    #[inline]
    pub(crate) fn take_context(&self) -> Option<Context> {
        lock(&self.extras.get()?.context).take()
    }

    /// False if `place` was already the last to want this call.
    pub(crate) fn mark_wanted_by(&self, place: PlaceId) -> bool {
        self.side().wanted_by.replace(place) != Some(place)
    }

    pub(crate) fn error_kind(&self) -> Option<TaskErrorKind> {
        lock(self.side_if_any()?).error.as_ref().map(TaskError::kind)
    }

    /// Whether the call ended without an executor running it.
    pub(crate) fn was_refused(&self) -> bool {
        self.status() == Status::Done && self.side_if_any().is_some_and(|side| lock(side).refused)
    }

    pub(crate) fn custody(&self) -> Custody {
        self.side_if_any().map_or(Custody::Local, |side| lock(side).custody)
    }

    /// Wakes whoever waits for the call, to look at it.
    pub(crate) fn set_custody(&self, custody: Custody) {
        self.side().custody = custody;
        self.wake_all();
    }

    /// Whether the call is done. If not, `waker` fires when it is, unless it is replaced.
    pub(crate) fn poll_as_awaiter(&self, waker: &Waker) -> bool {
        let waker = waker.clone();
        let replaced = self.side().awaiter.replace(waker);
        drop(replaced);
        self.state.fetch_or(AWAITED, AcqRel) & DONE != 0
    }

    /// Whether the call is done. If not, `waker` fires when it is.
    pub(crate) fn poll_as_watcher(&self, waker: &Waker) -> bool {
        let mut side = self.side();
        if !side.watchers.iter().any(|watcher| watcher.will_wake(waker)) {
            side.watchers.push(waker.clone());
        }
        drop(side);
        self.state.fetch_or(AWAITED, AcqRel) & DONE != 0
    }

    #[cold]
    fn wake_all(&self) {
        let mut side = self.side();
        let wakers = side.awaiter.take().into_iter().chain(std::mem::take(&mut side.watchers));
        drop(side);
        wakers.for_each(|waker| contain(|| waker.wake()));
    }

    /// Reports a failure to the handler at once, whatever becomes of the call's outcome.
    pub(crate) fn report(&self, reporter: Arc<Reporter>, cause: Cause) {
        let within_handler = self.side().within_handler;
        Report { reporter, within_handler, origin: self.origin, cause }.deliver();
    }
}

/// A pointer to a cell, valid while its holder is one of the cell's owners.
#[derive(Clone, Copy)]
struct Ptr(NonNull<TaskView>);

// SAFETY: the header is `Sync`; bodies and outputs are `Send`, and one owner at a time has them.
unsafe impl Send for Ptr {}
// SAFETY: no shared reference to an owner reaches the slot.
unsafe impl Sync for Ptr {}

impl Ptr {
    #[inline]
    fn view(&self) -> &TaskView {
        // SAFETY: an owner keeps the header alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn slot(self) -> NonNull<u8> {
        // SAFETY: the offset lies within the cell.
        unsafe { self.0.cast::<u8>().add(self.view().vtable.slot_offset) }
    }

    /// The state word alone: unlike the header, it may be borrowed while another owner frees.
    #[inline]
    fn state<'a>(self) -> &'a AtomicU32 {
        // SAFETY: it is the header's first field, and callers use it only while they own the cell.
        unsafe { self.0.cast().as_ref() }
    }

    /// # Safety
    /// The caller owns `share`, which is `REF` or `RECEIPT`, and does not touch the cell again.
    #[inline]
    unsafe fn release(self, share: u32) {
        let mut state = self.state().load(Acquire);
        // Only an owner can make another, so a sole owner needs no atomic step.
        if state & OWNERS != share {
            state = self.state().fetch_sub(share, AcqRel);
        }
        if state & OWNERS == share {
            let shape = self.view().vtable.shape;
            let source = if state & ON_HEAP == 0 { Source::Recycled } else { Source::Heap };
            // SAFETY: there is no other owner. The slot is empty, or else merely leaked.
            unsafe {
                if self.view().extras.get().is_some() {
                    contain(|| self.0.drop_in_place());
                }
                recycler::free(self.0.cast(), shape, source);
            }
        }
    }

    /// Reports the outcome if it is a failure, and drops it.
    ///
    /// # Safety
    /// The caller has the slot to itself, and gives up the output if `state` says there is one.
    #[inline]
    unsafe fn dispose(self, state: u32) {
        let output = (state & HAS_OUTPUT != 0).then(|| self.slot());
        if self.view().side_if_any().is_some() {
            // SAFETY: the slot holds the output, if there is one.
            unsafe { self.report_unread(output) };
            self.view().clear_side();
        }
        if let Some(output) = output {
            // SAFETY: the slot holds the output, which the caller gives up.
            contain(|| unsafe { (self.view().vtable.drop_output)(output) });
        }
    }

    #[cold]
    unsafe fn report_unread(self, output: Option<NonNull<u8>>) {
        let task = self.view();
        let mut side = task.side();
        let (reporter, error) = (side.reporter.take(), side.error.take());
        drop(side);
        let Some(reporter) = reporter else { return };
        let cause = error.map(Cause::Task).unwrap_or_else(|| {
            // SAFETY: the caller passes the slot only if it holds the output.
            let text = catch(|| unsafe { (task.vtable.describe_output)(output?) });
            Cause::Returned(text.ok().flatten().unwrap_or_else(|| "one that panics when printed".into()))
        });
        let trace = std::mem::take(&mut task.side().trace);
        let mut failure = Some((reporter, cause));
        trace.within(&mut || failure.take().into_iter().for_each(|(reporter, cause)| task.report(reporter, cause)));
    }
}

/// Makes a cell for a closure. The call counts as queued on `executor`.
#[inline]
pub(crate) fn new_plain<F, R, I>(origin: Origin, executor: ExecutorId, body: F, _: I) -> (TaskRef, Receipt<R>)
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
    I: Inspect<R>,
{
    // SAFETY: each vtable is that of its body and `R`, both are `Send + 'static`, and we hold an `I`.
    unsafe {
        if const { is_bulky::<F>() } {
            new(const { &Vtables::<TaskView, Box<F>, R, I>::PLAIN }, origin, executor, Box::new(body))
        } else {
            new(const { &Vtables::<TaskView, F, R, I>::PLAIN }, origin, executor, body)
        }
    }
}

/// Makes a cell for a future. The call counts as queued on `executor`.
#[inline]
pub(crate) fn new_async<F, R, I>(origin: Origin, executor: ExecutorId, body: F, _: I) -> (TaskRef, Receipt<R>)
where
    F: Future<Output = R> + Send + 'static,
    R: Send + 'static,
    I: Inspect<R>,
{
    // SAFETY: as in `new_plain`.
    unsafe {
        if const { is_bulky::<F>() } {
            new(const { &Vtables::<TaskView, Pin<Box<F>>, R, I>::ASYNC }, origin, executor, Box::pin(body))
        } else {
            new(const { &Vtables::<TaskView, F, R, I>::ASYNC }, origin, executor, body)
        }
    }
}

/// Such a body is boxed, so that a kept handle or a tombstone does not keep its memory.
const fn is_bulky<F>() -> bool {
    size_of::<F>() > recycler::LARGEST - size_of::<TaskView>()
}

#[inline]
unsafe fn new<F, R>(vtable: &'static Vtable, origin: Origin, executor: ExecutorId, body: F) -> (TaskRef, Receipt<R>) {
    let (block, source) = recycler::allocate(vtable.shape);
    let state = REF | RECEIPT | if source == Source::Heap { ON_HEAP } else { 0 };
    let header =
        TaskView { state: state.into(), executor: executor.0.into(), vtable, origin, extras: OnceBlock::new() };
    // SAFETY: the block has the layout of this header followed by a slot for `F`.
    unsafe {
        block.cast::<TaskView>().write(header);
        block.add(vtable.slot_offset).cast::<F>().write(body);
    }
    let cell = Ptr(block.cast());
    (TaskRef(cell), Receipt { cell, output: PhantomData })
}

/// A share in a call: its entry in a queue, or a waiter's note of it.
pub(crate) struct TaskRef(Ptr);

impl TaskRef {
    fn sharing(cell: Ptr) -> Self {
        // As in `Arc`: leaked shares must not wrap the count around.
        if cell.state().fetch_add(REF, Relaxed) > u32::MAX / 2 {
            std::process::abort();
        }
        Self(cell)
    }

    /// The right to the body, unless somebody else has had it.
    #[inline]
    pub(crate) fn claim(self) -> Option<Claim> {
        let word = self.0.state();
        let state = word.load(Acquire);
        if state & (OWNERS | CLAIMED) == REF {
            word.store(state | CLAIMED, Relaxed);
        } else if word.fetch_or(CLAIMED, AcqRel) & CLAIMED != 0 {
            return None;
        }
        Some(Claim { cell: ManuallyDrop::new(self).0, stage: Stage::Body })
    }
}

impl Pointer for TaskRef {
    #[inline]
    fn into_raw(self) -> NonNull<()> {
        ManuallyDrop::new(self).0.0.cast()
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self(Ptr(raw.cast()))
    }
}

impl Clone for TaskRef {
    fn clone(&self) -> Self {
        Self::sharing(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is our share.
        unsafe { self.0.release(REF) }
    }
}

/// The sole right to run or drop the body. Dropping it publishes the outcome, so it must first
/// have run to an output, or been given an error.
pub(crate) struct Claim {
    cell: Ptr,
    stage: Stage,
}

impl Claim {
    #[inline]
    pub(crate) fn stage(&self) -> Stage {
        self.stage
    }

    /// Gives the call, whose body has not begun, back to be queued on `executor`.
    pub(crate) fn unclaim(self, executor: ExecutorId) -> TaskRef {
        assert_eq!(self.stage, Stage::Body);
        self.executor.store(executor.0, Relaxed);
        let cell = ManuallyDrop::new(self).cell;
        cell.state().fetch_and(!CLAIMED, Release);
        TaskRef(cell)
    }

    /// Runs a closure, or polls a future once. The stage stays `Body` while that is pending.
    #[inline]
    pub(crate) fn step(&mut self, waker: &Waker) -> Result<(), Panic> {
        assert_eq!(self.stage, Stage::Body);
        let Self { cell, stage } = self;
        let mut cx = std::task::Context::from_waker(waker);
        // SAFETY: the slot is ours, and holds the body.
        catch(|| RUNNING.set(cell.view(), || unsafe { (cell.view().vtable.step_body)(cell.slot(), stage, &mut cx) }))
    }

    /// Makes `error` the outcome of a call that has no output, and drops the body.
    pub(crate) fn fail(&mut self, error: TaskError) {
        self.drop_body();
        self.side().error = Some(error);
    }

    /// Ends a call whose body never ran. What the user asked for is not reported.
    pub(crate) fn refuse(mut self, error: TaskError, reporter: &Arc<Reporter>) {
        if !matches!(error.kind(), TaskErrorKind::Discarded | TaskErrorKind::Cancelled) {
            self.report_if_unread(reporter);
        }
        self.side().refused = true;
        self.fail(error);
    }

    /// Sends the outcome to `reporter` if nobody reads it.
    pub(crate) fn report_if_unread(&mut self, reporter: &Arc<Reporter>) {
        self.side().reporter = Some(reporter.clone());
    }

    /// A failure that may yet be reported keeps the caller's span, so that its log line names the request.
    pub(crate) fn close_context(&self, mut context: Context) {
        if self.stage != Stage::Output {
            let mut side = self.side();
            if side.reporter.is_some() {
                side.trace = context.take_trace();
            }
        }
        context.close();
    }

    fn drop_body(&mut self) {
        if self.stage == Stage::Body {
            self.stage = Stage::Empty;
            // SAFETY: the slot is ours, and held the body.
            contain(|| unsafe { (self.vtable.drop_body)(self.cell.slot()) });
            self.take_context().into_iter().for_each(|context| self.close_context(context));
        }
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        let outcome = match self.stage {
            Stage::Output | Stage::ErrOutput => DONE | HAS_OUTPUT,
            Stage::Empty | Stage::Body => {
                self.drop_body();
                DONE
            }
        };
        let word = self.cell.state();
        let mut state = word.load(Acquire);
        while state & RECEIPT != 0 {
            // With nobody to wake, one step both publishes and lets go.
            let awaited = state & AWAITED != 0;
            let published = if awaited { state | outcome } else { (state | outcome) - REF };
            match word.compare_exchange_weak(state, published, AcqRel, Acquire) {
                Ok(_) if awaited => {
                    self.wake_all();
                    // SAFETY: we kept our share for the wakers' sake.
                    return unsafe { self.cell.release(REF) };
                }
                Ok(_) => return,
                Err(changed) => state = changed,
            }
        }
        // SAFETY: the receipt left before `DONE`, so the outcome is ours; and so is one share.
        unsafe {
            self.cell.dispose(outcome);
            if state & OWNERS != REF {
                word.fetch_or(DONE, Release);
            }
            self.cell.release(REF);
        }
    }
}

/// The sole right to the outcome.
pub(crate) struct Receipt<R> {
    cell: Ptr,
    /// Only `R: Send` gets here, and it is never shared. Invariant, as a channel's end is.
    output: PhantomData<fn(R) -> R>,
}

impl<R> Receipt<R> {
    pub(crate) fn share(&self) -> TaskRef {
        TaskRef::sharing(self.cell)
    }

    /// # Panics
    /// If the call is not done.
    #[inline]
    pub(crate) fn take(self) -> Result<R, TaskError> {
        let state = self.state.load(Acquire);
        assert!(state & DONE != 0);
        let outcome = if state & HAS_OUTPUT == 0 {
            Err(self.side().error.take().expect("a call without output has an error"))
        } else {
            // SAFETY: the slot is ours, and holds an `R`; our destructor is skipped below.
            Ok(unsafe { self.cell.slot().cast::<R>().read() })
        };
        self.clear_side();
        // SAFETY: this is our share.
        unsafe { ManuallyDrop::new(self).cell.release(RECEIPT) };
        outcome
    }
}

impl<R> Drop for Receipt<R> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the receipt is gone after this.
        unsafe { give_up_receipt(self.cell) }
    }
}

#[inline]
unsafe fn give_up_receipt(cell: Ptr) {
    let mut state = cell.state().load(Acquire);
    // Until `DONE` a queue or the claim has a share too, so this cannot be the last.
    while state & DONE == 0 {
        match cell.state().compare_exchange_weak(state, state - RECEIPT, AcqRel, Acquire) {
            Ok(_) => return,
            Err(changed) => state = changed,
        }
    }
    // SAFETY: after `DONE` the outcome is the receipt's, as is one share.
    unsafe {
        cell.dispose(state);
        cell.release(RECEIPT);
    }
}

impl Deref for TaskRef {
    type Target = TaskView;

    #[inline]
    fn deref(&self) -> &TaskView {
        self.0.view()
    }
}

impl Deref for Claim {
    type Target = TaskView;

    #[inline]
    fn deref(&self) -> &TaskView {
        self.cell.view()
    }
}

impl<R> Deref for Receipt<R> {
    type Target = TaskView;

    #[inline]
    fn deref(&self) -> &TaskView {
        self.cell.view()
    }
}
