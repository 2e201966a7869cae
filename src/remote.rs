//! Tasks that run on other machines, through RabbitMQ.
//!
//! A task opts in with `#[async_task("mail", remote = "send-mail")]`, and goes to the broker if its
//! executor's settings name one. `docs/rabbitmq.md` is the guide.

pub use offhand_amqp::{BrokerError, Call, DeadLetter, DeadLetters, current_call};
pub use offhand_core::serve;
