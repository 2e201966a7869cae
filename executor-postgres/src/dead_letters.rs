//! Reads an executor's dead letters, a page at a time, and queues them again.

use offhand_remote::hooks::broker::{in_context, new_dead_letter, wait_for};
use offhand_remote::{BrokerError, DeadLetter};
use sqlx::FromRow;
use sqlx::postgres::PgRow;

use crate::link::{Link, Query};
use crate::queue::{News, Queue};

/// A letter may have 1 MiB.
const PAGE: usize = 64;

pub(crate) fn list(queue: &Queue, limit: usize) -> Result<Vec<DeadLetter>, BrokerError> {
    let (mut reading, mut letters) = (Reading::begin(queue)?, Vec::new());
    while letters.len() < limit
        && let Some(page) = reading.next_page(limit - letters.len())?
    {
        letters.extend(page.into_iter().map(|(_, letter)| letter));
    }
    Ok(letters)
}

pub(crate) fn put_back(queue: &Queue, choose: &mut dyn FnMut(&DeadLetter) -> bool) -> Result<usize, BrokerError> {
    let (mut reading, mut moved) = (Reading::begin(queue)?, 0);
    let mut put_back_all = || {
        while let Some(page) = reading.next_page(PAGE)? {
            let chosen: Vec<i64> = page.iter().filter(|(_, letter)| choose(letter)).map(|(seq, _)| *seq).collect();
            let put_back = sqlx::query("SELECT offhand.put_back(seq) FROM unnest($1) seq").bind(chosen);
            moved += reading.fetch::<(bool,)>(put_back)?.into_iter().filter(|(was_there,)| *was_there).count();
            queue.announce(News::Calls);
        }
        Ok(())
    };
    put_back_all().map_err(|error| in_context(format_args!("after putting back {moved}"), error)).map(|()| moved)
}

/// It has a connection of its own.
struct Reading<'a> {
    queue: &'a Queue,
    link: Option<Link>,
    read: i64,
    /// The newest letter at the start. Reading stops there, so a call that fails again is not read twice.
    last: i64,
}

impl<'a> Reading<'a> {
    fn begin(queue: &'a Queue) -> Result<Self, BrokerError> {
        let mut reading = Self { queue, link: None, read: 0, last: 0 };
        let newest = sqlx::query("SELECT seq FROM offhand.dead_letter ORDER BY seq DESC LIMIT 1");
        reading.last = reading.fetch::<(i64,)>(newest)?.pop().unwrap_or_default().0;
        Ok(reading)
    }

    fn next_page(&mut self, limit: usize) -> Result<Option<Vec<(i64, DeadLetter)>>, BrokerError> {
        let page = sqlx::query(
            "SELECT seq, id::text, task, reason, body FROM offhand.dead_letter \
             WHERE queue = $1 AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT $4",
        );
        let page = page.bind(self.queue.name().to_owned()).bind(self.read).bind(self.last).bind(limit.min(PAGE) as i64);
        let to_letter = |(seq, id, task, reason, body): (i64, _, _, _, String)| {
            (seq, new_dead_letter(id, task, reason, body.into()))
        };
        let page: Vec<_> = self.fetch(page)?.into_iter().map(to_letter).collect();
        let Some((newest, _)) = page.last() else { return Ok(None) };
        self.read = *newest;
        Ok(Some(page))
    }

    fn fetch<T>(&mut self, query: Query<'static>) -> Result<Vec<T>, BrokerError>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + 'static,
    {
        let mut link = self.link.take().unwrap_or_else(|| self.queue.server().link());
        let (rows, link) = wait_for(async move { (link.fetch_all(query).await, link) });
        self.link = Some(link);
        Ok(rows?)
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        self.link.take().into_iter().for_each(|mut link| wait_for(async move { link.close().await }));
    }
}
