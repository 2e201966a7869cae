//! Tasks that run on other machines, through RabbitMQ.
//!
//! A task opts in with `#[async_task("mail", remote = "send-mail")]`, and goes to the broker if its
//! executor's settings name one. `docs/rabbitmq.md` is the guide.

pub use offhand_amqp::{BrokerError, Call, DeadLetter, DeadLetters, current_call};
use offhand_core::hooks::{self, Registry};

/// Keeps the process alive for its workers, until SIGTERM or SIGINT drains and ends it.
///
/// Workers take calls from start-up on, so a program that has something else to do needs no `serve`.
pub fn serve() -> ! {
    if let Some(Err(error)) = hooks::registry(|| "`offhand::remote::serve()`".to_owned()).map(Registry::check_variables)
    {
        crate::setup::exit_unstarted(error);
    }
    loop {
        std::thread::park();
    }
}
