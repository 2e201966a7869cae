//! The attribute macros of offhand.
