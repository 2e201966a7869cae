//! Makes the examples in `docs/postgres.md` doctests. The example program is `main.rs`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/postgres.md")]
mod manual {}
