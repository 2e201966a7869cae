//! The options of `#[scheduled]`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Ident, Result};

use crate::options::{self, Entry, set_once};
use crate::task::{CallOptions, Options as TaskOptions, RemoteOptions, Written};

const TIMES: [&str; 5] = ["cron", "zone", "fixed_rate", "fixed_delay", "initial_delay"];
const EXPECTED: &str = "an executor's name in double quotes, `cron`, `zone`, `fixed_rate`, `fixed_delay`, `initial_delay`, \
                        `retry`, `timeout`, `key`, `remote = \"name\"` or `crate = path`";

#[derive(Default)]
pub struct Options {
    /// Those that each run has, as a call.
    pub task: TaskOptions,
    /// They are in the order of `TIMES`.
    times: [Option<Written>; TIMES.len()],
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut this = Self::default();
        let TaskOptions { executor, call, remote, krate, .. } = &mut this.task;
        options::parse(tokens, krate, |entry| match entry {
            Entry::Name(name) => options::set_executor(executor, name),
            Entry::Key(key, input) if CallOptions::takes(&key) => call.read(&key, input),
            Entry::Key(key, input) if RemoteOptions::takes(&key) => remote.read(&key, input),
            Entry::Key(key, input) => match TIMES.iter().position(|known| key == known) {
                Some(index) => set_once(&mut this.times[index], Written::duration(input)?, &key),
                None => Err(options::unknown(&Entry::Key(key, input), EXPECTED)),
            },
        })?;
        this.check().map(|()| this)
    }

    fn check(&self) -> Result<()> {
        let [cron, zone, fixed_rate, fixed_delay, initial_delay] =
            self.times.each_ref().map(|time| time.as_ref().map(Written::span));
        let TaskOptions { call, remote, .. } = &self.task;
        let (span, message) = if let Some(second) = [cron, fixed_rate, fixed_delay].into_iter().flatten().nth(1) {
            (second, "a schedule has one of `cron`, `fixed_rate` and `fixed_delay`; for two, write the attribute twice")
        } else if let Some(zone) = zone.filter(|_| cron.is_none()) {
            (zone, "only `cron` has a `zone`; remove it")
        } else if let Some(initial_delay) = cron.and(initial_delay) {
            (initial_delay, "`cron` already says when the first run is; remove `initial_delay`")
        } else if let Some(cron) = cron.filter(|_| !cfg!(feature = "cron")) {
            (cron, "`cron` needs offhand's `cron` feature; turn it on with `cargo add offhand --features cron`")
        } else if self.times.iter().all(Option::is_none) {
            (
                Span::call_site(),
                "say when to run: `fixed_rate = \"1m\"`, `fixed_delay = \"1m\"` or `cron = \"0 0 3 * * *\"`",
            )
        } else if let Some(name) = remote.name.as_ref().filter(|_| cron.or(fixed_rate).or(fixed_delay).is_none()) {
            (
                name.span(),
                "a `remote` schedule has to repeat; add `cron`, `fixed_rate` or `fixed_delay`, or remove `remote`",
            )
        } else if let Some(key) = call.key.as_ref().filter(|_| remote.name.is_some()) {
            (key.span(), "the key of a `remote` schedule is its own name; remove `key`")
        } else {
            return remote.check().and_then(|()| remote.check_feature());
        };
        Err(Error::new(span, message))
    }

    /// The fields of a `ScheduleEntry` that say when to run.
    pub fn to_fields(&self) -> TokenStream {
        let names = TIMES.map(|name| Ident::new(name, Span::call_site()));
        let values = self.times.each_ref().map(|time| Written::to_text(time.as_ref()));
        quote!(#(#names: #values,)*)
    }
}
