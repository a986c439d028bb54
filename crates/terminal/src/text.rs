//! Text for people.

use unicode_width::UnicodeWidthStr;

/// Text from files and from the cluster, kept to one line and unable to command the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => shown.push(' '),
            _ if is_unsafe(character) => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// Control characters, and those that reorder the text around them.
/// Text that neither a terminal nor a spreadsheet acts on.
pub fn inert(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

pub(crate) fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Quoted if a POSIX shell would otherwise read more into it.
pub fn shell_word(text: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "/._-+".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// The columns of a terminal that unpainted text takes.
pub fn width(text: &str) -> usize {
    text.width()
}

/// A span of seconds as in kubectl's AGE column: `90s`, `5m30s`, `3h`, `2d4h`.
pub fn age(seconds: i64) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    const YEAR: i64 = 365 * DAY;
    const UNITS: [(i64, char); 5] = [(1, 's'), (MINUTE, 'm'), (HOUR, 'h'), (DAY, 'd'), (YEAR, 'y')];
    /// From which span on each unit is used, and below which the next smaller one is shown too.
    const RANGES: [(i64, i64); 4] =
        [(2 * MINUTE, 10 * MINUTE), (3 * HOUR, 8 * HOUR), (2 * DAY, 8 * DAY), (2 * YEAR, 8 * YEAR)];

    let Some(index) = RANGES.iter().rposition(|(from, _)| seconds >= *from) else {
        // Clocks may differ a little.
        return if seconds < -1 { "<invalid>".to_owned() } else { format!("{}s", seconds.max(0)) };
    };
    let ((small, small_unit), (large, large_unit)) = (UNITS[index], UNITS[index + 1]);
    match seconds % large / small {
        rest if rest > 0 && seconds < RANGES[index].1 => format!("{}{large_unit}{rest}{small_unit}", seconds / large),
        _ => format!("{}{large_unit}", seconds / large),
    }
}
