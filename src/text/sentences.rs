//! Counts and lists as parts of a sentence.

use super::count;

/// A count with its noun: `1 call`, `2 calls`, `3 copies`, `4 launches`.
pub fn counted(number: u64, noun: &str) -> String {
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        _ if number == 1 => format!("1 {noun}"),
        Some(stem) => format!("{} {stem}ies", count(number)),
        None if noun.ends_with("ch") => format!("{} {noun}es", count(number)),
        None => format!("{} {noun}s", count(number)),
    }
}

/// How often something happens: `once`, `3 times`.
pub fn times(number: u64) -> String {
    if number == 1 { "once".to_owned() } else { counted(number, "time") }
}

/// A list in words: `a`, `a and b`, `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// The text with a capital first letter.
pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map(|first| first.to_uppercase().chain(chars).collect()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nouns_follow_their_count() {
        let printed = [counted(1, "copy"), counted(2, "copy"), counted(2, "replay"), counted(1200, "launch")];
        assert_eq!(printed, ["1 copy", "2 copies", "2 replays", "1,200 launches"]);
    }
}
