//! A publisher for those who await each message.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::{Broker, Lane, Message, Needs, Parcel, Publisher, SendError, unanswered};

pub(crate) struct Courier {
    publisher: Publisher<Errand>,
    timeout: Duration,
}

struct Errand {
    message: Message,
    patience: Duration,
    done: oneshot::Sender<Result<(), SendError>>,
}

impl Courier {
    pub fn start(broker: &Arc<Broker>, needs: Needs, timeout: Duration) -> Self {
        Self { publisher: Publisher::start(broker.clone(), Lane { needs, timeout }), timeout }
    }

    /// Tries again after a refusal, until the timeout.
    pub async fn insist(&self, message: Message) -> Result<(), SendError> {
        self.send(message, self.timeout).await
    }

    pub async fn offer(&self, message: Message) -> Result<(), SendError> {
        self.send(message, Duration::ZERO).await
    }

    async fn send(&self, message: Message, patience: Duration) -> Result<(), SendError> {
        let (done, outcome) = oneshot::channel();
        self.publisher.send(Errand { message, patience, done });
        outcome.await.unwrap_or_else(|_| Err(SendError::Unconfirmed(unanswered())))
    }
}

impl Parcel for Errand {
    fn message(&mut self) -> Message {
        self.message.clone()
    }

    fn patience(&self) -> Duration {
        self.patience
    }

    fn settle(self, outcome: Result<(), SendError>) {
        let _ = self.done.send(outcome);
    }
}
