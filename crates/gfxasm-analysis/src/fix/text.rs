//! Puts lines into source, and leaves every other byte as it is.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each line that `fix` writes or changes has a comment that starts so.
const MARK: &str = "; gfxasm fix:";
const SUBJECTS_SHOWN: usize = 3;

pub(super) struct Insertion {
    /// Where the statement starts, if something else stands before it in its line.
    pub column: Option<usize>,
    pub instructions: Vec<String>,
    pub comment: String,
}

/// Other text for some bytes of a line.
pub(super) struct Change {
    pub columns: Range<usize>,
    pub text: String,
}

pub(super) struct Text<'a> {
    /// Each with its line break.
    lines: Vec<&'a [u8]>,
}

pub(super) fn comment(subjects: &[String]) -> String {
    let more = if subjects.len() > SUBJECTS_SHOWN { " and more" } else { "" };
    format!("for {}{more}", subjects[..subjects.len().min(SUBJECTS_SHOWN)].join(", "))
}

/// A line's contents, and its break.
fn parts(line: &[u8]) -> (&[u8], &[u8]) {
    line.split_at(line.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(line.len()))
}

fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

impl<'a> Text<'a> {
    pub fn new(mut text: &'a [u8]) -> Text<'a> {
        let mut lines = Vec::new();
        while !text.is_empty() {
            let (contents, rest) = parts(text);
            let length = contents.len() + if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) };
            lines.extend(text.split_off(..length));
        }
        Text { lines }
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// A line without its break.
    pub fn line(&self, line: usize) -> &'a [u8] {
        parts(self.lines[line]).0
    }

    /// Where the statement starts that has this before it once macros are expanded. `Some(None)` if that is nothing.
    pub fn column(&self, line: usize, before: &[u8]) -> Option<Option<usize>> {
        let line = self.line(line);
        if before.is_empty() || line.starts_with(before) {
            return Some(Some(before.len()).filter(|&length| length > 0));
        }
        // The names of the labels have parameters in them.
        let labels = before.strip_suffix(b":").or(before.trim_ascii_end().strip_suffix(b":"))?;
        let code = line.split(|&byte| byte == b';').next()?;
        let mut colons = (0..code.len()).filter(|&at| code[at] == b':');
        let end = colons.nth(labels.iter().filter(|&&byte| byte == b':').count())? + 1;
        let is_label = |text: &[u8]| !text.trim_ascii().contains(&b' ') && !text.contains(&b'[');
        code[..end].split(|&byte| byte == b':').all(is_label).then_some(Some(end + indentation(&line[end..]).len()))
    }

    /// The first of the comments just above a line, if one of them waives its findings.
    fn start_of_waivers(&self, line: usize) -> usize {
        let is_comment = |&it: &usize| matches!(self.line(it).trim_ascii_start(), [b';', ..] | [b'/', b'/', ..]);
        let start = (0..line).rev().take_while(is_comment).last().unwrap_or(line);
        let waives = |it: usize| self.line(it).windows(7).any(|word| word == b"gfxasm:");
        if (start..line).any(waives) { start } else { line }
    }

    /// The new text, and the numbers from 0 of the lines that it has more.
    pub fn with(
        &self,
        insertions: &BTreeMap<usize, Insertion>,
        changes: &BTreeMap<usize, Change>,
    ) -> (Vec<u8>, Vec<usize>) {
        let start = |(&line, it): (&usize, &Insertion)| {
            (if it.column.is_some() { line } else { self.start_of_waivers(line) }, line)
        };
        let starts: BTreeMap<_, _> = insertions.iter().map(start).collect();
        let (mut out, mut added, mut last_break) = (Vec::new(), Vec::new(), &b"\n"[..]);
        for (number, line) in self.lines.iter().enumerate() {
            let ((contents, own_break), mut from) = (parts(line), 0);
            last_break = if own_break.is_empty() { last_break } else { own_break };
            if let Some(&own) = starts.get(&number) {
                let Insertion { column, instructions, comment } = &insertions[&own];
                let indent = if column.is_some() { b"\t" } else { indentation(self.line(own)) };
                let label = column.map(|column| contents[..column].trim_ascii_end().to_vec());
                let lines =
                    instructions.iter().map(|it| [indent, format!("{it} {MARK} {comment}").as_bytes()].concat());
                for new in label.into_iter().chain(lines) {
                    out.extend([&new, last_break].concat());
                    added.push(number + added.len());
                }
                out.extend(column.map_or(&[][..], |_| indent));
                from = column.unwrap_or(0);
            }
            match changes.get(&number) {
                Some(Change { columns, text }) => {
                    let comment = format!(" {MARK} the distance from s_getpc has grown");
                    out.extend(
                        [&contents[from..columns.start], text.as_bytes(), &contents[columns.end..], comment.as_bytes()]
                            .concat(),
                    );
                }
                None => out.extend(&contents[from..]),
            }
            out.extend(own_break);
        }
        (out, added)
    }
}
