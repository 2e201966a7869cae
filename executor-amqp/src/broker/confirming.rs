//! A publisher whose methods wait until the broker has confirmed the message.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::{Broker, Message, Needs, Outgoing, Publisher, PublisherOptions, SendError, unanswered};

pub(crate) struct ConfirmingPublisher {
    publisher: Publisher<Request>,
    timeout: Duration,
}

struct Request {
    message: Message,
    max_wait: Duration,
    done: oneshot::Sender<Result<(), SendError>>,
}

impl ConfirmingPublisher {
    pub fn start(broker: &Arc<Broker>, needs: Needs, timeout: Duration) -> Self {
        Self { publisher: Publisher::start(broker.clone(), PublisherOptions { needs, timeout }), timeout }
    }

    /// Tries again after a refusal, until the timeout.
    pub async fn send_with_retry(&self, message: Message) -> Result<(), SendError> {
        self.send(message, self.timeout).await
    }

    pub async fn send_once(&self, message: Message) -> Result<(), SendError> {
        self.send(message, Duration::ZERO).await
    }

    async fn send(&self, message: Message, max_wait: Duration) -> Result<(), SendError> {
        let (done, outcome) = oneshot::channel();
        self.publisher.send(Request { message, max_wait, done });
        outcome.await.unwrap_or_else(|_| Err(SendError::Unconfirmed(unanswered())))
    }
}

impl Outgoing for Request {
    fn message(&mut self) -> Message {
        self.message.clone()
    }

    fn max_wait(&self) -> Duration {
        self.max_wait
    }

    fn settle(self, outcome: Result<(), SendError>) {
        let _ = self.done.send(outcome);
    }
}
