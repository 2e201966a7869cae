//! The state machine of the process's end. It only decides, and does nothing itself.

use std::time::{Duration, Instant};

use crate::task::Arrival;

/// `timeout` and process managers send one signal to the process, and another to its group.
const DUPLICATE_SIGNAL_WINDOW: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Phase {
    Running,
    /// A signal has completed `shutdown_signal()`. The program is finishing its requests.
    Notified,
    /// A drain waits for the calls from before it, and their follow-ups. It still accepts all calls.
    EarlyWork,
    /// A drain waits for the calls that came meanwhile. It accepts only the calls of tasks.
    LateWork,
    /// The last drain is over, and the process goes on. New executors work as usual.
    Drained,
}

impl Phase {
    pub(crate) fn is_draining(self) -> bool {
        matches!(self, Self::EarlyWork | Self::LateWork)
    }
}

/// What the first signal does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum SignalMode {
    Drain,
    /// The program has asked for `shutdown_signal()`, and returns from `main` by itself.
    Notify,
    /// The program is in `serve()`, which never returns, so `Notify` would not end it.
    Serve,
}

/// A thread that will never go on, and may hold a lock that a task needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StoppedThread {
    None,
    HeldMain,
    InExit,
}

/// What to do about a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reaction {
    Ignore,
    Notify,
    /// Drain, and then die of this signal. The drain has begun.
    Drain(i32),
    DieNow,
}

/// What becomes of a call that no task makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutsideCall {
    Accept(Arrival),
    Refuse,
    /// The call never returns. This keeps a loop such as `send(row); mark_sent(row);` in `main`
    /// from marking rows whose mail will never be sent.
    Hold,
}

#[derive(Clone, Copy, Debug)]
struct Signal {
    number: i32,
    received: Instant,
    ends_process: bool,
}

#[derive(Debug)]
pub(crate) struct ExitState {
    phase: Phase,
    /// The drains in progress. A signal's and the exit hook's never end, since the process does first.
    drains: usize,
    mode: SignalMode,
    first_signal: Option<Signal>,
    stopped_thread: StoppedThread,
}

impl ExitState {
    pub(super) const fn new() -> Self {
        Self {
            phase: Phase::Running,
            drains: 0,
            mode: SignalMode::Drain,
            first_signal: None,
            stopped_thread: StoppedThread::None,
        }
    }

    pub(super) fn phase(&self) -> Phase {
        self.phase
    }

    pub(crate) fn stopped_thread(&self) -> StoppedThread {
        self.stopped_thread
    }

    pub(crate) fn has_seen_signal(&self) -> bool {
        self.first_signal.is_some()
    }

    /// Whether a signal's drain has begun. Then only that signal may end the process.
    pub(crate) fn is_ending_by_signal(&self) -> bool {
        self.first_signal.is_some_and(|signal| signal.ends_process)
    }

    pub(super) fn outside_call(&self, is_plain_main_thread: impl FnOnce() -> bool) -> OutsideCall {
        match self.phase {
            Phase::Running | Phase::Notified | Phase::Drained => OutsideCall::Accept(Arrival::Early),
            _ if self.is_ending_by_signal() && is_plain_main_thread() => OutsideCall::Hold,
            Phase::EarlyWork => OutsideCall::Accept(Arrival::Late),
            Phase::LateWork => OutsideCall::Refuse,
        }
    }

    /// A drain that begins during another joins it, and does not let outside calls in again.
    pub(crate) fn begin_drain(&mut self) {
        self.drains += 1;
        if !self.phase.is_draining() {
            self.phase = Phase::EarlyWork;
        }
    }

    pub(crate) fn end_early_work(&mut self) {
        self.phase = Phase::LateWork;
    }

    pub(crate) fn end_drain(&mut self) {
        self.drains -= 1;
        if self.drains == 0 {
            self.phase = Phase::Drained;
        }
    }

    pub(crate) fn stop_thread(&mut self, thread: StoppedThread) {
        self.stopped_thread = self.stopped_thread.max(thread);
    }

    pub(crate) fn subscribe(&mut self) {
        self.mode = self.mode.max(SignalMode::Notify);
    }

    /// A signal that has only notified so far now begins its drain.
    pub(crate) fn serve(&mut self) -> Reaction {
        self.mode = SignalMode::Serve;
        self.begin_signal_drain()
    }

    pub(crate) fn signal(&mut self, number: i32, now: Instant) -> Reaction {
        if let Some(first) = self.first_signal {
            return if now - first.received < DUPLICATE_SIGNAL_WINDOW { Reaction::Ignore } else { Reaction::DieNow };
        }
        self.first_signal = Some(Signal { number, received: now, ends_process: false });
        if self.mode != SignalMode::Notify {
            return self.begin_signal_drain();
        }
        if self.phase == Phase::Running {
            self.phase = Phase::Notified;
        }
        Reaction::Notify
    }

    fn begin_signal_drain(&mut self) -> Reaction {
        let Some(signal) = self.first_signal.as_mut().filter(|signal| !signal.ends_process) else {
            return Reaction::Ignore;
        };
        signal.ends_process = true;
        let number = signal.number;
        self.begin_drain();
        Reaction::Drain(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERM: i32 = 15;
    const INT: i32 = 2;

    /// The fates of a call from some other thread, and of one from the main thread.
    fn calls(state: &ExitState) -> [OutsideCall; 2] {
        [false, true].map(|is_main| state.outside_call(|| is_main))
    }

    #[test]
    fn outside_calls_are_accepted_until_the_early_work_is_done() {
        let mut state = ExitState::new();
        assert_eq!(calls(&state), [OutsideCall::Accept(Arrival::Early); 2]);
        state.begin_drain();
        assert_eq!(calls(&state), [OutsideCall::Accept(Arrival::Late); 2]);
        state.end_early_work();
        assert_eq!(calls(&state), [OutsideCall::Refuse; 2]);
        state.end_drain();
        assert_eq!((state.phase(), calls(&state)), (Phase::Drained, [OutsideCall::Accept(Arrival::Early); 2]));
    }

    #[test]
    fn a_second_drain_neither_reopens_nor_ends_the_first() {
        let mut state = ExitState::new();
        state.begin_drain();
        state.end_early_work();
        state.begin_drain();
        state.end_drain();
        assert_eq!(state.phase(), Phase::LateWork);
    }

    #[test]
    fn a_signal_drains_and_holds_only_the_main_thread() {
        let mut state = ExitState::new();
        assert_eq!(state.signal(TERM, Instant::now()), Reaction::Drain(TERM));
        assert_eq!(calls(&state), [OutsideCall::Accept(Arrival::Late), OutsideCall::Hold]);
        state.end_early_work();
        assert_eq!(calls(&state), [OutsideCall::Refuse, OutsideCall::Hold]);
    }

    #[test]
    fn after_a_subscription_a_signal_only_notifies() {
        let mut state = ExitState::new();
        state.subscribe();
        assert_eq!(state.signal(TERM, Instant::now()), Reaction::Notify);
        assert_eq!((state.phase(), calls(&state)), (Phase::Notified, [OutsideCall::Accept(Arrival::Early); 2]));
        state.begin_drain();
        assert!(!state.is_ending_by_signal());
    }

    #[test]
    fn a_second_signal_counts_only_after_a_second() {
        for prepare in [|_: &mut ExitState| (), ExitState::subscribe] {
            let (mut state, first) = (ExitState::new(), Instant::now());
            prepare(&mut state);
            state.signal(TERM, first);
            assert_eq!(state.signal(INT, first + Duration::from_millis(999)), Reaction::Ignore);
            assert_eq!(state.signal(TERM, first + Duration::from_secs(1)), Reaction::DieNow);
        }
    }

    #[test]
    fn serving_outranks_a_subscription_in_either_order() {
        let mut state = ExitState::new();
        assert_eq!(state.serve(), Reaction::Ignore);
        state.subscribe();
        assert_eq!(state.signal(INT, Instant::now()), Reaction::Drain(INT));

        let mut state = ExitState::new();
        state.subscribe();
        state.signal(INT, Instant::now());
        assert_eq!([state.serve(), state.serve()], [Reaction::Drain(INT), Reaction::Ignore]);
    }
}
