//! The attribute macros of `offhand`. Depend on that crate, which re-exports and illustrates them.
//!
//! Each macro parses its item, validates it and expands it. After an error it still emits an item
//! of the right shape, so that the user sees one message and the editor keeps working.

mod configurer;
mod enable;
mod executor;
mod function;
mod options;
mod paths;
mod scheduled;
mod task;
mod types;

use proc_macro::TokenStream;

/// Runs a function on an executor. A call returns a `TaskHandle` at once.
///
/// A function that returns `Result<T, E>` gives a `TaskHandle<T, E>`, and any other a `TaskHandle<T>`.
///
/// It goes on a function, a method, an impl block or a trait. On a block it covers every method
/// that has a receiver and is not private.
///
/// | Option | Meaning |
/// |---|---|
/// | `"name"` | The executor. Without it, the default one |
/// | `retry`, `retry(max_retries, delay, multiplier, max_delay, jitter, when)` | Runs the body again after an `Err`. By default 3 times, a second apart |
/// | `timeout = "10s"` | Limits each attempt |
/// | `key = expression` | Runs the calls whose keys have the same text one at a time, in order |
/// | `skip` | Opts a method out of its block's attribute |
/// | `remote = "name"` | Lets a broker carry the call, under this name. Needs the `postgres` or `amqp` feature |
/// | `alias = "old"`, `version = 2` | A remote task's earlier name, and its version |
/// | `crate = path` | Where `offhand` is, if the dependency is renamed or re-exported |
///
/// `&str`, `&[T]` and `&Path` are copied at the call. `&self` and any other `&T` must be a
/// `SharedHandle`, as `Arc` is, so methods usually take `self: &Arc<Self>`.
///
/// A `remote` task's arguments and value are serde types, and it cannot be generic. A `remote` method
/// takes `self: &Arc<Self>` or `self: Arc<Self>`, and needs [`#[service]`](macro@service) on its impl
/// block. `retry` and `timeout` work on both brokers. `key` and `jitter` need PostgreSQL.
#[proc_macro_attribute]
pub fn async_task(options: TokenStream, item: TokenStream) -> TokenStream {
    task::attribute(options.into(), item.into()).into()
}

/// What `#[async_task]` leaves as a function's last attribute, to expand after all others.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn deferred_task(options: TokenStream, item: TokenStream) -> TokenStream {
    task::deferred(options.into(), item.into()).into()
}

/// Calls a function at set times, once `offhand::start_background()` has been called.
///
/// Each run is an ordinary call. A failure is reported, the schedule goes on, and runs never overlap.
/// The function takes no arguments, and stays callable as it was written. A method needs
/// [`#[service]`](macro@service) on its impl block. For two schedules, write the attribute twice.
///
/// | Option | Meaning |
/// |---|---|
/// | `"name"` | The executor. Without it, the default one |
/// | `fixed_rate = "1m"` | Runs this often. After falling behind, it makes one run and skips the rest |
/// | `fixed_delay = "1m"` | Runs this long after the end of the last run |
/// | `initial_delay = "5s"` | The time before the first run of those two. Alone, it gives a single run |
/// | `cron = "0 0 3 * * MON-FRI"` | Runs at these times. Needs the `cron` feature |
/// | `zone = "Europe/Berlin"` | The zone of `cron`. Without it, the system's |
/// | `retry`, `timeout`, `key` | As on [`#[async_task]`](macro@async_task) |
/// | `remote = "name"` | With a PostgreSQL broker, makes each run once across all processes. It excludes `key` |
/// | `alias = "old"`, `version = 2` | A remote schedule's earlier name, and its version |
/// | `crate = path` | Where `offhand` is, if the dependency is renamed or re-exported |
///
/// Each value may be a placeholder, such as `"${cache.refresh:1m}"`. The value `-` turns the schedule off.
#[proc_macro_attribute]
pub fn scheduled(options: TokenStream, item: TokenStream) -> TokenStream {
    scheduled::attribute(options.into(), item.into()).into()
}

/// Marks an impl block that has [`#[scheduled]`](macro@scheduled) methods or `remote` [tasks](macro@async_task).
///
/// The methods take `self: &Arc<Self>` or `self: Arc<Self>`, and a scheduled one may also take `&self`.
/// Schedules and a broker's workers call them on the value that the program gives to `offhand::provide`.
/// The block cannot be generic.
#[proc_macro_attribute]
pub fn service(options: TokenStream, item: TokenStream) -> TokenStream {
    scheduled::service::attribute(options.into(), item.into()).into()
}

/// Defines a named executor: `#[executor("name")]` on a `fn() -> ExecutorBuilder`.
///
/// The function may take `&Settings`, and may return a `Result`. `crate = path` says where
/// `offhand` is, if the dependency is renamed or re-exported.
#[proc_macro_attribute]
pub fn executor(options: TokenStream, item: TokenStream) -> TokenStream {
    executor::attribute(options.into(), item.into()).into()
}

/// Registers the program's configurer. It goes on `impl AsyncConfigurer for T`, with `T: Default`.
///
/// `crate = path` says where `offhand` is, if the dependency is renamed or re-exported.
#[proc_macro_attribute]
pub fn async_configurer(options: TokenStream, item: TokenStream) -> TokenStream {
    configurer::attribute(options.into(), item.into()).into()
}

/// Checks the set-up before the body of `main`, and drains every executor after it.
///
/// It goes on a plain `main`, or above `#[tokio::main]`.
///
/// | Option | Meaning |
/// |---|---|
/// | `before = function` | Calls that function before offhand reads any setting |
/// | `config = "path"` | The settings file; any `&'static str`, such as a `concat!` |
/// | `signals = false` | Leaves SIGTERM and SIGINT alone, in place of draining on them |
/// | `crate = path` | Where `offhand` is, if the dependency is renamed or re-exported |
///
/// `before` is the place to load a `.env` file or to install a rustls provider. The function takes
/// no arguments, and returns `()` or a `Result`. An `Err` is printed, and the process exits with
/// status 1. Above `#[tokio::main]`, the function runs before the runtime starts.
#[proc_macro_attribute]
pub fn enable_async(options: TokenStream, item: TokenStream) -> TokenStream {
    enable::attribute(options.into(), item.into()).into()
}

/// Puts the error, if there is one, beside what was emitted in spite of it.
fn with_error(mut tokens: proc_macro2::TokenStream, outcome: syn::Result<()>) -> proc_macro2::TokenStream {
    tokens.extend(outcome.err().map(syn::Error::into_compile_error));
    tokens
}
