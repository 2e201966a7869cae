//! What the fault tests and the program that they drive, `node`, say to each other.
//!
//! Orders go in on the program's standard input. Events come out through the ledger: a file that
//! every process of a test appends to, and that outlives them and the broker.
#![allow(missing_docs)]

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Names a call, apart from the id that the library gives it.
pub type Key = u32;

/// What a task's body does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Plan {
    Return,
    /// Waits until the test opens its gate.
    WaitAtGate,
    /// Awaits the gate, so that the body can be aborted there. Only an async function does so.
    AwaitGate,
    /// Returns `Err` before this attempt.
    FailBefore(u32),
    /// Returns an `Err` that [`Function::Retried`] does not retry.
    FailForGood,
    /// Panics until the test opens its gate.
    PanicUntilGate,
    AbortProcess,
    /// Has an argument this large.
    Carry(String),
    ReturnBytes(usize),
    /// Makes the call with this key, and drops its handle.
    FollowUp(Key),
    /// Waits at the gate, then makes the call with this key and joins it.
    JoinAfterGate(Key),
    /// Makes a call whose key is 1,000 higher and waits for it, so many levels deep.
    Descend {
        depth: u32,
        through: Through,
    },
    Drain,
    Exit,
}

/// How a body waits for a call. Only [`Function::Async`] spawns.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Through {
    Handle,
    Spawn,
    SpawnBlocking,
}

/// What `on_failure` does once it has recorded the failure.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Reaction {
    /// Waits at the gate, then makes the call with this key and joins it.
    JoinAfterGate(Key),
    Exit,
}

/// Which function is called. `Next` and `NextV2` belong to the program's next release.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Function {
    Plain,
    Async,
    Method,
    /// It has two retries of its own.
    Retried,
    TimedPlain,
    /// It has one retry.
    TimedAsync,
    BoxedError,
    /// Its `key` is the remainder of the call's number, when divided by this.
    Keyed(u32),
    KeyedBy(String),
    Next,
    NextV2,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Makes the calls, and records what becomes of each handle.
    Call(Function, Range<Key>, Plan),
    /// Makes the calls and drops their handles.
    Fire(Range<Key>, Plan),
    React(Reaction),
    /// Calls `start_background`, and records its result.
    StartBackground,
    /// Calls `serve`, so no later order is read.
    Serve,
    ListDead,
    PutBack(Key),
    Resize(usize),
    Pause,
    Resume,
    ShutDown,
    /// Calls `process::exit`.
    Exit,
    RecordStats,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Ready {
        process: u32,
    },
    Made(Key),
    Confirmed(Key),
    Started {
        key: Key,
        id: Option<String>,
        attempt: u32,
        process: u32,
        thread: String,
    },
    Finished(Key),
    /// A body that follows [`Plan::AwaitGate`] was dropped, at its end or by an abort.
    Dropped(Key),
    /// The handle gave the body's result, or the kind and text of its error.
    Resolved(Key, Result<Result<String, String>, (String, String)>),
    /// `on_failure` was called.
    Reported {
        process: u32,
        text: String,
    },
    /// `start_background` returned, with the text of its error if it had one.
    BackgroundStarted(Result<(), String>),
    Dead(Vec<Letter>),
    PutBack(usize),
    Stats(Counts),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub completed: u64,
    pub failed: u64,
    pub rejected: u64,
    pub discarded: u64,
    pub ran_on_caller: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub key: Option<Key>,
    pub reason: String,
    pub body: Vec<u8>,
}
