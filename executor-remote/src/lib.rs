//! Remote tasks for [offhand](https://docs.rs/offhand): all that its brokers share.
//!
//! Depend on `offhand` with its feature `postgres` or `amqp`, which re-exports all that programs need from here.

// Each module uses only those above it.
mod backoff;
mod error;
mod io;
mod warnings;

mod message;
mod outbox;

mod task;

mod caller;
mod dead_letter;
mod worker;

mod broker;

mod binding;
mod setup;

mod capture;

mod call;
mod dead_letters;

pub use dead_letter::DeadLetter;
pub use dead_letters::DeadLetters;
pub use error::BrokerError;
pub use worker::{Call, current_call};

/// What the sibling crates call, grouped by who calls it. None of it is public API.
#[doc(hidden)]
pub mod hooks {
    /// For the code that the attributes expand to.
    pub mod macros {
        pub use crate::call::{Arguments, Request, call, call_async};
        pub use crate::message::{ArgumentReader, ArgumentWriter, Codec, CodecProbe, ErrorAsText, Malformed};
        pub use crate::task::{Invocation, Origin, RemoteEntry, RemoteTask, Returned, Runner, Running};
    }

    /// For the facade's start-up.
    pub mod startup {
        pub use crate::setup::{
            bind, check_brokers, is_remote, prepare, start_workers, waiting_workers, worker_problems,
        };
        pub use crate::task::executors_with_tasks;
    }

    /// For the brokers.
    pub mod broker {
        pub use crate::backoff::Backoff;
        pub use crate::broker::{Broker, BrokerSpec};
        pub use crate::caller::{OutgoingCall, Replies};
        pub use crate::capture::{CapturedCall, capture};
        pub use crate::dead_letter::new_dead_letter;
        pub use crate::error::{Severity, in_context, unanswered};
        pub use crate::io::{runtime, wait_for};
        pub use crate::message::{Envelope, Fault, History, Lane, NewCall, Reply, Unreadable};
        pub use crate::outbox::{Entry, Outbox, OutboxSender, Outgoing, SendError, outbox};
        pub use crate::task::{Origin, PlannedTask};
        pub use crate::warnings::Warnings;
        pub use crate::worker::{Delivery, Next, Settlement, Worker};
    }
}
