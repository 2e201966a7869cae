//! A publisher whose methods wait until the broker has confirmed the message.

use std::sync::Arc;
use std::time::Duration;

use offhand_remote::hooks::broker::{OutboxSender, Outgoing, SendError, outbox, runtime, unanswered};
use tokio::sync::oneshot;

use super::{Message, Needs, Transport, publish};

pub(crate) struct ConfirmingPublisher {
    sender: OutboxSender<Request>,
    timeout: Duration,
}

struct Request {
    message: Message,
    max_wait: Duration,
    done: oneshot::Sender<Result<(), SendError>>,
}

impl ConfirmingPublisher {
    pub fn start(transport: &Arc<Transport>, needs: Needs, timeout: Duration) -> Self {
        let (sender, requests) = outbox(timeout);
        runtime().spawn(publish(transport.clone(), needs, requests, |request: &mut Request| request.message.clone()));
        Self { sender, timeout }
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
        self.sender.send(Request { message, max_wait, done });
        outcome.await.unwrap_or_else(|_| Err(SendError::Unconfirmed(unanswered())))
    }
}

impl Outgoing for Request {
    fn max_wait(&self) -> Duration {
        self.max_wait
    }

    fn settle(self, outcome: Result<(), SendError>) {
        let _ = self.done.send(outcome);
    }
}
