//! One call: its memory, its state and its outcome.

mod cell;
mod origin;
mod recycler;
mod side;
mod vtable;

pub(crate) use cell::{
    Claim, Receipt, Stage, Status, TaskRef, TaskView, new_async, new_plain, running_task_is_cancelled,
};
pub use origin::BodyKind;
pub(crate) use side::{Custody, PlaceId, Report};
