//! Chooses among the brokers whose features are on.

use std::sync::Arc;

use offhand_config::BrokerKind;
use offhand_remote::hooks::broker::{Broker, BrokerSpec};

pub(crate) const SUPPORTED: &[BrokerKind] = &[
    #[cfg(feature = "postgres")]
    BrokerKind::Postgres,
    #[cfg(feature = "amqp")]
    BrokerKind::RabbitMq,
];

/// It gives `None` for a broker whose feature is off, which the settings report.
pub(crate) fn new(spec: &BrokerSpec<'_>) -> Option<Result<Arc<dyn Broker>, String>> {
    match spec.url.kind() {
        #[cfg(feature = "postgres")]
        BrokerKind::Postgres => Some(offhand_postgres::hooks::new_broker(spec)),
        #[cfg(feature = "amqp")]
        BrokerKind::RabbitMq => Some(offhand_amqp::new_broker(spec)),
        #[cfg(not(all(feature = "postgres", feature = "amqp")))]
        _ => None,
    }
}
