//! Linux's account of this process. A test that reads it runs alone in a child.

/// The number in a line of `/proc/self/status`, such as `"Threads:"`.
pub fn process_status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok()).unwrap()
}

pub fn peak_kibibytes() -> usize {
    process_status("VmHWM:")
}

/// Runs `work` briefly to warm up, and checks that `rounds` more of it do not raise the peak by 2 MiB.
#[track_caller]
pub fn assert_flat_memory(rounds: u32, mut work: impl FnMut(u32)) {
    work(1000);
    let before = peak_kibibytes();
    work(rounds);
    let growth = peak_kibibytes() - before;
    assert!(growth < 2048, "{rounds} rounds raised the peak by {growth} KiB");
}
