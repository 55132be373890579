//! Comments of the form `; gfxasm: allow NAME, NAME`, which waive findings.

use std::sync::Arc;

use memchr::memmem;

const MARK: &[u8] = b"gfxasm:";

/// The names that the comments of some lines allow, with a space between them.
pub(super) fn allowed_by<'t>(lines: impl Iterator<Item = &'t [u8]>) -> Option<Arc<str>> {
    let names: Vec<_> = lines.filter_map(list).collect();
    (!names.is_empty()).then(|| names.join(" ").into())
}

/// The list ends at the first name that no comma follows, so a reason may come after it.
fn list(line: &[u8]) -> Option<String> {
    let after = String::from_utf8_lossy(&line[memmem::find(line, MARK)? + MARK.len()..]);
    let mut rest = after.trim_start().strip_prefix("allow")?.strip_prefix(char::is_whitespace)?;
    let mut names = Vec::new();
    loop {
        rest = rest.trim_start();
        let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter));
        let (name, after) = rest.split_at(end.unwrap_or(rest.len()));
        names.push(name);
        match after.trim_start().strip_prefix(',') {
            Some(more) => rest = more,
            None => return Some(names.join(" ")),
        }
    }
}

/// Whether a line holds nothing but a comment.
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b';', ..] | [b'/', b'/', ..])
}
