//! Exported items in which no lint may find anything.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::{Arc, Mutex};

use background::{async_configurer, async_task, executor, AsyncConfigurer, BoxError, ExecutorBuilder, SharedHandle};

#[executor("mail", crate = background)]
fn mail() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1)
}

#[derive(Default)]
struct Configurer;

#[async_configurer(crate = background)]
impl AsyncConfigurer for Configurer {}

/// No arguments and no result.
#[async_task(crate = background)]
pub fn nothing() {}

/// The last expression borrows an argument, which edition 2021 drops in another order.
#[expect(clippy::missing_panics_doc)]
#[async_task("mail", crate = background)]
pub fn read(cell: Mutex<u8>, shared: &Arc<Mutex<u8>>) -> u8 {
    *cell.lock().unwrap() + *shared.lock().unwrap()
}

/// Borrowed arguments.
#[async_task(crate = background)]
pub fn borrowed(text: &str, bytes: Option<&[u8]>, path: &Path, _unused: &str) -> Result<usize, BoxError> {
    Ok(text.parse::<usize>()? + bytes.map_or(0, <[u8]>::len) + path.iter().count())
}

/// Generics, conversions and patterns.
#[async_task(crate = background)]
pub async fn generic<T>(items: &[T], name: impl Into<String>, path: impl AsRef<Path>, (a, _): (u8, u8)) -> impl Display
where
    T: Display,
{
    format!("{} {} {} {a}", items[0], name.into(), path.as_ref().display())
}

/// A body that never ends.
#[async_task(crate = background)]
pub async fn endless() -> ! {
    loop {
        std::thread::park();
    }
}

/// An alias that the compiler has to look up.
pub type Parsed = Result<u8, std::num::ParseIntError>;

/// A `Result` under another name.
#[async_task(crate = background)]
pub fn aliased(text: &str) -> Parsed {
    text.parse()
}

/// A value that the compiler has to look up.
#[async_task(crate = background)]
pub async fn named() -> Service {
    Service::default()
}

/// A `Result` with one argument.
#[async_task(crate = background)]
pub fn size(path: &Path) -> std::io::Result<u64> {
    Ok(path.metadata()?.len())
}

/// A handle.
#[derive(Clone, Default)]
pub struct Service(Arc<str>);

impl SharedHandle for Service {}

impl Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[async_task("mail", crate = background)]
impl Service {
    /// Takes the block's options.
    pub fn show(&self) -> String {
        format!("<{self}>")
    }

    /// Takes only the block's crate path.
    #[async_task]
    pub async fn length(self: &Arc<Self>) -> usize {
        self.0.len()
    }

    /// Returns itself.
    pub fn same(self) -> Self {
        self
    }
}

/// A trait.
#[async_task(crate = background)]
pub trait Listener {
    /// A declaration.
    async fn on_event(&self, event: &str);
}

#[async_task(crate = background)]
impl Listener for Service {
    async fn on_event(&self, event: &str) {
        println!("{self}{event}");
    }
}
