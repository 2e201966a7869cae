//! The one statement of a worker's loop: it renews, settles and claims.

use offhand_remote::hooks::broker::{History, Lane};
use serde_json::Value;
use sqlx::postgres::PgRow;
use sqlx::{Decode, FromRow, Postgres, Row as _};

use super::cursor::Place;
use super::delivery::Row;
use super::leases::Lease;
use super::settlements::Batch;
use crate::link::{Failure, Link};
use crate::queue::Queue;
use crate::time::{ServerTime, interval};

/// How many calls to claim.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Wants {
    pub any: usize,
    /// So many more may come from the nested lane.
    pub nested: usize,
    pub solo: usize,
}

pub(super) struct Step<'a> {
    pub settle: &'a Batch,
    pub renew: &'a [Lease],
    pub wants: Wants,
    /// Without one, the step looks at the whole queue.
    pub after: Option<Place>,
}

pub(super) struct Stepped {
    /// The fences of the leases that were still held.
    pub renewed: Vec<i64>,
    /// The answered calls that have gone to another worker.
    pub superseded: Vec<i64>,
    /// They are in the order of the queue.
    pub claimed: Vec<Row>,
}

impl Step<'_> {
    pub async fn run(&self, queue: &Queue, link: &mut Link) -> Result<Stepped, Failure> {
        let (Self { settle, renew, wants, after }, settings) = (self, queue.settings());
        let seqs = |leases: &[Lease]| leases.iter().map(|lease| lease.seq).collect::<Vec<_>>();
        let fences = |leases: &[Lease]| leases.iter().map(|lease| lease.fence).collect::<Vec<_>>();
        let json = |values: &[Value]| serde_json::to_string(values).ok().filter(|_| !values.is_empty());
        let count = |calls: usize| i32::from(u16::try_from(calls).unwrap_or(u16::MAX));
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let token = (high ^ low).cast_signed();
        let step = sqlx::query(
            "CALL offhand.step($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, \
             NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)",
        )
        .bind(queue.name())
        .bind(seqs(&settle.done))
        .bind(fences(&settle.done))
        .bind(json(&settle.moves))
        .bind(&settle.answered)
        .bind(json(&settle.replies))
        .bind(interval(settings.result_timeout))
        .bind(settings.notify)
        .bind(seqs(renew))
        .bind(fences(renew))
        .bind(count(wants.any))
        .bind(count(wants.nested))
        .bind(count(wants.solo))
        .bind(token)
        .bind(interval(settings.lease))
        .bind(after.map(|(due, _)| due))
        .bind(after.map_or(0, |(_, seq)| seq));
        let mut stepped: Stepped = link.fetch_one(step).await?;
        stepped.claimed.iter_mut().for_each(|row| row.lease.fence ^= token);
        stepped.claimed.sort_unstable_by_key(|row| (row.due, row.lease.seq));
        Ok(stepped)
    }
}

/// An array of the answer, which is null if it would be empty.
fn column<'r, T>(row: &'r PgRow, name: &str) -> sqlx::Result<std::vec::IntoIter<T>>
where
    Vec<T>: Decode<'r, Postgres>,
{
    Ok(row.try_get_unchecked::<Option<Vec<T>>, _>(name)?.unwrap_or_default().into_iter())
}

/// Each fence is still the bare `seq` here, without the step's token.
impl FromRow<'_, PgRow> for Stepped {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let counts = |name| column::<i32>(row, name).map(|counts| counts.map(i32::unsigned_abs));
        let (mut attempts, mut retries) = (counts("attempts")?, counts("retries")?);
        let (mut deferrals, mut losses) = (counts("deferrals")?, counts("losses")?);
        let (mut dues, mut versions) = (column::<ServerTime>(row, "dues")?, column::<i64>(row, "versions")?);
        let (mut ids, mut reply_tos, mut lanes) =
            (column(row, "ids")?, column(row, "reply_tos")?, column::<String>(row, "lanes")?);
        let (mut keys, mut tasks, mut bodies) = (column(row, "keys")?, column(row, "tasks")?, column(row, "bodies")?);
        let to_row = |seq| {
            Some(Row {
                lease: Lease { seq, fence: seq },
                due: dues.next()?,
                id: ids.next()?,
                reply_to: reply_tos.next()?,
                task: tasks.next()?,
                version: versions.next()?.try_into().unwrap_or(u32::MAX),
                key: keys.next()?,
                history: History {
                    attempt: attempts.next()?,
                    retries: retries.next()?,
                    deferrals: deferrals.next()?,
                    lost_deliveries: losses.next()?,
                },
                lane: match &*lanes.next()? {
                    "nested" => Lane::Nested,
                    "solo" => Lane::Solo,
                    _ => Lane::Work,
                },
                body: bodies.next()?,
            })
        };
        Ok(Self {
            renewed: column(row, "renewed")?.collect(),
            superseded: column(row, "superseded")?.collect(),
            claimed: column(row, "seqs")?.map_while(to_row).collect(),
        })
    }
}
