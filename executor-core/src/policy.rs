//! What the user can choose to happen when an executor is full.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::ids::ExecutorId;
use crate::refusal::Refusal;
use crate::task::Claim;

/// What happens to a call when the queue is full and no worker is free or may be started.
#[derive(Clone, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum RejectionPolicy {
    /// The caller waits for room. Async callers first queue up to 1,024 calls past the bound, and
    /// then wait without stalling a multi-thread runtime.
    #[default]
    Block,
    /// The caller, whichever thread it is, waits this long for room; then as `Abort`.
    BlockFor(Duration),
    /// The handle resolves as [`Rejected`](crate::TaskErrorKind::Rejected).
    Abort,
    /// The body runs on the caller's thread, before the call returns.
    CallerRuns,
    /// The handle resolves as [`Discarded`](crate::TaskErrorKind::Discarded).
    Discard,
    /// The call that has waited longest is discarded, and this one is queued.
    DiscardOldest,
    /// The program's own; see [`RejectionPolicy::custom`].
    Custom(#[cfg_attr(feature = "serde", serde(skip))] Arc<dyn Fn(RejectedCall) + Send + Sync>),
}

impl RejectionPolicy {
    /// A policy that runs on the caller and decides for each call.
    ///
    /// ```
    /// # use offhand_core::{Executor, ExecutorBuilder, RejectionPolicy};
    /// let spill = ExecutorBuilder::fixed(2).build()?;
    /// let main = ExecutorBuilder::fixed(8)
    ///     .rejection_policy(RejectionPolicy::custom(move |call| call.forward(&spill)))
    ///     .build()?;
    /// # Ok::<(), offhand_core::SetupError>(())
    /// ```
    pub fn custom(policy: impl Fn(RejectedCall) + Send + Sync + 'static) -> Self {
        Self::Custom(Arc::new(policy))
    }

    /// How long a caller waits for room. `None` if the policy does not wait at all.
    pub(crate) fn max_wait(&self) -> Option<Duration> {
        match self {
            Self::Block => Some(Duration::MAX),
            Self::BlockFor(limit) => Some(*limit),
            Self::Abort | Self::CallerRuns | Self::Discard | Self::DiscardOldest | Self::Custom(_) => None,
        }
    }

    /// How a call ends that finds no room, and does not run elsewhere.
    pub(crate) fn refusal(&self) -> Refusal {
        if matches!(self, Self::Discard | Self::DiscardOldest) { Refusal::Discarded } else { Refusal::Full }
    }
}

impl fmt::Debug for RejectionPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BlockFor(timeout) => return write!(f, "BlockFor({timeout:?})"),
            Self::Block => "Block",
            Self::Abort => "Abort",
            Self::CallerRuns => "CallerRuns",
            Self::Discard => "Discard",
            Self::DiscardOldest => "DiscardOldest",
            Self::Custom(_) => "Custom",
        })
    }
}

/// Two custom policies are equal if one is a clone of the other.
impl PartialEq for RejectionPolicy {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::BlockFor(ours), Self::BlockFor(theirs)) => ours == theirs,
            (Self::Custom(ours), Self::Custom(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// The executor that had no room for a [`RejectedCall`].
pub(crate) trait FullExecutor: Send + Sync {
    fn identity(&self) -> (ExecutorId, &str);
    fn run_on_caller(self: Arc<Self>, claim: Claim);
    fn refuse(self: Arc<Self>, claim: Claim, refusal: Refusal);
}

/// A call for which there was no room. Dropping it discards the call.
pub struct RejectedCall {
    executor: Arc<dyn FullExecutor>,
    claim: Option<Claim>,
}

const PRESENT: &str = "the claim is present until the call is consumed";

impl RejectedCall {
    pub(crate) fn new(executor: Arc<dyn FullExecutor>, claim: Claim) -> Self {
        Self { executor, claim: Some(claim) }
    }

    pub(crate) fn into_parts(mut self) -> (ExecutorId, Claim) {
        (self.executor.identity().0, self.claim.take().expect(PRESENT))
    }

    /// The path of the function that was called.
    pub fn function(&self) -> &'static str {
        self.claim.as_ref().expect(PRESENT).origin().function()
    }

    /// Where that function stands, or where `execute` or `submit` was called.
    pub fn location(&self) -> &'static Location<'static> {
        self.claim.as_ref().expect(PRESENT).origin().location
    }

    /// The name of the executor that is full.
    pub fn executor(&self) -> &str {
        self.executor.identity().1
    }

    /// Runs the body here, as [`RejectionPolicy::CallerRuns`] does.
    pub fn run(mut self) {
        self.executor.clone().run_on_caller(self.claim.take().expect(PRESENT));
    }

    /// Refuses the call, as [`RejectionPolicy::Abort`] does.
    pub fn reject(mut self) {
        self.executor.clone().refuse(self.claim.take().expect(PRESENT), Refusal::Full);
    }

    /// Drops the call, as [`RejectionPolicy::Discard`] does.
    pub fn discard(self) {}
}

impl Drop for RejectedCall {
    fn drop(&mut self) {
        if let Some(claim) = self.claim.take() {
            let refusal = if std::thread::panicking() { Refusal::PolicyPanicked } else { Refusal::Discarded };
            self.executor.clone().refuse(claim, refusal);
        }
    }
}

impl fmt::Debug for RejectedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RejectedCall").field("function", &self.function()).field("executor", &self.executor()).finish()
    }
}
