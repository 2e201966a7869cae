//! A test's view of RabbitMQ.

mod client;
mod server;

pub use self::client::{Client, call_properties};
pub use self::server::RabbitMq;
use super::{Rig, until};

impl Rig {
    /// On the node that the tests share.
    pub fn on_rabbitmq() -> Self {
        Self::on(RabbitMq::shared().url())
    }

    pub fn client(&self) -> Client {
        Client::connect(&self.url)
    }

    /// The name of one of the work queue's companions.
    pub fn queue(&self, suffix: &str) -> String {
        format!("{}.{suffix}", self.queue)
    }

    /// Unlike the queue's own count, this leaves out cancelled consumers that still hold messages.
    pub fn await_active_consumers(&self, count: usize) {
        let active = format!("{}\ttrue", self.queue);
        until(&format!("{count} consumers are active"), || {
            let consumers = RabbitMq::shared().run("ctl 1 list_consumers queue_name active");
            consumers.lines().filter(|row| *row == active).count() == count
        });
    }
}
