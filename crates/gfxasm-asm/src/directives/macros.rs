//! Macros, repetitions and includes: everything that starts a new frame.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gfxasm_support::{Escaped, file};
use hashbrown::HashMap;

use super::substitute::{Excess, LINE_LIMIT, Positions, Substitution, read_argument};
use crate::Source;
use crate::assembler::Assembler;
use crate::diagnostic::{Fault, Outcome};
use crate::read::cursor::Cursor;
use crate::read::reader::{Kind, next_line};
use crate::read::source::{Location, Origin};

const MAX_MACRO_DEPTH: usize = 1000;
const MAX_INCLUDE_DEPTH: usize = 64;
/// So many bytes of an expansion count as one statement, so that long lines cannot slip past the limit.
const BYTES_PER_STATEMENT: u64 = 256;
/// So many parameters of a call count as one, too.
const PARAMETERS_PER_STATEMENT: u64 = 32;
/// From so many statements on, even a short source has a use for the table of repeated lines.
const REPEATS_FROM: u64 = 4000;
/// The expanded text that may be in memory at once. It grows with the limit on statements.
const HELD_BYTES_PER_STATEMENT: u64 = 10;
const LEAST_HELD_LIMIT: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Macros {
    by_name: HashMap<Vec<u8>, Rc<Macro>>,
    pub alternate: bool,
    pub disabled: bool,
    /// Whether one has had the name of an instruction.
    pub hide_instructions: bool,
    /// What `\@` gives.
    calls: u64,
    /// Statements produced so far.
    pub produced: u64,
}

impl Macros {
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.by_name.keys().map(Vec::as_slice)
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Rc<Macro>> {
        if self.by_name.is_empty() || self.disabled { None } else { self.by_name.get(name).cloned() }
    }
}

pub(crate) struct Macro {
    parameters: Vec<Parameter>,
    positions: Positions,
    last_takes_rest: bool,
    body: Body,
    /// The statements that a call is certain to produce, so that too many are refused before any is read.
    least: u64,
    location: Location,
    /// What `\+` gives.
    calls: Cell<u64>,
}

struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    is_required: bool,
}

struct Body {
    start: Location,
    end: usize,
    statements: u64,
}

impl Body {
    fn text(&self) -> &[u8] {
        &self.start.buffer.text()[self.start.offset..self.end]
    }

    fn may_end_early(&self) -> bool {
        memchr::memmem::find(self.text(), b".exitm").is_some()
    }

    /// Whether a parameter can change a line that starts a repetition, or make one.
    fn has_variable_repetitions(&self) -> bool {
        self.text().split(|&byte| byte == b'\n').filter(|line| line.contains(&b'\\')).any(|line| {
            let first = line.trim_ascii_start().split(u8::is_ascii_whitespace).next().unwrap_or_default();
            let repeats = |word: &[u8]| word.eq_ignore_ascii_case(b".rep") || word.eq_ignore_ascii_case(b".irp");
            first.contains(&b'\\') || line.windows(4).any(repeats)
        })
    }
}

impl Assembler<'_> {
    /// Takes the lines up to the one that ends this block, which may hold others of its kind.
    fn read_body(&mut self, at: usize, openers: &[&[u8]], closers: &[&[u8]]) -> Outcome<Body> {
        let buffer = self.frame.buffer.clone();
        let (text, mut scratch) = (buffer.text(), Vec::new());
        let (start, mut depth, mut statements) = (self.frame.at, 0usize, 0);
        while let Some(line) = next_line(text, self.frame.at, self.strict, &mut scratch) {
            self.frame.at = line.next;
            let mut cursor = Cursor::new(if line.kind == Kind::Cleaned { &scratch } else { &text[line.range.clone()] });
            let word = if cursor.peek() == Some(b'.') { cursor.word().unwrap_or_default() } else { b"" };
            let is_among = |words: &[&[u8]]| {
                words.iter().any(|each| *each == word || self.strict && each.eq_ignore_ascii_case(word))
            };
            if is_among(closers) && depth == 0 {
                return Ok(Body {
                    start: Location { buffer: buffer.clone(), offset: start },
                    end: line.range.start,
                    statements,
                });
            }
            depth = depth + usize::from(is_among(openers)) - usize::from(is_among(closers));
            statements += 1;
        }
        self.frame.at = text.len();
        Err(Fault::at(at, format!("no matching '{}' in definition", Escaped(closers[0]))))
    }

    fn read_repeated_body(&mut self, at: usize) -> Outcome<Body> {
        self.read_body(at, &[b".rept", b".rep", b".irp", b".irpc"], &[b".endr"])
    }

    /// After a faulty first line, the strict manner passes over the body, so that one fault gives one error.
    fn with_body<T>(&mut self, head: Outcome<T>, read: impl FnOnce(&mut Self) -> Outcome<Body>) -> Outcome<(T, Body)> {
        match head {
            Ok(head) => Ok((head, read(self)?)),
            Err(fault) if self.strict => read(self).and(Err(fault)),
            Err(fault) => Err(fault),
        }
    }

    pub(super) fn define_macro(&mut self, at: usize, cursor: &mut Cursor) -> Outcome {
        let (mut parameters, mut positions, mut last_takes_rest) = (Vec::new(), Positions::new(), false);
        let head = cursor.expect_name().and_then(|name| {
            cursor.eat(b',');
            while !cursor.is_done() {
                let (at, parameter) = (cursor.start(), cursor.expect_name()?);
                if last_takes_rest {
                    return Err(Fault::at(at, "a vararg parameter should be the last parameter"));
                } else if positions.insert(parameter.to_vec(), parameters.len()).is_some() {
                    let (name, parameter) = (Escaped(name), Escaped(parameter));
                    return Err(Fault::at(at, format!("macro '{name}' has multiple parameters named '{parameter}'")));
                }
                let qualifier = if cursor.eat(b':') { cursor.expect_name()? } else { b"" };
                if !matches!(qualifier, b"" | b"req" | b"vararg") {
                    return Err(Fault::at(at, format!("{} is not a valid parameter qualifier", Escaped(qualifier))));
                }
                last_takes_rest = qualifier == b"vararg";
                let default = if cursor.eat(b'=') { read_argument(cursor)? } else { None };
                let (name, default) = (parameter.to_vec(), default.unwrap_or_default());
                parameters.push(Parameter { name, default, is_required: qualifier == b"req" });
                cursor.eat(b',');
            }
            Ok(name)
        });
        let (name, body) = self.with_body(head, |this| this.read_body(at, &[b".macro"], &[b".endmacro", b".endm"]))?;
        if let Some(earlier) = self.macros.by_name.get(name) {
            let fault = Fault::at(at, format!("macro '{}' is already defined", Escaped(name)));
            return Err(fault.earlier(Some(earlier.location.clone())));
        }
        // Past a directive, a line may be skipped.
        let words = body.text().split(|&byte| byte == b'\n').filter_map(|line| Cursor::new(line).word());
        let called = words.take_while(|word| !word.starts_with(b".")).filter_map(|word| self.macros.by_name.get(word));
        let least = called.fold(body.statements, |sum, callee| sum.saturating_add(callee.least));
        let definition = Macro {
            parameters,
            positions,
            last_takes_rest,
            body,
            least,
            location: self.location(at),
            calls: Cell::new(0),
        };
        if gfxasm_isa::Codec::is_mnemonic(name) {
            self.macros.hide_instructions = true;
            self.repeats.forget();
        }
        self.macros.by_name.insert(name.to_vec(), Rc::new(definition));
        Ok(())
    }

    pub(super) fn purge_macro(&mut self, at: usize, cursor: &mut Cursor) -> Outcome {
        let name = cursor.expect_name()?;
        self.macros
            .by_name
            .remove(name)
            .ok_or_else(|| Fault::at(at, format!("macro '{}' is not defined", Escaped(name))))?;
        cursor.end()
    }

    pub(super) fn exit_macro(&mut self, name: &[u8], at: usize, cursor: &mut Cursor) -> Outcome {
        cursor.end()?;
        if !self.location(0).is_expanded() {
            return Err(Fault::at(at, format!("unexpected '{}' in file, no current macro definition", Escaped(name))));
        }
        self.conditions.unwind(self.frame.conditions);
        self.end_frame();
        Ok(())
    }

    /// One argument of a call, or `None` for an empty one.
    fn argument(&mut self, cursor: &mut Cursor, takes_rest: bool) -> Outcome<Option<Vec<u8>>> {
        if self.macros.alternate && cursor.eat(b'%') {
            return Ok(Some(self.absolute(cursor)?.to_string().into_bytes()));
        } else if self.macros.alternate && cursor.peek() == Some(b'<') {
            let (mut text, mut bytes) = (Vec::new(), cursor.rest()[1..].iter());
            while let Some(&byte) = bytes.next() {
                match byte {
                    b'>' => {
                        cursor.at = cursor.text.len() - bytes.len();
                        return Ok(Some(text));
                    }
                    b'!' => text.extend(bytes.next()),
                    _ => text.push(byte),
                }
            }
        }
        if takes_rest {
            Ok(Some(cursor.take_rest().to_vec()).filter(|rest| !rest.is_empty()))
        } else {
            read_argument(cursor)
        }
    }

    pub fn call_macro(&mut self, definition: &Macro, at: usize, cursor: &mut Cursor) -> Outcome {
        if definition.least > self.options.statement_limit {
            return self.produce(definition.least, at);
        }
        let count = definition.parameters.len();
        self.produce(count as u64 / PARAMETERS_PER_STATEMENT, at)?;
        let (mut given, mut by_name) = (vec![None; count], false);
        for position in 0.. {
            let (start, mut ahead) = (cursor.start(), *cursor);
            // LLVM counts an empty argument after a last comma.
            if cursor.is_done() && (self.strict || position < count || !cursor.text.ends_with(b",")) {
                break;
            } else if position == count {
                return Err(cursor
                    .fault("too many positional arguments")
                    .hint(format!("the macro has {count} parameters")));
            }
            let index = match ahead.word().filter(|_| ahead.eat(b'=') && !ahead.text[ahead.at..].starts_with(b"=")) {
                Some(name) => {
                    (*cursor, by_name) = (ahead, true);
                    *definition.positions.get(name).ok_or_else(|| {
                        Fault::over(
                            start..start + name.len(),
                            format!("parameter named '{}' does not exist for this macro", Escaped(name)),
                        )
                    })?
                }
                None if by_name => return Err(cursor.fault("cannot mix positional and keyword arguments")),
                None => position,
            };
            if let Some(value) = self.argument(cursor, definition.last_takes_rest && position + 1 == count)? {
                given[index] = Some(value);
            }
            cursor.eat(b',');
        }
        let mut values = Vec::with_capacity(count);
        for (value, Parameter { name, default, is_required }) in given.iter().zip(&definition.parameters) {
            if value.is_none() && *is_required {
                return Err(cursor.fault(format!("missing value for required parameter '{}'", Escaped(name))));
            }
            values.push(value.as_ref().unwrap_or(default).as_slice());
        }
        let mut substitution = self.substitution(&definition.positions, Some(self.macros.calls));
        self.expand(
            &definition.body,
            &mut substitution,
            &values,
            definition.calls.replace(definition.calls.get() + 1),
            at,
        )?;
        self.macros.calls += 1;
        self.enter_expansion(&definition.body, substitution, 0, at)
    }

    fn substitution<'a>(&self, positions: &'a Positions, serial: Option<u64>) -> Substitution<'a> {
        let (alternate, bare) = (self.macros.alternate, self.macros.alternate && !self.options.old_altmacro);
        let (room, produced_before) = (self.held_limit().saturating_sub(self.frame.held), self.macros.produced);
        Substitution {
            positions,
            serial,
            alternate,
            bare,
            text: Vec::new(),
            bare_names: Vec::new(),
            room,
            produced_before,
        }
    }

    fn held_limit(&self) -> usize {
        let bytes = self.options.statement_limit.saturating_mul(HELD_BYTES_PER_STATEMENT).max(LEAST_HELD_LIMIT);
        bytes.try_into().unwrap_or(usize::MAX)
    }

    /// Counts statements against the limit.
    fn produce(&mut self, statements: u64, at: usize) -> Outcome {
        self.macros.produced = self.macros.produced.saturating_add(statements);
        let limit = self.options.statement_limit;
        if self.macros.produced > REPEATS_FROM {
            self.repeats.start_for_expansions();
        }
        if self.macros.produced <= limit {
            return Ok(());
        }
        let fault = Fault::at(at, format!("macros and repetitions produce more than {limit} statements"));
        Err(self.fatal(fault.hint("--max-statements raises the limit".to_owned())))
    }

    /// Appends one pass over the body.
    fn expand(
        &mut self,
        body: &Body,
        substitution: &mut Substitution,
        values: &[&[u8]],
        pass: u64,
        at: usize,
    ) -> Outcome {
        let before = substitution.text.len();
        if let Err(excess) = substitution.append(body.text(), values, pass) {
            let fault = match excess {
                Excess::Line => {
                    Fault::at(at, format!("a line is longer than {} MiB after expansion", LINE_LIMIT >> 20))
                }
                Excess::Text => {
                    let megabytes = self.held_limit() / 1_000_000;
                    Fault::at(at, format!("the expansions that are open here have more than {megabytes} MB of text"))
                        .hint("--max-statements raises the limit".to_owned())
                }
            };
            return Err(self.fatal(fault));
        }
        self.produce(body.statements.max((substitution.text.len() - before) as u64 / BYTES_PER_STATEMENT).max(1), at)
    }

    fn enter_expansion(&mut self, body: &Body, substitution: Substitution, repeats: u64, at: usize) -> Outcome {
        if self.frame.macro_depth == MAX_MACRO_DEPTH {
            return Err(
                self.fatal(Fault::at(at, format!("macros cannot be nested more than {MAX_MACRO_DEPTH} levels deep")))
            );
        }
        let Substitution { text, bare_names, produced_before, .. } = substitution;
        let lines = memchr::memchr_iter(b'\n', body.text()).count();
        self.push_frame(
            Origin::Expansion { text, call: self.location(at), body: body.start.clone(), lines, bare_names },
            repeats,
            produced_before,
        );
        Ok(())
    }

    /// How often a body is certain to be read, counting the repetitions around it if `count` is the same in each of
    /// theirs. Where that passes the limit, the refusal need not wait.
    fn certain_passes(&mut self, count: u64, statements: u64, is_fixed: bool, at: usize) -> Outcome<u64> {
        let is_certain = is_fixed && self.conditions.depth() == self.frame.conditions;
        let passes = count.saturating_mul(if is_certain { self.frame.passes } else { 1 });
        if passes.saturating_mul(statements) > self.options.statement_limit {
            self.produce(u64::MAX, at)?;
        }
        Ok(passes)
    }

    pub(super) fn repeat(&mut self, at: usize, cursor: &mut Cursor) -> Outcome {
        let start = cursor.start();
        self.seen.symbol = false;
        let head = self.absolute(cursor).and_then(|count| {
            cursor.end()?;
            u64::try_from(count).map_err(|_| Fault::at(start, "Count is negative"))
        });
        let (count, body) = self.with_body(head, |this| this.read_repeated_body(at))?;
        let Some(repeats) = count.checked_sub(1) else { return Ok(()) };
        let positions = Positions::new();
        let mut substitution = self.substitution(&positions, None);
        let each = body.statements.max(body.text().len() as u64 / BYTES_PER_STATEMENT).max(1);
        let passes = self.certain_passes(count, each, !self.seen.symbol, at)?;
        self.produce(repeats.saturating_mul(each), at)?;
        if memchr::memmem::find(body.text(), b"\\+").is_none() {
            self.expand(&body, &mut substitution, &[], 0, at)?;
            self.enter_expansion(&body, substitution, repeats, at)?;
            self.frame.passes = if body.may_end_early() { 1 } else { passes };
            return Ok(());
        }
        // The passes differ, so each is written out, and counted then.
        self.macros.produced -= repeats * each;
        (0..count).try_for_each(|pass| self.expand(&body, &mut substitution, &[], pass, at))?;
        self.enter_expansion(&body, substitution, 0, at)
    }

    pub(super) fn repeat_over(&mut self, at: usize, cursor: &mut Cursor, letters: bool) -> Outcome {
        let head = cursor.expect_name().and_then(|name| {
            cursor.comma()?;
            let mut values = Vec::new();
            while !cursor.is_done() {
                values.push(self.argument(cursor, false)?);
                cursor.eat(b',');
            }
            while values.pop_if(|last| last.is_none()).is_some() {}
            let values: Vec<Vec<u8>> = values.into_iter().map(Option::unwrap_or_default).collect();
            match (letters, values.as_slice()) {
                (false, _) => Ok((name, values)),
                (true, [word]) => Ok((name, word.iter().map(|&letter| vec![letter]).collect())),
                (true, _) => Err(cursor.fault("unexpected token in '.irpc' directive")),
            }
        });
        let ((name, values), body) = self.with_body(head, |this| this.read_repeated_body(at))?;
        let passes = self.certain_passes(values.len() as u64, body.statements.max(1), true, at)?;
        let positions = Positions::from([(name.to_vec(), 0)]);
        let mut substitution = self.substitution(&positions, Some(self.macros.calls));
        for (pass, value) in (0..).zip(&values) {
            self.expand(&body, &mut substitution, &[value], pass, at)?;
        }
        self.enter_expansion(&body, substitution, 0, at)?;
        let passes_differ = body.may_end_early() || body.has_variable_repetitions() || self.macros.alternate;
        self.frame.passes = if passes_differ { 1 } else { passes };
        Ok(())
    }

    /// Reads a file's name, and the file: from the working directory, the `-I` folders, or beside the current file.
    pub(super) fn find_file(&mut self, cursor: &mut Cursor, kind: &str) -> Outcome<(PathBuf, file::Contents)> {
        let (at, name) = (cursor.start(), cursor.string()?);
        if !self.options.opens_files {
            return Err(self.fatal(Fault::at(at, "this source may not open other files")));
        }
        let path = PathBuf::from(&*String::from_utf8_lossy(&name));
        let here = self.location(0);
        let beside = match &here.outermost_call().buffer.origin {
            Origin::File { source, .. } if self.strict => source.path.as_deref().and_then(Path::parent),
            _ => None,
        };
        let folders =
            [Path::new("")].into_iter().chain(self.options.include_folders.iter().map(PathBuf::as_path)).chain(beside);
        let span = at..cursor.at;
        // A device or a pipe might never end.
        let Some(found) = folders.map(|folder| folder.join(&path)).find(|path| path.is_file()) else {
            let fault = Fault::over(span, format!("Could not find {kind} file '{}'", Escaped(&name)));
            let fault = fault.hint("name its folder with -I".to_owned());
            return Err(if self.strict { self.fatal(fault) } else { fault });
        };
        match file::read(&Path::new(".").join(&found)) {
            Ok(contents) => {
                self.included.extend((self.included.last() != Some(&found)).then(|| found.clone()));
                Ok((found, contents))
            }
            Err(error) => {
                Err(Fault::over(span, format!("cannot read '{}': {}", Escaped(&name), file::describe(&error))))
            }
        }
    }

    pub(super) fn include(&mut self, cursor: &mut Cursor) -> Outcome {
        let (at, (path, contents)) = (cursor.start(), self.find_file(cursor, "include")?);
        cursor.end()?;
        if self.frame.include_depth == MAX_INCLUDE_DEPTH {
            return Err(self.fatal(Fault::at(at, format!("includes nest more than {MAX_INCLUDE_DEPTH} deep"))));
        }
        // Files that include each other can multiply as macros do.
        let produced_before = self.macros.produced;
        self.produce(100 + contents.len() as u64 / BYTES_PER_STATEMENT, at)?;
        self.push_frame(
            Origin::File { source: Source::from_file(&path, contents), included_at: Some(self.location(at)) },
            0,
            produced_before,
        );
        Ok(())
    }
}
