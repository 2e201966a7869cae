//! What holds on every broker.

/// Makes one test for each broker from each of these functions.
macro_rules! on_both_brokers {
    ($($test:ident),* $(,)?) => {
        mod rabbitmq {
            $(#[test]
            #[ignore = "needs RabbitMQ"]
            fn $test() {
                super::$test(super::Rig::on_rabbitmq());
            })*
        }
        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(super::Rig::on_postgres());
            })*
        }
    };
}

mod drains;
mod everyday;
pub mod full_queue;
mod handlers;
mod limits;
mod nested;
mod options;
mod outages;
mod releases;
mod starting;
mod worker_faults;
