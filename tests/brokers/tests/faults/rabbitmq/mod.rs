//! What is particular to RabbitMQ.

mod bad_messages;
mod broker_faults;
mod nested;
mod queues;
mod security;
mod worker_faults;
