//! What is measured, for whom, and against which target.

/// How many jobs run at once, and how many enqueues are under way in a flow.
pub const SLOTS: usize = 32;

/// A choice that has a name on the command line.
pub trait Named: Copy + 'static {
    const ALL: &[Self];

    fn name(self) -> &'static str;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contestant {
    Threads,
    Lightweight,
    Apalis,
    Graphile,
}

impl Named for Contestant {
    const ALL: &[Self] = &[Self::Threads, Self::Lightweight, Self::Apalis, Self::Graphile];

    fn name(self) -> &'static str {
        match self {
            Self::Threads => "threads",
            Self::Lightweight => "lightweight",
            Self::Apalis => "apalis",
            Self::Graphile => "graphile",
        }
    }
}

impl Contestant {
    pub fn is_peer(self) -> bool {
        matches!(self, Self::Apalis | Self::Graphile)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Threads => "offhand, threads",
            Self::Lightweight => "offhand, lightweight",
            Self::Apalis => "apalis-postgres",
            Self::Graphile => "graphile_worker",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Row {
    Drain,
    Flow,
    OwnCommit,
    Latency,
    ManyKeys,
    OneKey,
}

impl Named for Row {
    const ALL: &[Self] = &[Self::Drain, Self::Flow, Self::OwnCommit, Self::Latency, Self::ManyKeys, Self::OneKey];

    fn name(self) -> &'static str {
        match self {
            Self::Drain => "drain",
            Self::Flow => "flow",
            Self::OwnCommit => "own-commit",
            Self::Latency => "latency",
            Self::ManyKeys => "many-keys",
            Self::OneKey => "one-key",
        }
    }
}

impl Row {
    pub fn title(self) -> &'static str {
        match self {
            Self::Drain => "Drain",
            Self::Flow => "Flow",
            Self::OwnCommit => "Flow, one commit for each call",
            Self::Latency => "Latency",
            Self::ManyKeys => "Drain, 1,000 keys",
            Self::OneKey => "Drain, one key",
        }
    }

    pub fn unit(self) -> Unit {
        if self == Self::Latency { Unit::Milliseconds } else { Unit::JobsPerSecond }
    }

    /// How many times as good as the best peer offhand has to be. A row without a target has no peers.
    pub fn target(self) -> Option<f64> {
        match self {
            Self::Drain => Some(1.2),
            Self::Flow => Some(10.0),
            Self::OwnCommit => Some(1.5),
            Self::Latency => Some(1.0),
            Self::ManyKeys | Self::OneKey => None,
        }
    }

    pub fn keys(self) -> Option<usize> {
        match self {
            Self::ManyKeys => Some(1_000),
            Self::OneKey => Some(1),
            Self::Drain | Self::Flow | Self::OwnCommit | Self::Latency => None,
        }
    }

    /// The trial that gives this contestant's figure in this row.
    pub fn trial(self, contestant: Contestant) -> Option<Trial> {
        let row = match self {
            Self::ManyKeys | Self::OneKey if contestant.is_peer() => return None,
            // A peer's flow already has one commit for each job.
            Self::OwnCommit if contestant.is_peer() => Self::Flow,
            row => row,
        };
        Some(Trial { row, contestant })
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    JobsPerSecond,
    Milliseconds,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Full,
    Smoke,
}

impl Named for Size {
    const ALL: &[Self] = &[Self::Full, Self::Smoke];

    fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Smoke => "smoke",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Trial {
    pub row: Row,
    pub contestant: Contestant,
}

impl Trial {
    pub fn jobs(self, size: Size) -> usize {
        let (full, smoke) = match self.row {
            Row::Drain | Row::ManyKeys => (100_000, 2_000),
            // With group commit, 20,000 jobs end too soon for a steady figure.
            Row::Flow if !self.contestant.is_peer() => (50_000, 200),
            Row::Flow | Row::OwnCommit => (20_000, 200),
            Row::Latency => (100, 5),
            Row::OneKey => (5_000, 100),
        };
        if size == Size::Full { full } else { smoke }
    }
}
