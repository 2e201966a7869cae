//! Tasks that run on other machines, through RabbitMQ.
//!
//! A task opts in with `#[async_task("mail", remote = "send-mail")]`, and goes to the broker if its
//! executor's settings name one. A process takes calls from the broker once it has called
//! [`start_background`](crate::start_background) or [`serve`]. `docs/rabbitmq.md` is the guide.

pub use offhand_amqp::{BrokerError, Call, DeadLetter, DeadLetters, current_call};
pub use offhand_core::serve;
