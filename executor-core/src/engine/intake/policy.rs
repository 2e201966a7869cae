//! What the user can choose to happen when an executor is full.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::Engine;
use crate::engine::run::Refusal;
use crate::task::Claim;

/// What happens to a call when the queue is full and no worker is free or may be started.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum RejectionPolicy {
    /// The caller waits for room. A tokio thread does not: its call queues past the bound.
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
    Custom(Arc<dyn Fn(RejectedCall) + Send + Sync>),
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

/// A call for which there was no room. Dropping it discards the call.
pub struct RejectedCall {
    engine: Arc<Engine>,
    claim: Option<Claim>,
}

impl RejectedCall {
    pub(super) fn new(engine: &Arc<Engine>, claim: Claim) -> Self {
        Self { engine: engine.clone(), claim: Some(claim) }
    }

    fn claim(&self) -> &Claim {
        self.claim.as_ref().expect("present until the call is consumed")
    }

    fn take_claim(&mut self) -> Claim {
        self.claim.take().expect("present until the call is consumed")
    }

    /// The path of the function that was called.
    pub fn function(&self) -> &'static str {
        self.claim().origin().function()
    }

    /// Where that function stands, or where `execute` or `submit` was called.
    pub fn location(&self) -> &'static Location<'static> {
        self.claim().origin().location
    }

    /// The name of the executor that is full.
    pub fn executor(&self) -> &str {
        self.engine.name()
    }

    /// Runs the body here, as [`RejectionPolicy::CallerRuns`] does.
    pub fn run(mut self) {
        let claim = self.take_claim();
        self.engine.run_on_caller(claim);
    }

    /// Refuses the call, as [`RejectionPolicy::Abort`] does.
    pub fn reject(mut self) {
        let claim = self.take_claim();
        self.engine.refuse(claim, Refusal::Full);
    }

    /// Drops the call, as [`RejectionPolicy::Discard`] does.
    pub fn discard(self) {}

    pub(crate) fn forward_to(mut self, target: &Arc<Engine>) {
        let claim = self.take_claim();
        if Arc::ptr_eq(target, &self.engine) {
            // A second try, for which the call has its decorators already.
            return target.admit_claimed(claim);
        }
        if let Some(claim) = target.attach_to_claim(claim.take_context(), claim) {
            target.admit_claimed(claim);
        }
    }
}

impl Drop for RejectedCall {
    fn drop(&mut self) {
        if let Some(claim) = self.claim.take() {
            let refusal = if std::thread::panicking() { Refusal::PolicyPanicked } else { Refusal::Discarded };
            self.engine.refuse(claim, refusal);
        }
    }
}

impl fmt::Debug for RejectedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RejectedCall").field("function", &self.function()).field("executor", &self.executor()).finish()
    }
}
