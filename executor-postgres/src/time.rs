//! Times and durations, as PostgreSQL takes and gives them.

use std::time::{Duration, SystemTime};

use offhand_core::hooks::broker::NotBefore;
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::{Oid, PgInterval};
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef};
use sqlx::{Decode, Encode, Postgres, Type};

/// PostgreSQL counts from the year 2000.
const EPOCH: Duration = Duration::from_secs(946_684_800);

/// A `timestamptz`, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ServerTime(i64);

fn micros(duration: Duration) -> i64 {
    duration.as_nanos().div_ceil(1000).try_into().unwrap_or(i64::MAX)
}

impl From<SystemTime> for ServerTime {
    fn from(time: SystemTime) -> Self {
        Self(micros(time.duration_since(SystemTime::UNIX_EPOCH + EPOCH).unwrap_or_default()))
    }
}

impl From<ServerTime> for SystemTime {
    fn from(time: ServerTime) -> Self {
        Self::UNIX_EPOCH + EPOCH + Duration::from_micros(time.0.try_into().unwrap_or(0))
    }
}

impl Type<Postgres> for ServerTime {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1184))
    }
}

impl PgHasArrayType for ServerTime {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1185))
    }
}

impl Encode<'_, Postgres> for ServerTime {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        Encode::<Postgres>::encode_by_ref(&self.0, buffer)
    }
}

impl Decode<'_, Postgres> for ServerTime {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        <i64 as Decode<Postgres>>::decode(value).map(Self)
    }
}

pub(crate) fn interval(duration: Duration) -> PgInterval {
    PgInterval { months: 0, days: 0, microseconds: micros(duration) }
}

/// The seconds of a delay, and the seconds from 1970 to a time. The server adds a delay to its own clock.
pub(crate) fn delay_and_time(not_before: Option<NotBefore>) -> (Option<f64>, Option<f64>) {
    match not_before {
        None => (None, None),
        Some(NotBefore::After(delay)) => (Some(delay.as_secs_f64()), None),
        Some(NotBefore::At(time)) => {
            (None, Some(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()))
        }
    }
}
