//! Source that is written for another assembler, which gets one error in place of one for each line.

use crate::{Diagnostic, Place, Severity, Source};

const SP3: &str = "sp3, the assembly language of AMD's drivers";
const CLRX: &str = "the assembly language of CLRX";

/// The dialect that a line is typical of.
fn dialect_of(line: &[u8]) -> Option<&'static str> {
    let line = str::from_utf8(line).ok()?.split(['#', ';', '/']).next()?.trim();
    let mut words = line.split_whitespace();
    let (first, second, third) = (words.next()?, words.next(), words.next());
    let is_name = |word: &str| word.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_');
    match (first, second) {
        ("shader", Some(name)) if is_name(name) && third.is_none() => Some(SP3),
        ("var", Some(name)) if is_name(name) && line.contains('=') => Some(SP3),
        ("function", Some(name)) if is_name(name) && line.contains('(') => Some(SP3),
        _ if line.starts_with("asic(") => Some(SP3),
        (".amd" | ".amdcl2" | ".gallium" | ".rocm" | ".rawcode" | ".config" | ".64bit", None) => Some(CLRX),
        (".gpu" | ".driver_version" | ".llvm_version", Some(_)) if third.is_none() => Some(CLRX),
        (".arch", Some(name)) if name.to_ascii_lowercase().starts_with("gcn") => Some(CLRX),
        _ => None,
    }
}

/// The error that stands for all of `diagnostics`, if those come from another dialect.
pub(crate) fn explain(source: &Source, diagnostics: &[Diagnostic], has_target: bool) -> Option<Diagnostic> {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let mut places = errors.filter_map(|error| error.place.as_ref()).peekable();
    places.peek()?;
    let refused = places.find_map(|place| Some((dialect_of(place.text.as_bytes())?, place.clone())));
    // With no processor named, the first instruction ends the run, and may come before any such line.
    let unread = || {
        let mut lines = source.text().split(|&byte| byte == b'\n').zip(1..);
        let (dialect, line, number) = lines.find_map(|(line, number)| Some((dialect_of(line)?, line, number)))?;
        Some((dialect, Place::in_line(source.name.clone(), number, line, 0, 1)))
    };
    let (dialect, place) = refused.or_else(|| (!has_target).then(unread)?)?;
    let mut error =
        Diagnostic::new(Severity::Error, format!("this is {dialect}, and gfxasm reads LLVM's"), Some(place));
    error.hint = Some(
        "assemble it with its own tool; `gfxasm disasm --raw` lists that code in LLVM's syntax, and `gfxasm disasm --hex -` reads a listing that has its words".to_owned(),
    );
    Some(error)
}
