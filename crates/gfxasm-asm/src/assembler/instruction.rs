//! Instruction statements: the codec reads them, and asks here for their expressions.

use gfxasm_isa::{Codec, Expressions, Family, FixupKind, ParseError, Parsed, Value};
use gfxasm_support::all_are;

use crate::SourceInstruction;
use crate::assembler::Assembler;
use crate::assembler::repeats::{Key, Repeat};
use crate::assembler::sections::{Field, GapKind, Position};
use crate::diagnostic::{Fault, Outcome, suggestion};
use crate::expressions::expression::{Expression, TypedOperand};
use crate::read::cursor::Cursor;
use crate::read::words::word_length;

/// The expressions of one instruction.
struct Operands<'a, 'b> {
    assembler: &'a mut Assembler<'b>,
    /// Where the instruction starts in its statement.
    start: usize,
    /// Those that are no numbers: where each starts, whether it is primary, where it ends, and the expression.
    later: Vec<(usize, bool, usize, Expression)>,
    /// Those that count registers: where each starts, its value and where it ends.
    counts: Vec<(usize, Value, usize)>,
    /// Why the last one that failed did so.
    fault: Option<Fault>,
}

impl Expressions for Operands<'_, '_> {
    fn evaluate(&mut self, text: &[u8], start: usize, primary: bool) -> Result<(Value, usize), ParseError> {
        // Reading `.` a second time would make a second label.
        if let Some(index) = self.later.iter().position(|read| (read.0, read.1) == (start, primary)) {
            return Ok((Value::Symbolic(index as u32), self.later[index].2));
        }
        // By the time that another encoding is tried, later operands may have raised a count.
        if let Some(&(_, value, end)) = self.counts.iter().find(|read| read.0 == start) {
            return Ok((value, end));
        }
        let mut cursor = Cursor { text, at: start };
        self.assembler.statement_start += self.start;
        let operand = self.assembler.typed_operand(&mut cursor, primary);
        self.assembler.statement_start -= self.start;
        match operand {
            Ok(TypedOperand::Number(number)) => {
                let value = number.float().map_or(Value::Absolute(number.bits), Value::Float);
                if std::mem::take(&mut self.assembler.seen.register_count) {
                    self.counts.push((start, value, cursor.at));
                }
                Ok((value, cursor.at))
            }
            Ok(TypedOperand::Later(expression)) => {
                self.later.push((start, primary, cursor.at, expression));
                Ok((Value::Symbolic(self.later.len() as u32 - 1), cursor.at))
            }
            Err(fault) => {
                let fault = self.fault.insert(fault);
                Err(ParseError::new(fault.0.span.clone(), fault.0.message.as_str()))
            }
        }
    }

    fn note_registers(&mut self, next_free: [u16; 3]) {
        // A count that cannot be raised is reported once the instruction has been read.
        let _ = self.assembler.cover_registers(next_free, self.start);
    }

    fn wants_hints(&self) -> bool {
        self.assembler.gives_hints()
    }
}

/// Appends the first `size` bytes of `code`. A copy of fixed size needs no call.
#[inline(always)]
fn append<const BYTES: usize>(out: &mut Vec<u8>, code: &[u8; BYTES], size: usize) {
    let end = out.len() + size;
    out.extend_from_slice(code);
    out.truncate(end);
}

impl Assembler<'_> {
    /// `text` starts at offset `start` of the statement, which has this key.
    #[inline]
    pub fn instruction(&mut self, key: &Key, text: &[u8], start: usize) -> Outcome {
        let codec = self.codec(start)?;
        (self.seen.symbol, self.seen.register_count, self.seen.cut_value) = (false, false, false);
        let mut operands = Operands { assembler: self, start, later: Vec::new(), counts: Vec::new(), fault: None };
        let outcome = codec.parse(text, &mut operands);
        let Operands { later, fault, .. } = operands;
        let parsed = match &outcome {
            Ok(parsed) => parsed,
            Err(error) => {
                // An unknown mnemonic may be a mistyped macro, whose body would have defined symbols.
                self.refused_instructions += usize::from(error.span().start > 0);
                return Err(match fault.filter(|fault| fault.0.message == error.message()) {
                    Some(mut fault) => {
                        fault.0.span = start + fault.0.span.start..start + fault.0.span.end;
                        fault
                    }
                    None => self.explain(error, &codec, text, start, &later),
                });
            }
        };
        self.cover_registers(parsed.next_free, start)?;
        for warning in &parsed.warnings {
            self.warning(Fault::from_instruction(warning, start));
        }
        let symbolic = parsed.fixup.map(|fixup| later[fixup.expression as usize].3);
        if self.options.listing.is_some() {
            self.list_parsed(&codec, parsed, symbolic);
        }
        if self.options.debug_lines {
            self.note_own_line();
        }
        self.place_row();
        let position = self.position();
        if self.placement.bars_repeats {
            self.check_placement(start);
        }
        if self.options.record_instructions {
            self.record(&codec, parsed, text, start, position);
        }
        let (out, words) = (self.out(), parsed.instruction.words());
        words.iter().for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
        let has_warning = self.seen.cut_value || !parsed.warnings.is_empty();
        if !self.watch_for_getpc(&parsed.instruction) && !self.seen.symbol && !has_warning {
            let code = u64::from(words[0]) | u64::from(words[words.len() - 1]) << 32;
            self.repeats.keep(key, text.len(), code, parsed.instruction.size(), parsed.next_free);
        }
        if let Some((fixup, value)) = parsed.fixup.zip(symbolic) {
            let field = match fixup.kind {
                FixupKind::Branch => Field::Branch,
                FixupKind::Literal64 => Field::Literal { size: 8, reading: fixup.reading },
                _ => Field::Literal { size: 4, reading: fixup.reading },
            };
            let position = Position { offset: position.offset + u64::from(fixup.offset), ..position };
            self.add_fixup(position, field, value, start + fixup.at);
            if field == Field::Branch && parsed.instruction.family() == Family::Sopp {
                self.mind_branch_distance(value, start);
            }
        }
        Ok(())
    }

    /// Emits the statement, which is the first `length` bytes, if it is only an instruction with plain operands.
    #[inline(never)]
    pub fn plain_instruction(&mut self, key: &Key, text: &[u8], length: usize) -> Option<Outcome> {
        let may_be_one = self.only_emits && !self.macros.hide_instructions;
        let plain = self.codec.as_ref().filter(|_| may_be_one)?.parse_plain(text, length)?;
        let (code, size) = plain.bytes();
        if let Some(at) = plain.target() {
            return self.plain_branch(code as u32, &text[at..], length - at, at).map(Ok);
        }
        Some(self.cover_registers(plain.next_free, 0).map(|()| {
            self.place_row();
            append(self.out(), &code.to_le_bytes(), size);
            if !self.watch_for_getpc(&plain.instruction()) {
                self.repeats.keep(key, length, code as u64, size, plain.next_free);
            }
        }))
    }

    /// Emits the statement, if it was read before and its bytes are all that comes of it here.
    #[inline(always)]
    pub fn repeat_instruction(&mut self, key: &Key) -> bool {
        let is_free = !self.conditions.is_skipping() && !self.placement.bars_repeats;
        let is_counted = |repeat: &&Repeat| self.register_counts.cover(repeat.next_free);
        let Some(repeat) = self.repeats.find(key).filter(|_| is_free).filter(is_counted) else {
            return false;
        };
        let (code, size) = (repeat.code, repeat.size);
        self.place_row();
        append(self.out(), &code, size.into());
        true
    }

    /// Emits a branch, if its operand is a `.L` label. That is the first `length` bytes of `text`, and stands at `at`.
    #[inline(never)]
    fn plain_branch(&mut self, word: u32, text: &[u8], length: usize, at: usize) -> Option<()> {
        let label = Some(&text[..length]).filter(|label| label.starts_with(b".L") && word_length(text) == length)?;
        // A fixed length is one comparison. A sign past the label only sends it the general way.
        let is_bare = |bytes: &[u8]| all_are(bytes, |byte| byte != b'@');
        let is_bare =
            text.first_chunk::<16>().filter(|_| length <= 16).map_or_else(|| is_bare(label), |all| is_bare(all));
        let target = is_bare.then(|| self.label_operand(label, at))??;
        self.place_row();
        self.add_fixup(self.position(), Field::Branch, target, at);
        self.out().extend_from_slice(&word.to_le_bytes());
        self.mind_branch_distance(target, 0);
        Some(())
    }

    /// gfx101x mishandles one distance.
    fn mind_branch_distance(&mut self, target: Expression, at: usize) {
        if matches!(self.processor().version(), (10, 1, _)) {
            self.add_gap(GapKind::AfterBranch { target }, at);
        }
    }

    #[inline]
    fn cover_registers(&mut self, used: [u16; 3], at: usize) -> Outcome {
        if self.register_counts.cover(used) { Ok(()) } else { self.count_registers(used, at) }
    }

    /// Says which symbol kept the operand at fault from being a number, or which processors take the text.
    #[cold]
    fn explain(
        &mut self,
        error: &ParseError,
        codec: &Codec,
        text: &[u8],
        start: usize,
        later: &[(usize, bool, usize, Expression)],
    ) -> Fault {
        let fault = Fault::from_instruction(error, start);
        let span = error.span();
        let culprit = later.iter().find(|read| read.0 <= span.end && span.start < read.2);
        let name = Cursor::new(text).word().filter(|name| self.gives_hints() && !Codec::is_mnemonic(name));
        let hint = culprit.and_then(|read| self.why_no_number(read.3));
        let hint = hint.or_else(|| suggestion(name?, self.macros.names())).or_else(|| {
            let is_worth_it = self.gives_hints() && error.hint().is_none();
            let mut operands = Operands { assembler: self, start, later: Vec::new(), counts: Vec::new(), fault: None };
            is_worth_it.then(|| codec.advise(text, &mut operands))?
        });
        match hint {
            Some(hint) if error.hint().is_none() => fault.hint(hint),
            _ => fault,
        }
    }

    fn record(&mut self, codec: &Codec, parsed: &Parsed, text: &[u8], start: usize, position: Position) {
        let (location, own) = (self.location(0), self.location(start));
        let frames = std::iter::once(&self.frame).chain(self.outer_frames.iter().rev());
        let calls = std::iter::successors(Some(&own).filter(|_| self.options.record_spots), |at| at.parent());
        let spots = calls.zip(frames).map(|(at, frame)| at.spot(frame.produced_before)).collect();
        let (file, line) = location.outermost_call().file_and_line();
        let instruction = SourceInstruction {
            section: self.section_of(position),
            offset: 0,
            size: parsed.instruction.size(),
            file,
            line,
            allowed: location.allowed(&location),
            text: String::from_utf8_lossy(text).into_owned(),
            uses_symbols: self.seen.symbol,
            target: codec.target(),
            spots,
        };
        self.instructions.push((position, instruction));
    }
}
