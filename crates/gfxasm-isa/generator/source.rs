//! Reads a table file as numbered lines of words.

use std::fmt::Display;

/// One line of a table, without its comment. A line that ends in `\` continues on the next.
#[derive(Clone)]
pub struct Line {
    place: String,
    pub indented: bool,
    pub words: Vec<String>,
}

impl Line {
    /// Stops the build with a message that points at this line.
    pub fn fail(&self, message: impl Display) -> ! {
        eprintln!("{}: error: {message}", self.place);
        std::process::exit(1)
    }

    pub fn word(&self, index: usize) -> &str {
        self.words.get(index).unwrap_or_else(|| self.fail("the line ends too early"))
    }

    /// A decimal, `0x` or `0b` number.
    pub fn number(&self, text: &str) -> u32 {
        try_number(text).unwrap_or_else(|| self.fail(format!("`{text}` is not a number")))
    }
}

pub fn try_number(text: &str) -> Option<u32> {
    match text.split_at_checked(2) {
        Some(("0x", digits)) => u32::from_str_radix(digits, 16).ok(),
        Some(("0b", digits)) => u32::from_str_radix(digits, 2).ok(),
        _ => text.parse().ok(),
    }
}

pub fn read(name: &str) -> Vec<Line> {
    let path = format!("tables/{name}");
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let mut lines: Vec<Line> = Vec::new();
    let mut continued = false;
    for (index, raw) in text.lines().enumerate() {
        let content = raw.split('#').next().unwrap_or_default().trim_end();
        let words = content.trim_end_matches('\\').split_whitespace().map(String::from);
        match lines.last_mut() {
            Some(last) if continued => last.words.extend(words),
            _ if content.is_empty() => {}
            _ => {
                let place = format!("{path}:{}", index + 1);
                lines.push(Line { place, indented: raw.starts_with(' '), words: words.collect() });
            }
        }
        continued = content.ends_with('\\');
    }
    lines
}

/// `wave_size` as `WaveSize`.
pub fn camel_case(name: &str) -> String {
    name.split(['_', '-']).flat_map(|part| [part[..1].to_uppercase(), part[1..].to_owned()]).collect()
}
