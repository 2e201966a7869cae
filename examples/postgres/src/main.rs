//! Sends a confirmation if, and only if, its order commits.
//!
//! ```sh
//! export OFFHAND_EXECUTORS_MAIL_BROKER=$(scripts/postgres.sh start)
//! cargo run -p offhand-postgres-example
//! scripts/postgres.sh stop
//! ```

use std::sync::Arc;

use anyhow::{Context, ensure};
use offhand::remote::DeadLetters;
use offhand::{ExecutorBuilder, async_task, enable_async, executor};
use sqlx::PgPool;

#[executor("mail")]
fn mail() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().max_size(16)
}

struct Shop {
    pool: PgPool,
}

#[offhand::service]
impl Shop {
    async fn place_order(self: &Arc<Self>, customer: &str, is_paid: bool) -> sqlx::Result<()> {
        let mut tx = self.pool.begin().await?;
        let insert = sqlx::query_scalar("insert into example_orders (customer) values ($1) returning id");
        let order: i64 = insert.bind(customer).fetch_one(&mut *tx).await?;
        offhand::postgres::in_transaction(&mut tx, || self.confirm(order)).await?;
        if is_paid { tx.commit().await } else { tx.rollback().await }
    }

    #[async_task("mail", remote = "confirm-order", retry(max_retries = 2, delay = "100ms"), timeout = "10s")]
    async fn confirm(self: &Arc<Self>, order: i64) -> anyhow::Result<()> {
        let select = sqlx::query_scalar("select customer from example_orders where id = $1");
        let customer: String = select.bind(order).fetch_one(&self.pool).await?;
        ensure!(customer.contains('@'), "order {order} has no valid address");
        println!("confirmed order {order} to {customer}");
        Ok(())
    }

    async fn wait_until_no_call_is_left(&self) -> sqlx::Result<()> {
        let any_left = "select exists (select from offhand.call where queue = 'offhand.mail')";
        while sqlx::query_scalar(any_left).fetch_one(&self.pool).await? {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        Ok(())
    }
}

#[enable_async]
#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = std::env::var("OFFHAND_EXECUTORS_MAIL_BROKER")
        .context("set OFFHAND_EXECUTORS_MAIL_BROKER to a postgres:// URL, as `scripts/postgres.sh start` prints one")?;
    let shop = Arc::new(Shop { pool: PgPool::connect(&url).await? });
    sqlx::query("create table if not exists example_orders (id bigserial, customer text)").execute(&shop.pool).await?;
    offhand::provide(shop.clone());
    offhand::start_background()?;

    shop.place_order("ann@example.com", true).await?;
    // This order is rolled back, and its call with it.
    shop.place_order("bob@example.com", false).await?;
    // This call fails three times, and becomes a dead letter.
    shop.place_order("cleo at example.com", true).await?;
    shop.wait_until_no_call_is_left().await?;

    // An operator lists the failed calls, removes the cause, and runs them again.
    let letters = DeadLetters::of("mail")?;
    for letter in letters.list(10)? {
        println!("failed: {}", letter.reason());
    }
    sqlx::query("update example_orders set customer = replace(customer, ' at ', '@')").execute(&shop.pool).await?;
    println!("put back {}", letters.put_back(|letter| letter.task() == Some("confirm-order"))?);
    Ok(shop.wait_until_no_call_is_left().await?)
}
