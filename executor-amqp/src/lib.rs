//! RabbitMQ executors for offhand.
