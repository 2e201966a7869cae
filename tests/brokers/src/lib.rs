//! What the fault tests and the program that they drive, `node`, say to each other.
//!
//! Orders go in on the program's standard input. Events come out through the ledger: a file that
//! every process of a test appends to, and that outlives them and the broker.
#![allow(missing_docs)]

use std::ops::Range;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// Names a call, apart from the id that the library gives it.
pub type Key = u32;

/// The key of each run of the schedule whose `cron` is the variable `TICK`.
pub const TICK: Key = 1_000_000;
/// The key of each run of the schedule whose `fixed_delay` is the variable `SWEEP`. It waits at the gate.
pub const SWEEP: Key = 1_000_001;

/// What a task's body does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Plan {
    Return,
    /// Sleeps this long, so that a fault finds workers busy.
    Take(Duration),
    /// Records the text, and returns it.
    Echo(String),
    /// Waits until the test opens its gate.
    WaitAtGate,
    /// Awaits the gate, so that the body can be aborted there. Only an async function does so.
    AwaitGate,
    /// Returns `Err` before this attempt.
    FailBefore(u32),
    /// Returns an `Err` that [`Function::Retried`] does not retry.
    FailForGood,
    /// Returns this `Err`.
    FailWith(String),
    /// Waits at the gate, then returns `Err` if this is the first attempt.
    FailOnceAfterGate,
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
    /// Waits at the gate, then makes a call whose key is 1,000 higher, as [`Function::KeyedBy`] this text, and joins it.
    JoinInLineAfterGate(String),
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
    /// It is not `remote`.
    Local,
    Next,
    NextV2,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Delay {
    After(Duration),
    At(SystemTime),
}

/// Calls that are made in one closure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calls {
    pub function: Function,
    pub keys: Range<Key>,
    pub plan: Plan,
    pub delay: Option<Delay>,
}

impl Calls {
    /// They have no delay, and their bodies only return.
    pub fn to(function: Function, keys: Range<Key>) -> Self {
        Self { function, keys, plan: Plan::Return, delay: None }
    }

    pub fn following(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    pub fn delayed(self, delay: Delay) -> Self {
        Self { delay: Some(delay), ..self }
    }
}

/// Which of the program's own two connections to PostgreSQL is used.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Driver {
    /// Calls are stored with `in_transaction`.
    Sqlx,
    /// Calls are stored with `statement`.
    TokioPostgres,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Makes the calls, and records what becomes of each handle.
    Call(Function, Range<Key>, Plan),
    /// Makes the calls and drops their handles.
    Fire(Range<Key>, Plan),
    /// As `Call`, but the next order waits until the calls are made.
    Make(Calls),
    Execute(Driver, String),
    /// Stores the calls with one statement, in the connection's transaction if it has one.
    Store(Driver, Vec<Calls>),
    /// Stores each call in a transaction of its own, on a new connection. Every third one is rolled back.
    Transact(Driver, Calls),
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
        at: SystemTime,
    },
    Echoed(Key, String),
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
    /// `Execute` or `Store` has ended, with the text of its error if it had one.
    Executed(Result<(), String>),
    Committed(Key),
    RolledBack(Key),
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
