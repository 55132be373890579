//! Reads metadata from YAML, keeping where each node stands.

use std::collections::HashSet;
use std::sync::OnceLock;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};

use super::{MAX_DEPTH, Step, Value, float, integer, yaml_blocks};

/// Why text is no metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct YamlError {
    /// The line and column, counted from 0.
    pub place: (usize, usize),
    /// The cause.
    pub message: String,
}

/// A YAML document's value, with its keys in the order of the text.
#[derive(Clone, Debug)]
pub struct Document {
    /// The root.
    pub value: Value,
    places: OnceLock<Places>,
    /// Kept while the places are unknown. Only an error needs them, so the short way leaves them out.
    text: String,
}

/// Mirrors a value. A map has a child for each entry's value.
#[derive(Clone, Debug, Default)]
struct Places {
    place: (usize, usize),
    children: Vec<Places>,
}

/// A sequence or map that has not ended yet.
struct Open {
    is_map: bool,
    /// In a map, keys and values in turn.
    items: Vec<Value>,
    keys: HashSet<String>,
    places: Places,
}

impl Document {
    /// Reads the first document. Scalars get their types as in LLVM: `!str` makes `1` a string, and quotes do not.
    pub fn parse(text: &str) -> Result<Document, YamlError> {
        match yaml_blocks::read(text) {
            Some(value) => Ok(Document { value, places: OnceLock::new(), text: text.to_owned() }),
            None => Document::parse_exactly(text).or_else(|_| Document::parse_exactly(&indented(text))),
        }
    }

    fn with_places(value: Value, places: Places) -> Document {
        Document { value, places: places.into(), text: String::new() }
    }

    pub(super) fn parse_exactly(text: &str) -> Result<Document, YamlError> {
        let mut open: Vec<Open> = Vec::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| YamlError {
                place: (error.marker().line().saturating_sub(1), error.marker().col()),
                message: match error.info() {
                    "recursion limit exceeded" => format!("values nest more than {MAX_DEPTH} deep, or brackets 255"),
                    other => other.to_owned(),
                },
            })?;
            let mut places =
                Places { place: (span.start.line().saturating_sub(1), span.start.col()), children: Vec::new() };
            let fail = |message: String| Err(YamlError { place: places.place, message });
            let is_key = open.last().is_some_and(|parent| parent.is_map && parent.items.len() % 2 == 0);
            let value = match event {
                Event::Alias(_) => return fail("metadata cannot use YAML aliases".to_owned()),
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    if is_key {
                        return fail("a key must be a scalar".to_owned());
                    } else if open.len() == MAX_DEPTH {
                        return fail(format!("values nest more than {MAX_DEPTH} deep"));
                    }
                    let is_map = matches!(event, Event::MappingStart(..));
                    open.push(Open { is_map, items: Vec::new(), keys: HashSet::new(), places });
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some(done) = open.pop() else { continue };
                    places = done.places;
                    let mut items = done.items.into_iter();
                    match done.is_map {
                        true => Value::Map(std::iter::from_fn(|| items.next().zip(items.next())).collect()),
                        false => Value::Array(items.collect()),
                    }
                }
                Event::Scalar(text, style, _, tag) => {
                    if is_key && open.last_mut().is_some_and(|map| !map.keys.insert(text.to_string())) {
                        return fail(format!("duplicated mapping key '{}'", text.escape_debug()));
                    }
                    // The parser gives `~` for a value that is left out.
                    let absent = style == ScalarStyle::Plain && tag.is_none() && (text.is_empty() || span.is_empty());
                    match scalar(&text, tag.as_deref()) {
                        _ if absent && !is_key => Value::Array(Vec::new()),
                        Some(value) => value,
                        None => return fail(format!("'{}' is not of its tag's type", text.escape_debug())),
                    }
                }
                _ => continue,
            };
            let Some(parent) = open.last_mut() else { return Ok(Document::with_places(value, places)) };
            parent.items.push(value);
            parent.places.children.extend((!is_key).then_some(places));
        }
        Ok(Document::with_places(Value::Array(Vec::new()), Places::default()))
    }

    /// The line and column, counted from 0, of the node that a path leads to.
    pub fn place(&self, path: &[Step]) -> (usize, usize) {
        let find = || Document::parse_exactly(&self.text).ok()?.places.into_inner();
        let (mut value, mut places) = (&self.value, self.places.get_or_init(|| find().unwrap_or_default()));
        for step in path {
            let found = match (step, value) {
                (Step::Index(index), Value::Array(elements)) => elements.get(*index).map(|element| (*index, element)),
                (Step::Key(key), Value::Map(entries)) => {
                    let index = entries.iter().position(|(name, _)| name.as_bytes() == Some(key.as_bytes()));
                    index.map(|index| (index, &entries[index].1))
                }
                _ => None,
            };
            let Some((child, child_places)) = found.and_then(|(at, child)| Some((child, places.children.get(at)?)))
            else {
                break;
            };
            (value, places) = (child, child_places);
        }
        places.place
    }
}

fn scalar(text: &str, tag: Option<&Tag>) -> Option<Value> {
    match tag.map(|tag| (tag.handle.as_str(), tag.suffix.as_str())) {
        Some(("!", "int")) => integer(text),
        Some(("!", "nil")) => Some(Value::Nil),
        Some(("!", "bool")) => text.parse().ok().map(Value::Boolean),
        Some(("!", "float")) => float(text),
        Some(("!", "hex")) => {
            let digit = |byte: &u8| char::from(*byte).to_digit(16);
            let bytes =
                text.as_bytes().chunks(2).map(|pair| Some((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8));
            bytes.collect::<Option<_>>().map(Value::Binary)
        }
        Some(("!", _)) => Some(Value::String(text.into())),
        _ => Some(Value::from_scalar(text.as_bytes())),
    }
}

/// LLVM lets tabs indent, and lets lines between brackets start anywhere. This gives such text YAML's indentation.
fn indented(text: &str) -> String {
    let (mut out, mut depth, mut least) = (String::new(), 0usize, 0);
    for line in text.lines() {
        let content = line.trim_start_matches([' ', '\t']);
        let indent = line.len() - content.len();
        out.extend(std::iter::repeat_n(' ', if depth > 0 { indent.max(least) } else { indent }));
        out.extend([content, "\n"]);
        let (mut quote, mut before) = (None, ' ');
        for (at, letter) in line.char_indices() {
            match (quote, letter) {
                (Some(open), _) => quote = (letter != open || before == '\\').then_some(open),
                (_, '"' | '\'') if " \t[{,'".contains(before) => quote = Some(letter),
                (_, '#') if before.is_whitespace() => break,
                (_, '[' | '{') if depth > 0 => depth += 1,
                (_, '[' | '{') if before.is_whitespace() => (depth, least) = (1, (at + 1).min(MAX_DEPTH)),
                (_, ']' | '}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            before = letter;
        }
    }
    out
}
