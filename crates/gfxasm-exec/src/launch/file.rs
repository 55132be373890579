//! Reads a launch file.

use std::path::{Path, PathBuf};

use gfxasm_support::file;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Argument, Buffer, Data, Entry, Expect, Fill, Launch, LaunchError, Placement, Tolerance};
use crate::number::type_named;
use crate::{Grid, Number};

const KEYS: [&str; 9] =
    ["kernel", "groups", "group_size", "lds", "stack", "code_address", "padding", "argument", "buffer"];
/// An argument has exactly one of these.
const KINDS: [&str; 6] = ["value", "hex", "file", "values", "count", "lds"];
const ARGUMENT_KEYS: [&str; 17] = [
    "type", "value", "hex", "file", "values", "count", "fill", "lds", "save", "expect", "absolute", "relative", "ulps",
    "name", "address", "offset", "symbol",
];

impl Launch {
    /// Reads a launch file. Its paths count from its own folder.
    pub fn read(path: &Path) -> Result<Launch, LaunchError> {
        let bytes = file::read(path)
            .map_err(|error| Entry { line: None, name: String::new() }.error(file::describe(&error)))?;
        Launch::parse(&gfxasm_support::input::decode_to_string(&bytes), path.parent().unwrap_or(Path::new("")))
    }

    /// Reads the text of a launch file, whose paths count from `folder`. It opens no file.
    pub fn parse(text: &str, folder: &Path) -> Result<Launch, LaunchError> {
        let document = Document { line_ends: text.match_indices('\n').map(|(at, _)| at).collect(), folder };
        let root = DeTable::parse(text).map_err(|error| {
            let line = error.span().map(|span| document.line(span.start));
            let has_backslash =
                line.and_then(|line| text.lines().nth(line - 1)).is_some_and(|line| line.contains('\\'));
            let hint = if has_backslash { "; write a path with / or in single quotes" } else { "" };
            Entry { line, name: String::new() }.error(format_args!("{}{hint}", error.message().trim()))
        })?;
        let root = Table {
            document: &document,
            entries: root.get_ref(),
            entry: Entry { line: None, name: String::new() },
            is_passed: true,
        };
        root.refuse_others(&KEYS)?;
        let sizes = |key| {
            root.read(key, sizes)?
                .ok_or_else(|| root.entry.error(format_args!("`{key}` is missing; write, for example, {key} = [64]")))
        };
        let mut grid = Grid::new(&sizes("groups")?, &sizes("group_size")?);
        (grid.lds, grid.stack) = (root.read("lds", whole)?.unwrap_or(0), root.read("stack", whole)?);
        let tables: Vec<_> = root.tables("argument")?.into_iter().chain(root.tables("buffer")?).collect();
        Ok(Launch {
            kernel: root.read("kernel", string)?.map(str::to_owned),
            grid,
            arguments: tables.iter().map(Table::argument).collect::<Result<_, _>>()?,
            code_address: root.read("code_address", address)?,
            padding: root.read("padding", whole)?.unwrap_or(0),
            lines: (
                root.entries.keys().map(|key| (key.get_ref().to_string(), document.line(key.span().start))).collect(),
                tables.iter().filter_map(|table| table.entry.line).collect(),
            ),
        })
    }
}

struct Document<'a> {
    line_ends: Vec<usize>,
    folder: &'a Path,
}

impl Document<'_> {
    fn line(&self, offset: usize) -> usize {
        1 + self.line_ends.partition_point(|&end| end < offset)
    }

    /// A file that was written on Windows has backslashes in its paths.
    fn path(&self, value: &DeValue) -> Result<PathBuf, String> {
        match string(value)? {
            "" => Err("the path is empty".into()),
            text if text.contains(char::is_control) => {
                Err("a backslash has become a control character; write the path with /".into())
            }
            text => Ok(Path::new(".")
                .join(self.folder)
                .join(text.replace('\\', "/"))
                .components()
                .skip_while(|part| part.as_os_str() == "." && text != "-")
                .collect()),
        }
    }
}

struct Table<'a, 'i> {
    document: &'a Document<'a>,
    entries: &'a DeTable<'i>,
    entry: Entry,
    /// Whether it is an `[[argument]]`, and not a `[[buffer]]`.
    is_passed: bool,
}

impl<'a, 'i> Table<'a, 'i> {
    fn error<T>(&self, place: &Spanned<T>, key: &str, cause: String) -> LaunchError {
        let name = if self.entry.name.is_empty() { key.into() } else { format!("{}: {key}", self.entry.name) };
        Entry { line: Some(self.document.line(place.span().start)), name }.error(cause)
    }

    fn read<T>(
        &self,
        key: &str,
        convert: impl FnOnce(&'a DeValue<'i>) -> Result<T, String>,
    ) -> Result<Option<T>, LaunchError> {
        self.entries
            .get(key)
            .map(|value| convert(value.get_ref()).map_err(|cause| self.error(value, key, cause)))
            .transpose()
    }

    fn tables(&self, key: &str) -> Result<Vec<Table<'a, 'i>>, LaunchError> {
        let table = |(number, item): (usize, &'a Spanned<DeValue<'i>>)| {
            let entry = Entry { line: Some(self.document.line(item.span().start)), name: format!("{key} {number}") };
            let entries = item.get_ref().as_table()?;
            Some(Table { document: self.document, entries, entry, is_passed: key == "argument" })
        };
        let tables = self.read(key, |value| {
            let tables = value.as_array().and_then(|items| (1..).zip(items.iter()).map(table).collect());
            tables.ok_or_else(|| format!("write [[{key}]], with two pairs of brackets, before each {key}"))
        });
        Ok(tables?.unwrap_or_default())
    }

    fn refuse_others(&self, known: &[&str]) -> Result<(), LaunchError> {
        let Some(key) = self.entries.keys().find(|key| !known.contains(&key.get_ref().as_ref())) else { return Ok(()) };
        let cause = match key.get_ref().as_ref() {
            name if KEYS.contains(&name) && !self.entry.name.is_empty() => {
                "this key belongs before the first [[argument]]".into()
            }
            _ => format!("there is no such key here; the keys are {}", known.join(", ")),
        };
        Err(self.error(key, &key.get_ref().escape_debug().to_string(), cause))
    }

    fn argument(&self) -> Result<Argument, LaunchError> {
        self.refuse_others(&ARGUMENT_KEYS)?;
        self.read("name", string)?;
        let known = if self.is_passed { &KINDS[..] } else { &KINDS[2..5] };
        let kinds: Vec<_> = known.iter().copied().filter(|&kind| self.entries.contains_key(kind)).collect();
        let [kind] = kinds[..] else {
            let found = if kinds.is_empty() { "none".into() } else { kinds.join(" and ") };
            return Err(self
                .entry
                .error(format_args!("it needs one of the keys {}, and has {found}", known.join(", "))));
        };
        let place = if self.is_passed { "offset" } else { "symbol" };
        let buffer_keys =
            ["name", "type", kind, "save", "expect", "absolute", "relative", "ulps", "address", place, "fill"];
        let plain_keys = ["name", kind];
        self.refuse_others(match kind {
            "value" => &buffer_keys[..3],
            "hex" | "lds" => &plain_keys[..],
            _ => &buffer_keys[..10 + usize::from(kind == "count")],
        })?;
        let ty = self.read("type", |value| type_named(string(value)?))?;
        let argument = self.read(kind, |value| {
            let data = match kind {
                "value" => return Ok(Argument::Number(ty, number(value)?)),
                "hex" => return Ok(Argument::Bytes(hexadecimal(string(value)?)?)),
                "lds" => return Ok(Argument::Lds(whole(value)?)),
                "file" => Data::File(self.document.path(value)?),
                "values" => Data::Values(numbers(value)?),
                _ => Data::Filled(whole(value)?, Fill::Each(Number::Integer(0))),
            };
            Ok(Argument::Buffer(Buffer::new(ty, data)))
        })?;
        match argument {
            Some(Argument::Buffer(buffer)) => self.buffer(buffer).map(Argument::Buffer),
            argument => argument.ok_or_else(|| self.entry.error("it has no value")),
        }
    }

    fn buffer(&self, mut buffer: Buffer) -> Result<Buffer, LaunchError> {
        if let (Data::Filled(_, fill), Some(given)) = (&mut buffer.data, self.read("fill", fill)?) {
            *fill = given;
        }
        let distance = |value: &DeValue| {
            Some(number(value)?.as_f64())
                .filter(|&it| it >= 0.0 && it.is_finite())
                .ok_or("expected a number that is not negative".to_owned())
        };
        let tolerance =
            match (self.read("absolute", distance)?, self.read("relative", distance)?, self.read("ulps", whole)?) {
                (None, None, None) => None,
                (absolute, relative, ulps) => Some(Tolerance {
                    absolute: absolute.unwrap_or(0.0),
                    relative: relative.unwrap_or(0.0),
                    ulps: ulps.unwrap_or(0),
                }),
            };
        let wanted = self.read("expect", |value| match value {
            DeValue::Array(_) => numbers(value).map(Data::Values),
            DeValue::String(_) => self.document.path(value).map(Data::File),
            _ => Err("expected a file's name or a list of numbers".into()),
        })?;
        if tolerance.is_some() && wanted.is_none() {
            return Err(self.entry.error("it has a tolerance, and no `expect`"));
        }
        let (save, expect) =
            (self.read("save", |value| self.document.path(value))?, wanted.map(|data| Expect { data, tolerance }));
        Ok(Buffer { save, expect, placement: self.placement()?, ..buffer })
    }

    fn placement(&self) -> Result<Placement, LaunchError> {
        let (address, offset) = (self.read("address", address)?, self.read("offset", whole)?);
        match (address, self.read("symbol", string)?) {
            (Some(address), _) if self.is_passed => Ok(Placement::Passed { address, offset: offset.unwrap_or(0) }),
            (None, _) if offset.is_some() => Err(self.entry.error("it has an `offset`, and no `address`")),
            (None, _) if self.is_passed => Ok(Placement::Anywhere),
            (Some(address), None) => Ok(Placement::At(address)),
            (None, Some(symbol)) => Ok(Placement::Variable(symbol.into())),
            _ => Err(self.entry.error("it needs either `address` or `symbol`")),
        }
    }
}

fn string<'a>(value: &'a DeValue) -> Result<&'a str, String> {
    value.as_str().ok_or_else(|| format!("expected text in quotes, and found {}", article(value)))
}

fn article(value: &DeValue) -> String {
    format!(
        "{} {}",
        if matches!(value, DeValue::Integer(_) | DeValue::Array(_)) { "an" } else { "a" },
        value.type_str()
    )
}

fn number(value: &DeValue) -> Result<Number, String> {
    match value {
        DeValue::Integer(integer) => i128::from_str_radix(integer.as_str(), integer.radix())
            .map(Number::Integer)
            .map_err(|_| "the number is too large".into()),
        DeValue::Float(float) => float.as_str().parse(),
        _ => Err(format!("expected a number, and found {}", article(value))),
    }
}

/// Rows of a matrix may be lists of their own.
fn numbers(value: &DeValue) -> Result<Vec<Number>, String> {
    let items = value.as_array().ok_or_else(|| format!("expected a list of numbers, and found {}", article(value)))?;
    let rows = items.iter().map(|item| {
        if item.get_ref().is_array() { numbers(item.get_ref()) } else { Ok(vec![number(item.get_ref())?]) }
    });
    Ok(rows.collect::<Result<Vec<_>, _>>()?.concat())
}

fn whole<T: TryFrom<i128>>(value: &DeValue) -> Result<T, String> {
    match number(value)? {
        Number::Integer(integer) => T::try_from(integer).map_err(|_| format!("{integer} is out of range")),
        Number::Float(float) => Err(format!("expected a whole number, and found {float:?}")),
    }
}

fn address(value: &DeValue) -> Result<u64, String> {
    Some(whole(value)?)
        .filter(|address| (8..1 << 56).contains(address))
        .ok_or("no memory can lie at this address".into())
}

fn sizes(value: &DeValue) -> Result<Vec<u32>, String> {
    match value.as_array() {
        Some(items) if (1..=3).contains(&items.len()) => items.iter().map(|item| whole(item.get_ref())).collect(),
        Some(items) => Err(format!("expected one to three numbers, and found {}", items.len())),
        None => Ok(vec![whole(value)?]),
    }
}

fn fill(value: &DeValue) -> Result<Fill, String> {
    match value.as_str() {
        Some("iota") => Ok(Fill::Iota),
        Some("random") => Ok(Fill::Random),
        _ => number(value).map(Fill::Each).map_err(|_| "expected a number, \"iota\" or \"random\"".into()),
    }
}

/// Two digits for each byte, in address order.
pub(super) fn hexadecimal(text: &str) -> Result<Vec<u8>, String> {
    let digits: Option<Vec<_>> = text.split_whitespace().flat_map(str::chars).map(|digit| digit.to_digit(16)).collect();
    match digits.as_deref().map(<[u32]>::as_chunks) {
        Some((pairs, [])) if text.split_whitespace().all(|run| run.len().is_multiple_of(2)) => {
            Ok(pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
        }
        _ => Err("expected two hexadecimal digits for each byte, in address order and with no 0x".into()),
    }
}
