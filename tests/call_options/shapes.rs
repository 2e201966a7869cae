//! The options on every shape of task, and with placeholders.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use offhand::{async_task, attempt, test_scope};

fn second_time<T>(value: T) -> Result<T, String> {
    if attempt() == 1 { Err("not yet".into()) } else { Ok(value) }
}

#[derive(Clone)]
struct Shop {
    id: u32,
}

#[async_task(retry(max_retries = 1), timeout = "1m", key = self.id)]
impl Shop {
    pub fn shared(self: &Arc<Self>, text: &str) -> Result<String, String> {
        second_time(format!("{} {text}", self.id))
    }

    pub async fn moved(self, path: &Path, extra: Option<&[u8]>) -> Result<usize, String> {
        second_time(self.id as usize + path.iter().count() + extra.unwrap().len())
    }

    /// A method's own attribute replaces the block's.
    #[async_task]
    pub fn once(self: &Arc<Self>) -> Result<u32, String> {
        second_time(self.id)
    }
}

#[async_task(retry, key = name)]
trait Greeter: Send + Sync + 'static {
    async fn greet(self: Arc<Self>, name: &str) -> Result<String, String>;

    fn wave(self: Arc<Self>, name: &str) -> Result<usize, String> {
        second_time(name.len())
    }
}

#[async_task(retry, key = name)]
impl Greeter for Shop {
    async fn greet(self: Arc<Self>, name: &str) -> Result<String, String> {
        second_time(format!("Hello, {name}"))
    }
}

#[async_task(retry, key = id)]
#[tracing::instrument(skip_all)]
async fn generic<T: Display + Clone>(id: T, mut label: impl Into<String>) -> Result<String, String> {
    let _ = &mut label;
    second_time(format!("{id} {}", label.into()))
}

#[async_task(key = left % 10 + right, retry(when = |error: &std::io::Error| error.kind() == std::io::ErrorKind::Other))]
fn patterns((left, _): (u32, u32), mut right: u32) -> std::io::Result<u32> {
    right += left;
    second_time(right).map_err(std::io::Error::other)
}

#[async_task(retry(max_retries = "${no.such.count:1}", delay = "${no.such.delay:${nor.this:PT1H}}"))]
fn with_fallbacks() -> Result<(), u32> {
    Err(attempt())
}

#[test]
fn methods_blocks_traits_generics_and_patterns_take_the_options() {
    let (_scope, shop) = (test_scope(), Arc::new(Shop { id: 7 }));
    assert_eq!(shop.shared("open").join().unwrap(), "7 open");
    assert_eq!(Shop { id: 1 }.moved(Path::new("a/b"), Some(&[0; 4])).join().unwrap(), 7);
    assert!(shop.once().join().is_err());
    let greeter: Arc<dyn Greeter> = shop;
    assert_eq!(greeter.clone().greet("Ann").join().unwrap(), "Hello, Ann");
    assert_eq!(greeter.wave("Ann").join().unwrap(), 3);
    assert_eq!(generic(7, "items").join().unwrap(), "7 items");
    assert_eq!(patterns((1, 0), 2).join().unwrap(), 3);
    assert_eq!(with_fallbacks().join().unwrap_err().returned(), Some(&2));
}
