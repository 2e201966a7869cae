//! Remote methods in the impls of traits, run without a broker.
#![cfg(any(feature = "amqp", feature = "postgres"))]
#![deny(unused_variables)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use offhand::{async_task, service, test_scope};

struct Shop;

/// The impl below does not import this trait.
mod prices {
    use std::sync::Arc;

    #[offhand::async_task]
    pub trait Prices<Item> {
        type Amount: Send + 'static;
        const FEE: u32;

        async fn total(self: &Arc<Self>, item: Item, paid: Self::Amount) -> Result<Self::Amount, String>;

        #[offhand::async_task(skip)]
        fn price(&self, item: Item) -> Self::Amount;
    }
}

#[service]
impl prices::Prices<char> for Shop {
    type Amount = u32;
    const FEE: u32 = 1;

    #[async_task(remote = "total-in-trait", retry)]
    #[rustfmt::skip] // This makes the options take their detour, which must keep the trait.
    async fn total(self: &Arc<Self>, item: char, paid: Self::Amount) -> Result<Self::Amount, String> {
        let price: Self::Amount = self.price(item);
        Ok(price + Self::FEE - paid)
    }

    fn price(&self, _: char) -> u32 {
        10
    }
}

#[service]
impl Shop {
    #[async_task(remote = "total", key = customer)]
    fn total(self: &Arc<Self>, customer: u64) -> u32 {
        0
    }
}

#[async_task]
trait Counter {
    fn count(self: Arc<Self>, step: u32) -> u32;
}

#[service]
impl Counter for AtomicU32 {
    #[async_task(remote = "count")]
    fn count(self: Arc<Self>, mut step: u32) -> u32 {
        step += self.fetch_add(step, SeqCst);
        step
    }
}

#[test]
fn a_method_may_name_the_items_of_its_trait() {
    let (_scope, shop) = (test_scope(), Arc::new(Shop));
    assert_eq!(prices::Prices::total(&shop, 'a', 3).join().unwrap(), 8);
    assert_eq!(shop.total(7).join().unwrap(), 0);
}

#[test]
fn the_type_may_be_another_crates() {
    let _scope = test_scope();
    assert_eq!(Arc::new(AtomicU32::new(1)).count(2).join().unwrap(), 3);
}
