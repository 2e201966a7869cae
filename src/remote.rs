//! Tasks whose calls survive a crash and can run on other machines, through PostgreSQL or RabbitMQ.
//!
//! A task opts in with `#[async_task("mail", remote = "send-mail")]`, and goes to the broker if its
//! executor's settings name one. A process takes calls from the broker once it has called
//! [`start_background`](crate::start_background) or [`serve`]. `docs/remote.md` is the guide.

pub use offhand_core::serve;
pub use offhand_remote::{BrokerError, Call, DeadLetter, DeadLetters, current_call};
