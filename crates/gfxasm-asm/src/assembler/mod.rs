//! The assembler's state, and the loop over statements.

pub(crate) mod growth;
pub(crate) mod instruction;
pub(crate) mod placement;
pub(crate) mod repeats;
pub(crate) mod sections;
pub(crate) mod symbols;
pub(crate) mod target;

use std::sync::Arc;

use gfxasm_isa::Codec;
use gfxasm_support::{Escaped, all_are};
use hashbrown::{HashMap, HashSet};

use crate::assembler::growth::Growth;
use crate::assembler::placement::Placement;
use crate::assembler::repeats::{Key, Repeats};
use crate::assembler::sections::{Fixup, OpenSection, Part, Position, SectionKey};
use crate::assembler::symbols::{Definition, SymbolId, Symbols};
use crate::assembler::target::{RegisterCounts, Waves};
use crate::diagnostic::{Fault, Outcome};
use crate::directives::{Blocks, Conditions, Kernels, Macros, Notes, RawRelocation};
use crate::expressions::evaluate::Evaluator;
use crate::expressions::expression::{Operation, Seen};
use crate::expressions::obstacles::Obstacles;
use crate::options::Manner;
use crate::read::cursor::Cursor;
use crate::read::reader::{Kind, Line, next_line};
use crate::read::short_lines::ShortLines;
use crate::read::source::{Buffer, Location, Mark, Origin};
use crate::read::words::word_length;
use crate::{Diagnostic, Options, Severity, Source, SourceInstruction, Triple};

const MAX_DIAGNOSTICS: usize = 100_000;
/// A hint can take a search of every name, so only the first errors get one.
pub(crate) const ERRORS_WITH_HINTS: usize = 20;
const OUTPUT_PIECE: usize = 60 << 10;

/// Takes the output whenever there is much of it, and says whether to go on.
type Outlet<'a> = &'a mut dyn FnMut(&[u8]) -> bool;

/// A buffer that is being read.
pub(crate) struct Frame {
    pub buffer: Arc<Buffer>,
    pub at: usize,
    /// How often `.rept` reads it again.
    pub repeats: u64,
    /// How often it is certain to be read in all, counting the repetitions around it.
    pub passes: u64,
    /// How many conditionals were open at its start.
    pub conditions: usize,
    pub macro_depth: usize,
    pub include_depth: usize,
    /// The statements that had been produced before this buffer's own.
    pub produced_before: u64,
    /// The bytes of expanded text in this frame and those that it interrupted.
    pub held: usize,
}

pub(crate) struct Assembler<'a> {
    pub options: &'a Options,
    pub strict: bool,
    /// Whether an instruction leaves nothing but its bytes: no listing, record or debug line.
    pub only_emits: bool,
    pub triple: Triple,
    pub included: Vec<std::path::PathBuf>,
    pub codec: Option<Codec>,
    pub code_object_version: u8,
    pub waves: Waves,
    pub repeats: Repeats,
    pub register_counts: RegisterCounts,

    pub source: Arc<Buffer>,
    /// What is being read now, and what it interrupted.
    pub frame: Frame,
    pub outer_frames: Vec<Frame>,
    /// Where the statement starts in the frame's buffer.
    pub statement_start: usize,
    /// Set when the frame changes, so that the loop over lines need not compare them.
    pub interrupted: bool,
    pub stopped: bool,
    /// An error stopped the reading, so what seems to be missing may only be unread.
    pub is_cut_short: bool,
    /// Errors that only left an instruction out, and so leave every symbol defined.
    pub refused_instructions: usize,
    pub conditions: Conditions,
    pub macros: Macros,
    pub growth: Growth,

    pub symbols: Symbols,
    pub operations: Vec<Operation>,
    pub evaluator: Evaluator,
    pub obstacles: Obstacles,
    pub seen: Seen,

    pub sections: Vec<OpenSection>,
    pub section_keys: HashMap<SectionKey, usize>,
    pub parts: Vec<Part>,
    pub part: usize,
    pub previous_part: Option<usize>,
    pub pushed_parts: Vec<(usize, Option<usize>)>,
    pub fixups: Vec<Fixup>,
    pub raw_relocations: Vec<RawRelocation>,
    pub address_significant: Option<Vec<SymbolId>>,
    pub is_laid_out: bool,
    pub kernels: Kernels,
    pub blocks: Blocks,
    pub notes: Notes,
    pub dwarf: crate::dwarf::Dwarf,
    pub lifted: crate::directives::Lifted,

    pub diagnostics: Vec<Diagnostic>,
    /// With those that only repeat an earlier one, and are not shown.
    errors: usize,
    reported: HashSet<(Arc<str>, usize, String)>,
    pub placement: Placement,
    pub output: Vec<u8>,
    pub outlet: Option<Outlet<'a>>,
    pub instructions: Vec<(Position, SourceInstruction)>,
}

impl<'a> Assembler<'a> {
    pub fn new(options: &'a Options, waves: Waves) -> Assembler<'a> {
        let buffer = Buffer::new(Origin::File { source: Source::new("", Vec::new()), included_at: None });
        Assembler {
            options,
            strict: options.is_strict(),
            only_emits: options.listing.is_none() && !options.record_instructions && !options.debug_lines,
            triple: options.triple.clone(),
            included: Vec::new(),
            codec: None,
            code_object_version: options.code_object_version,
            waves,
            repeats: Repeats::default(),
            register_counts: RegisterCounts::default(),
            source: buffer.clone(),
            frame: Frame {
                buffer,
                at: 0,
                repeats: 0,
                passes: 1,
                conditions: 0,
                macro_depth: 0,
                include_depth: 0,
                produced_before: 0,
                held: 0,
            },
            outer_frames: Vec::new(),
            statement_start: 0,
            interrupted: false,
            stopped: false,
            is_cut_short: false,
            refused_instructions: 0,
            conditions: Conditions::default(),
            macros: Macros::default(),
            growth: Growth::default(),
            symbols: Symbols::default(),
            operations: Vec::new(),
            evaluator: Evaluator::default(),
            obstacles: Obstacles::default(),
            seen: Seen::default(),
            sections: Vec::new(),
            section_keys: HashMap::new(),
            parts: Vec::new(),
            part: 0,
            previous_part: None,
            pushed_parts: Vec::new(),
            fixups: Vec::new(),
            raw_relocations: Vec::new(),
            address_significant: None,
            is_laid_out: false,
            kernels: Kernels::default(),
            blocks: Blocks::default(),
            notes: Notes::default(),
            dwarf: Default::default(),
            lifted: Default::default(),
            diagnostics: Vec::new(),
            errors: 0,
            reported: HashSet::new(),
            placement: Placement::default(),
            output: Vec::new(),
            outlet: None,
            instructions: Vec::new(),
        }
    }

    /// Reads a whole source.
    pub fn read(&mut self, source: &Source) {
        self.source = Buffer::new(Origin::File { source: source.clone(), included_at: None });
        self.frame.buffer = self.source.clone();
        if let Some(zero) = source.text().iter().take(64).position(|&byte| byte == 0) {
            let hint = "it is binary, or UTF-16 without a byte order mark".to_owned();
            self.is_cut_short = true;
            return self.error(Fault::at(zero, "this file is not source text").hint(hint));
        }
        let text = self.plain_section(".text");
        self.sections[text].header.align = 4;
        match self.options.manner {
            Manner::Llvm(codec) => self.set_codec(codec),
            Manner::Strict(Some(target)) => {
                self.set_target(target).unwrap_or_else(|fault| self.error_nowhere(fault.0.message))
            }
            Manner::Strict(None) => {}
        }
        self.list_preamble();
        for (name, value) in &self.options.definitions {
            let id = self.predefine(name, *value);
            self.symbols.declare(id).is_redefinable = false;
            self.list_assignment(id, false);
        }
        if self.only_emits {
            self.repeats = Repeats::for_source(source.text().len());
        }
        self.symbols.reserve_for(source.text().len());
        self.fixups.reserve(source.text().len().min(16 << 20) / 512);
        let (mut scratch, mut short_lines) = (Vec::new(), ShortLines::new());
        while !self.stopped {
            self.read_frame(&mut scratch, &mut short_lines);
        }
    }

    /// Reads until the frame changes.
    fn read_frame(&mut self, scratch: &mut Vec<u8>, short_lines: &mut ShortLines) {
        let buffer = self.frame.buffer.clone();
        let text = buffer.text();
        self.interrupted = false;
        while !self.interrupted {
            if self.read_short_lines(text, short_lines) {
                continue;
            }
            let Some(line) = next_line(text, self.frame.at, self.strict, scratch) else {
                if self.frame.repeats == 0 {
                    return self.end_frame();
                }
                (self.frame.at, self.frame.repeats) = (0, self.frame.repeats - 1);
                continue;
            };
            (self.statement_start, self.frame.at) = (line.range.start, line.next);
            let length = line.range.len();
            let outcome = match line.kind {
                Kind::InPlace => self.keyed_statement(&text[line.range.start..], length),
                Kind::Cleaned => self.keyed_statement(scratch, length),
                Kind::Hash => {
                    line_marker(&buffer, &line);
                    continue;
                }
                Kind::OpenComment => Err(Fault::at(0, "unterminated comment")),
            };
            if let Err(fault) = outcome {
                self.error(fault);
            }
        }
    }

    /// Gives whether there were any.
    #[inline(always)]
    fn read_short_lines(&mut self, text: &[u8], short_lines: &mut ShortLines) -> bool {
        let lines = short_lines.find(text, self.frame.at, &self.repeats);
        for line in lines {
            self.frame.at = line.next;
            if self.repeat_instruction(&line.key) {
                continue;
            }
            self.statement_start = line.range.start;
            if let Err(fault) = self.new_statement(&line.key, &text[line.range.start..], line.range.len()) {
                self.error(fault);
            }
            // A statement may have taken the lines of its block.
            if self.interrupted || self.frame.at != line.next {
                short_lines.abandon();
                return true;
            }
        }
        !lines.is_empty()
    }

    pub fn push_frame(&mut self, origin: Origin, repeats: u64, produced_before: u64) {
        let (is_file, buffer) = (matches!(origin, Origin::File { .. }), Buffer::new(origin));
        let frame = Frame {
            held: self.frame.held + if is_file { 0 } else { buffer.text().len() },
            produced_before,
            buffer,
            at: 0,
            repeats,
            passes: 1,
            conditions: self.conditions.depth(),
            macro_depth: self.frame.macro_depth + usize::from(!is_file),
            include_depth: self.frame.include_depth + usize::from(is_file),
        };
        self.outer_frames.push(std::mem::replace(&mut self.frame, frame));
        self.interrupted = true;
    }

    pub fn end_frame(&mut self) {
        self.interrupted = true;
        self.foresee_growth();
        match self.outer_frames.pop() {
            Some(outer) => self.frame = outer,
            None => {
                self.check_conditionals_closed();
                self.check_kernel_closed();
                self.stopped = true;
            }
        }
    }

    /// The statement is the first `length` bytes of `text`.
    fn keyed_statement(&mut self, text: &[u8], length: usize) -> Outcome {
        let key = Key::of(text, length);
        if self.repeat_instruction(&key) { Ok(()) } else { self.new_statement(&key, text, length) }
    }

    #[inline(always)]
    fn new_statement(&mut self, key: &Key, text: &[u8], length: usize) -> Outcome {
        if self.conditions.is_skipping() {
            return self.skipped_statement(&mut Cursor::new(&text[..length]));
        } else if !self.placement.bars_repeats
            && text.first() != Some(&b'.')
            && let Some(outcome) = self.plain_instruction(key, text, length)
        {
            return outcome;
        }
        if self.output.len() >= OUTPUT_PIECE {
            self.pass_output_on();
        }
        // After instructions, a compiler writes most of these.
        if let [b'.', b'L', .., b':'] = text[..length]
            && word_length(text) == length - 1
        {
            return self.valid_label(&text[..length - 1], 0);
        }
        self.statement(key, &text[..length])
    }

    fn statement(&mut self, key: &Key, text: &[u8]) -> Outcome {
        let mut cursor = Cursor::new(text);
        loop {
            let start = cursor.start();
            let Some(name) = cursor.name() else {
                match cursor.peek() {
                    None | Some(b'#') => return Ok(()),
                    _ => self.numbered_label(&mut cursor)?,
                }
                continue;
            };
            match *cursor.rest() {
                [b':', ..] => {
                    cursor.at += 1;
                    self.label(name, start).unwrap_or_else(|fault| self.error(fault));
                    continue;
                }
                [b'=', b'=', ..] => {}
                [b'=', ..] => {
                    cursor.at += 1;
                    return self.assign(name, start, &mut cursor, true, false);
                }
                _ => {}
            }
            return if let Some(definition) = self.macros.find(name) {
                self.call_macro(&definition, start, &mut cursor)
            } else if name.starts_with(b".") || self.kernels.is_open() {
                let outcome = self.directive(name, start, &mut cursor);
                self.review_placement();
                outcome
            } else {
                self.instruction(key, &text[start..], start)
            };
        }
    }

    pub fn label(&mut self, name: &[u8], at: usize) -> Outcome {
        if matches!(name, b"" | b".") || !all_are(name, |byte| byte != 0) {
            return Err(Fault::at(at, "invalid name for a label"));
        }
        self.valid_label(name, at)
    }

    fn valid_label(&mut self, name: &[u8], at: usize) -> Outcome {
        let mut id = self.symbols.named(name);
        if self.symbols[id].is_redefinable {
            id = self.symbols.renewed(id);
            self.symbols[id].is_redefinable = false;
        } else if self.symbols[id].is_defined() {
            let message = format!("symbol '{}' is already defined", Escaped(name));
            return Err(Fault::over(at..at + name.len(), message).earlier(self.location_of(id)));
        }
        self.place_label(id, at);
        if !self.symbols[id].is_temporary {
            self.enter_function(name);
            if self.options.debug_lines {
                self.note_own_label(id);
            }
        }
        Ok(())
    }

    fn numbered_label(&mut self, cursor: &mut Cursor) -> Outcome {
        let start = cursor.start();
        let number = cursor.integer().ok().and_then(|number| u64::try_from(number).ok()).filter(|_| cursor.eat(b':'));
        let Some(number) = number else {
            self.abandon_kernel();
            return Err(Fault::at(start, "unexpected token at start of statement"));
        };
        let awaited = self.symbols.numbered.get(&number).and_then(|labels| labels.next);
        let id = awaited.unwrap_or_else(|| self.symbols.temporary());
        self.symbols.numbered.insert(number, crate::assembler::symbols::Numbered { last: Some(id), next: None });
        self.place_label(id, start);
        Ok(())
    }

    /// A new temporary label at the current position.
    pub fn label_here(&mut self) -> SymbolId {
        let id = self.symbols.temporary();
        self.place_label(id, 0);
        id
    }

    pub fn place_label(&mut self, id: SymbolId, at: usize) {
        self.define(id, Definition::Label(self.position()), at);
        self.list_label(id);
    }

    // A copy of the definition through memory would wait for every earlier write.
    #[inline(always)]
    pub fn define(&mut self, id: SymbolId, definition: Definition, at: usize) {
        let mark = self.mark(at);
        let symbol = self.symbols.declare(id);
        (symbol.definition, symbol.mark) = (definition, Some(mark));
        self.evaluator.forget_if_read(id);
    }

    /// The byte at this offset of the current statement.
    pub fn location(&self, at: usize) -> Location {
        Location { buffer: self.frame.buffer.clone(), offset: self.statement_start + at }
    }

    #[inline(always)]
    pub fn mark(&self, at: usize) -> Mark {
        match Arc::ptr_eq(&self.frame.buffer, &self.source) {
            true => Mark::InSource(self.statement_start + at),
            false => self.location(at).into(),
        }
    }

    /// Where the symbol was defined, or else first used.
    pub fn location_of(&self, id: SymbolId) -> Option<Location> {
        self.symbols[id].mark.as_ref().map(|mark| mark.located(&self.source))
    }

    /// Stops reading: after this fault the rest would only repeat it, or never end.
    pub fn fatal(&mut self, fault: Fault) -> Fault {
        (self.stopped, self.interrupted, self.is_cut_short) = (true, true, true);
        fault
    }

    pub fn error(&mut self, fault: Fault) {
        self.error_at(&self.location(0), fault);
    }

    pub fn warning(&mut self, fault: Fault) {
        self.report(Severity::Warning, &self.location(0), fault);
    }

    pub fn error_at(&mut self, location: &Location, fault: Fault) {
        self.report(Severity::Error, location, fault);
    }

    pub fn error_nowhere(&mut self, message: String) {
        self.diagnostics.push(Diagnostic::new(Severity::Error, message, None));
    }

    /// Reports what LLVM lets pass: an error in the strict manner, unless the rule is allowed, and else a warning.
    pub fn breach(&mut self, rule: &'static str, location: &Location, mut fault: Fault) {
        fault.0.rule = Some(rule);
        self.report(if self.refuses(rule) { Severity::Error } else { Severity::Warning }, location, fault);
    }

    /// Reports a value of this statement that is cut down to fit.
    pub fn cut(&mut self, fault: Fault) {
        self.breach(crate::options::rule::VALUE_RANGE, &self.location(0), fault);
    }

    pub fn refuses(&self, rule: &str) -> bool {
        self.strict && !self.options.allows(rule)
    }

    pub fn report(&mut self, severity: Severity, location: &Location, fault: Fault) {
        self.errors += usize::from(severity == Severity::Error);
        if self.errors > MAX_DIAGNOSTICS {
            if !self.is_cut_short {
                (self.stopped, self.interrupted, self.is_cut_short) = (true, true, true);
                self.error_nowhere(format!("stopping after {MAX_DIAGNOSTICS} errors"));
            }
            return;
        }
        // A faulty line in a macro is one fault, however often it is expanded.
        if self.strict && location.is_expanded() {
            let (file, line) = location.file_and_line();
            if !self.reported.insert((file, line, fault.0.message.clone())) {
                return;
            }
        }
        if severity == Severity::Error || self.diagnostics.len() < MAX_DIAGNOSTICS {
            self.diagnostics.push(Diagnostic::at(severity, location, fault));
        }
    }

    pub fn gives_hints(&self) -> bool {
        self.errors < ERRORS_WITH_HINTS
    }
}

/// Notes a preprocessor's `# 12 "name"`. Any other line that starts with `#` is a comment.
fn line_marker(buffer: &Buffer, line: &Line) {
    let mut cursor = Cursor::new(&buffer.text()[line.range.start + 1..line.range.end]);
    if let (Ok(number), Some(file)) = (cursor.integer(), cursor.quoted()) {
        buffer.mark_line(line.next, number as usize, file);
    }
}
