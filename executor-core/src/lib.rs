//! Tasks, handles, executors and shutdown for offhand.
