//! One call: its memory, its state, its outcome, and the context that follows it.

mod ambient;
mod cell;
mod context;
mod origin;
mod overrun;
mod recycler;
mod side;
mod stopwatch;
mod trace;
mod vtable;

pub(crate) use ambient::{Ambient, ScopeId, ScopeLink};
pub(crate) use cell::{
    Claim, Receipt, Stage, Status, TaskId, TaskRef, TaskView, new_async, new_plain, running_task_is_cancelled,
};
pub(crate) use context::{Context, Decorator, decorator};
pub use context::{Task, carry};
pub use origin::BodyKind;
pub(crate) use origin::{ExecutorId, Origin};
pub(crate) use side::{Custody, PlaceId, Report};
pub(crate) use stopwatch::{Limit, Stopwatch};
pub use stopwatch::{TimedCall, Timer};
