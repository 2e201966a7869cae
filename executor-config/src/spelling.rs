//! Relaxed spelling: `core-size`, `coreSize` and `CORE_SIZE` are one word.

/// A word without case and punctuation.
pub(crate) fn relaxed(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The levels of a key. Brackets make a level of what they hold, dots included: `a[b.c].d`, `a[0]`.
pub(crate) fn levels(key: &str) -> Vec<&str> {
    let mut levels = Vec::new();
    let mut rest = key;
    while !rest.is_empty() {
        let (level, after) = match rest.strip_prefix('[') {
            Some(inside) => inside.split_once(']').unwrap_or((inside, "")),
            None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        levels.push(level.trim());
        rest = after.strip_prefix('.').unwrap_or(after);
    }
    levels
}

/// The form in which two spellings of one key are equal. Other punctuation counts, so that a line
/// that starts with `//` or `;` is not taken for the key behind it.
pub(crate) fn canonical(key: &str) -> String {
    levels(key).join(".").replace(['-', '_'], "").to_lowercase()
}

/// The candidate that is fewest edits from `word`, however many.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates.into_iter().min_by_key(|candidate| edits(word, candidate))
}

/// Whether `word` looks like a slip for `meant`.
pub(crate) fn is_near(word: &str, meant: &str) -> bool {
    edits(word, meant) <= meant.len().div_ceil(4).min(2)
}

fn edits(word: &str, other: &str) -> usize {
    // The distance costs the product of the lengths, and no real key is longer.
    let short = |text: &str| relaxed(text).chars().map(half_width).take(100).collect::<String>();
    strsim::osa_distance(&short(word), &short(other))
}

/// Chinese and Japanese keyboards easily type `ｐｒｏｄ` for `prod`.
fn half_width(letter: char) -> char {
    const OFFSET: u32 = 'ａ' as u32 - 'a' as u32;
    match letter {
        '！'..='～' => char::from_u32(letter as u32 - OFFSET).unwrap_or(letter),
        _ => letter,
    }
}
