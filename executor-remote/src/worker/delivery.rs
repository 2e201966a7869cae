//! A call that a broker has handed to this process, and what may become of it.

use std::sync::Arc;
use std::time::Duration;

use offhand_core::hooks::broker::ActivityGuard;

use crate::message::{Envelope, History, Lane, Reply, Unreadable};

/// Until it is settled, the broker gives the call to nobody else, unless it takes this worker for dead.
pub trait Delivery: Send + Sync + 'static {
    /// What the call asks for.
    ///
    /// # Errors
    /// If the message is no call that this release can read.
    fn envelope(&self) -> Result<Envelope<'_>, Unreadable>;

    /// What has happened to the call before.
    fn history(&self) -> History;

    /// Where the call came from.
    fn lane(&self) -> Lane;

    /// The arguments.
    fn body(&self) -> &[u8];

    /// Whether a caller has asked for the result.
    fn wants_reply(&self) -> bool;

    /// False once another worker may have the call. Its body must not begin then.
    fn is_held(&self) -> bool;

    /// Ends if the broker wants the call back, unless its body has begun.
    fn recalled(&self) -> impl Future<Output = ()> + Send;

    /// Answers the caller before the call is settled.
    fn reply(&self, reply: Reply) -> impl Future<Output = ()> + Send;

    /// Ends the delivery. A crash meanwhile may repeat the call, but must not lose it.
    fn settle(&self, settlement: Settlement) -> impl Future<Output = ()> + Send;
}

/// The worker's last word on a delivery.
pub struct Settlement {
    /// What becomes of the call.
    pub next: Next,
    /// The caller must not get this before `next` is safe.
    pub reply: Option<Reply>,
    /// A drain waits until the broker drops this.
    pub activity: Arc<ActivityGuard>,
}

/// What becomes of a call. A history here replaces the stored one, and has no lost deliveries.
pub enum Next {
    /// The broker forgets it.
    Done,
    /// It is delivered again after this pause.
    Later(History, Duration),
    /// It moves to [`Lane::Solo`].
    Solo(History),
    /// It becomes a dead letter, for this reason.
    Dead(History, String),
    /// Its body has not begun, and another worker should run it.
    Unstarted,
    /// A shutdown has cut its body short, and another worker should run it.
    Aborted,
}
