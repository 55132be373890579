//! `-S` and `-l`: the line of source above its instructions.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::Mutex;

use gfxasm_code::{Excerpts, Line, Lines, Place};
use gfxasm_object::elf::consts::{STT_FUNC, STT_OBJECT};
use gfxasm_support::Escaped;
use gfxasm_support::text::Output;

use super::{Options, TOOL};
use crate::elf_input::{Input, for_terminal};

pub(super) struct Source<'a> {
    input: &'a Input<'a>,
    lines: &'a Lines,
    shows_numbers: bool,
    excerpts: Option<Excerpts<'a>>,
    /// Each function's start, its size and its name, in order.
    functions: Vec<(Place, u64, &'a [u8])>,
    shown: Mutex<Shown<'a>>,
}

/// What holds for the last instruction that was printed.
#[derive(Default)]
struct Shown<'a> {
    function: Option<&'a [u8]>,
    line: Option<&'a Line>,
    missing_files: HashSet<&'a str>,
}

impl<'a> Source<'a> {
    pub fn new(input: &'a Input<'a>, lines: &'a Lines, options: &Options) -> Source<'a> {
        let symbols = input.object.symbols().iter().filter(|symbol| matches!(symbol.kind, STT_FUNC | STT_OBJECT));
        let placed =
            symbols.filter_map(|it| input.object.place(it).map(|(home, at)| ((home.index, at), it.size, it.name)));
        let mut functions: Vec<_> = placed.collect();
        functions.sort_by_key(|function| (function.0, function.1));
        if lines.is_empty() && options.source_text {
            TOOL.report("warning", &format!("'{}': it has no line information; build it with -g", input.name));
        }
        let excerpts = options.source_text.then(|| Excerpts::new(lines));
        Source { input, lines, shows_numbers: options.line_numbers, excerpts, functions, shown: Mutex::default() }
    }

    /// Prints what has changed since the instruction before this one.
    pub fn put(&self, place: Place, out: &mut Output) -> io::Result<()> {
        let nearest = self.functions[..self.functions.partition_point(|function| function.0 <= place)].last();
        let holder = nearest.filter(|(start, size, _)| start.0 == place.0 && (*size == 0 || place.1 - start.1 < *size));
        let (function, line) = (holder.map(|holder| holder.2), self.lines.at(place));
        let shown = &mut *self.shown.lock().expect("nothing panics with the lock");
        let is_new_function = std::mem::replace(&mut shown.function, function) != function && function.is_some();
        let is_new_line = std::mem::replace(&mut shown.line, line) != line;
        if let Some(name) = function.filter(|_| self.shows_numbers && is_new_function).map(|name| self.input.text(name))
        {
            writeln!(out, "; {name}{}:", if name.ends_with("()") { "" } else { "()" })?;
        }
        let Some(line) = line else { return Ok(()) };
        if self.shows_numbers && (is_new_line || is_new_function) {
            writeln!(out, "; {line}")?;
        }
        match self.excerpts.as_ref().filter(|_| is_new_line).map(|excerpts| excerpts.text(line)) {
            Some(Some(text)) => [&b"; "[..], &for_terminal(text.into()), b"\n"].iter().for_each(|part| out.put(part)),
            Some(None) if shown.missing_files.insert(&line.file) => {
                let (name, file) = (&self.input.name, Escaped(line.file.as_bytes()));
                TOOL.report("warning", &format!("'{name}': failed to find source {file}"));
            }
            _ => {}
        }
        Ok(())
    }
}
