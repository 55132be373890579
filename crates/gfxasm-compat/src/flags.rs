//! LLVM's command lines: one dash or two, `=` or a space, grouped letters, and `@file`.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use gfxasm_support::{Escaped, file};

use crate::{Family, Tool};

const RESPONSE_FILE_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Takes {
    Nothing,
    Value,
    OptionalValue,
    Prefixed,
}

/// One flag. `names` are its spellings without dashes, between spaces; the first is the one to ask [`Arguments`] for.
#[derive(Debug)]
pub(crate) struct Flag {
    names: &'static str,
    takes: Takes,
    help: &'static str,
}

impl Flag {
    /// `-name`, or `-name=true` and `-name=false`. One-letter switches can be grouped, as in `-sW`.
    pub const fn switch(names: &'static str, help: &'static str) -> Flag {
        Flag { names, takes: Takes::Nothing, help }
    }

    /// `-name=value` or `-name value`. A one-letter name also takes `-Ivalue`.
    pub const fn value(names: &'static str, help: &'static str) -> Flag {
        Flag { names, takes: Takes::Value, help }
    }

    /// `-name`, whose value is empty, or `-name=value`.
    pub const fn optional(names: &'static str, help: &'static str) -> Flag {
        Flag { names, takes: Takes::OptionalValue, help }
    }

    /// `-namevalue`, as in `-Wa,x` and `-O2`. The value may be empty. The longest name that fits wins.
    pub const fn prefix(names: &'static str, help: &'static str) -> Flag {
        Flag { names, takes: Takes::Prefixed, help }
    }

    fn spellings(&self) -> impl Iterator<Item = &'static str> {
        self.names.split(' ')
    }

    fn key(&self) -> &'static str {
        self.spellings().next().unwrap_or_default()
    }
}

const COMMON: &[Flag] = &[
    Flag::value("jobs", "How many threads may work on large input"),
    Flag::switch("help", "Print this help"),
    Flag::switch("version", "Print the version"),
];

/// A parsed command line.
#[derive(Debug, Default)]
pub(crate) struct Arguments {
    /// Each flag's first name with its value, in order. An input has an empty name.
    pub ordered: Vec<(&'static str, OsString)>,
}

impl Arguments {
    pub fn has(&self, key: &str) -> bool {
        self.values(key).next().is_some()
    }

    /// Every value that the flag was given.
    pub fn values<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a OsStr> {
        self.ordered.iter().filter(move |(name, _)| *name == key).map(|(_, value)| value.as_os_str())
    }

    /// The last value that the flag was given.
    pub fn value(&self, key: &str) -> Option<&OsStr> {
        self.values(key).last()
    }

    /// The last value, as text.
    pub fn text(&self, key: &str) -> Option<String> {
        self.value(key).map(|value| value.to_string_lossy().into_owned())
    }

    /// Every value, split at commas.
    pub fn list(&self, key: &str) -> Vec<String> {
        let split = |value: &OsStr| value.to_string_lossy().split(',').map(str::to_owned).collect::<Vec<_>>();
        self.values(key).flat_map(split).collect()
    }

    /// The arguments that are not flags.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.values("").map(PathBuf::from).collect()
    }
}

/// Reads `words` against a tool's flags.
pub(crate) fn parse(tool: &Tool, words: Vec<OsString>) -> Result<Arguments, String> {
    let mut expanded = Vec::new();
    expand(words, 0, &mut expanded)?;
    let mut words = expanded.into_iter();
    let mut arguments = Arguments::default();
    while let Some(word) = words.next() {
        if word == "--" {
            arguments.ordered.extend(words.by_ref().map(|input| ("", input)));
        } else if word.len() < 2 || !word.as_encoded_bytes().starts_with(b"-") {
            arguments.ordered.push(("", word));
        } else {
            parse_flag(tool, &word, &mut words, &mut arguments)?;
        }
    }
    Ok(arguments)
}

fn parse_flag(
    &Tool { flags, family, .. }: &Tool,
    word: &OsStr,
    rest: &mut impl Iterator<Item = OsString>,
    arguments: &mut Arguments,
) -> Result<(), String> {
    let bytes = word.as_encoded_bytes();
    let shown = Escaped(bytes);
    let dashes = if bytes.starts_with(b"--") { 2 } else { 1 };
    let body = &bytes[dashes..];
    let named = |name: &[u8]| {
        let mut exact = flags.iter().chain(COMMON).filter(|flag| flag.takes != Takes::Prefixed);
        exact.find(|flag| flag.spellings().any(|spelling| spelling.as_bytes() == name))
    };
    let mut next_word = || rest.next().ok_or_else(|| format!("'{shown}' needs a value"));

    let equals = body.iter().position(|&byte| byte == b'=');
    if let Some(flag) = named(&body[..equals.unwrap_or(body.len())]) {
        let value = match (flag.takes, equals.map(|at| &body[at + 1..])) {
            (Takes::Nothing, Some(b"false" | b"0")) => {
                arguments.ordered.retain(|(name, _)| *name != flag.key());
                return Ok(());
            }
            (Takes::Nothing, Some(b"true" | b"1")) => OsString::new(),
            (Takes::Nothing, Some(_)) => return Err(format!("'{shown}' takes no value")),
            (_, Some(value)) => os_string(value),
            (Takes::Value, None) => next_word()?,
            (_, None) => OsString::new(),
        };
        arguments.ordered.push((flag.key(), value));
        return Ok(());
    }

    let prefixes = flags.iter().filter(|flag| flag.takes == Takes::Prefixed);
    let prefixes = prefixes.flat_map(|flag| flag.spellings().map(move |spelling| (flag, spelling)));
    if let Some((flag, name)) =
        prefixes.filter(|(_, name)| body.starts_with(name.as_bytes())).max_by_key(|(_, name)| name.len())
    {
        arguments.ordered.push((flag.key(), os_string(&body[name.len()..])));
        return Ok(());
    }

    let unknown = || format!("unknown argument '{shown}'");
    if dashes == 2 {
        return Err(unknown());
    }
    for (at, &letter) in body.iter().enumerate() {
        let flag = named(&[letter]).ok_or_else(unknown)?;
        // clang and lld group no letters, so `-coverage` is not `-c -o verage`.
        if flag.takes != Takes::Value && family != Family::Llvm {
            return Err(unknown());
        } else if flag.takes == Takes::Value {
            let joined = &body[at + 1..];
            arguments.ordered.push((flag.key(), if joined.is_empty() { next_word()? } else { os_string(joined) }));
            break;
        }
        arguments.ordered.push((flag.key(), OsString::new()));
    }
    Ok(())
}

#[cfg(unix)]
fn os_string(bytes: &[u8]) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec())
}

#[cfg(not(unix))]
fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Replaces each `@file` with the words in the file.
fn expand(words: Vec<OsString>, depth: usize, out: &mut Vec<OsString>) -> Result<(), String> {
    for word in words {
        let Some(name) = word.as_encoded_bytes().strip_prefix(b"@").filter(|name| !name.is_empty()) else {
            out.push(word);
            continue;
        };
        if depth == RESPONSE_FILE_DEPTH {
            return Err(format!("'{}': response files nest more than {RESPONSE_FILE_DEPTH} deep", Escaped(name)));
        }
        let text = file::read(Path::new(&os_string(name)))
            .map_err(|error| format!("'{}': {}", Escaped(name), file::describe(&error)))?;
        expand(split_words(&gfxasm_support::input::decode(&text)), depth + 1, out)?;
    }
    Ok(())
}

/// Splits at blanks, with quotes and backslashes as in GNU response files.
fn split_words(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote == Some(byte) => quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.iter().chain(&word).map(|word| os_string(word)).collect()
}

/// The list of flags for `--help`. Flags with no help text are accepted for compatibility and left out.
pub(crate) fn help(flags: &[Flag]) -> String {
    let mut text = String::new();
    for flag in flags.iter().chain(COMMON).filter(|flag| !flag.help.is_empty()) {
        let dashes = |name: &str| if name.len() == 1 || flag.takes == Takes::Prefixed { "-" } else { "--" };
        let names: Vec<_> = flag.spellings().map(|name| format!("{}{name}", dashes(name))).collect();
        let value = match flag.takes {
            Takes::Nothing => "",
            Takes::Value => " VALUE",
            Takes::OptionalValue => "[=VALUE]",
            Takes::Prefixed => "VALUE",
        };
        let _ = writeln!(text, "  {:<38} {}", names.join(", ") + value, flag.help);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLAGS: &[Flag] = &[
        Flag::switch("symbols s", ""),
        Flag::switch("wide W", ""),
        Flag::value("mcpu", ""),
        Flag::value("section j", ""),
        Flag::optional("build-id", ""),
        Flag::prefix("Wa,", ""),
    ];

    fn parsed(line: &str) -> Result<String, String> {
        let arguments =
            parse(&Tool { flags: FLAGS, ..crate::mc::TOOL }, line.split(' ').map(OsString::from).collect())?;
        Ok(arguments.ordered.iter().map(|(name, value)| format!("{name}:{} ", value.display())).collect())
    }

    #[test]
    fn every_spelling_of_a_flag_is_read() {
        assert_eq!(parsed("-mcpu=a --mcpu b - x").unwrap(), "mcpu:a mcpu:b :- :x ");
        assert_eq!(parsed("-sWj.text -j .data").unwrap(), "symbols: wide: section:.text section:.data ");
        assert_eq!(parsed("-Wa,-defsym,A=1 --build-id x").unwrap(), "Wa,:-defsym,A=1 build-id: :x ");
        assert_eq!(parsed("-s -symbols=false -- -s").unwrap(), ":-s ");
    }

    #[test]
    fn mistakes_are_named() {
        assert_eq!(parsed("--sW").unwrap_err(), "unknown argument '--sW'");
        assert_eq!(parsed("-mcpu").unwrap_err(), "'-mcpu' needs a value");
        assert_eq!(parsed("-wide=3").unwrap_err(), "'-wide=3' takes no value");
    }

    #[test]
    fn response_files_have_quotes() {
        assert_eq!(split_words(b"a\r\n'b c' d\\ e \"\"\n"), ["a", "b c", "d e", ""]);
    }
}
