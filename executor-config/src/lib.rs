//! Settings files and environment variables for offhand.
