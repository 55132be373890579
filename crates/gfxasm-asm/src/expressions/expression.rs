//! Reads expressions. One that is no plain number is kept as a run of operations in postfix order.

use std::ops::Range;
use std::sync::Arc;

use gfxasm_object::relocation;
use gfxasm_support::Escaped;

use crate::assembler::Assembler;
use crate::assembler::symbols::{Definition, SymbolId};
use crate::diagnostic::{Fault, Outcome};
use crate::expressions::functions::{Binary, Function, Unary};
use crate::expressions::number::{Inexact, NEEDS_INTEGERS, Number, NumberKind};
use crate::options::rule;
use crate::read::cursor::{Cursor, float_value, is_out_of_range};
use crate::read::source::Location;
use crate::read::words::is_word;

const MAX_DEPTH: usize = 256;

/// What follows `@` to choose a relocation, as that relocation's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Specifier(u8);

impl Specifier {
    pub const REL64: Specifier = Specifier(relocation::REL64 as u8);

    fn read(name: &[u8], at: usize) -> Outcome<Specifier> {
        let row = relocation::SPECIFIERS.iter().find(|row| row.0.as_bytes().eq_ignore_ascii_case(name));
        row.map(|row| Specifier(row.1 as u8)).ok_or_else(|| {
            let known = relocation::SPECIFIERS.iter().map(|row| row.0).collect::<Vec<_>>().join(", ");
            Fault::over(at..at + name.len(), format!("invalid variant '{}'", Escaped(name)))
                .hint(format!("use one of {known}"))
        })
    }

    pub fn name(self) -> &'static str {
        relocation::specifier(self.relocation()).unwrap_or_default()
    }

    pub fn relocation(self) -> u32 {
        self.0.into()
    }

    pub fn is_absolute(self) -> bool {
        self.name().starts_with("abs")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operation {
    Number(i64),
    Symbol(SymbolId, Option<Specifier>),
    Unary(Unary),
    Binary(Binary),
    /// With the number of arguments.
    Call(Function, u32),
}

/// A run of [`Assembler::operations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Expression {
    pub start: u32,
    pub end: u32,
}

/// An expression as it stands when it has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Number(i64),
    /// It needs addresses, or symbols that come later.
    Later(Expression),
}

/// As [`Operand`], for a place that takes floats or minds the sign.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TypedOperand {
    Number(Number),
    Later(Expression),
}

impl TypedOperand {
    /// With a float as its bits.
    pub fn untyped(self) -> Operand {
        match self {
            TypedOperand::Number(number) => Operand::Number(number.bits),
            TypedOperand::Later(expression) => Operand::Later(expression),
        }
    }
}

/// What the expressions that have been read held.
#[derive(Default)]
pub(crate) struct Seen {
    /// Since the start of the instruction: a symbol, one that counts registers, and an overflow that was let through.
    pub symbol: bool,
    pub register_count: bool,
    pub cut_value: bool,
    /// Since the start of the expression: a float, and a division of integers that left a remainder.
    float: bool,
    cut_quotient: bool,
    /// The last statement with an overflow that was let through. Each encoding that is tried reads it again.
    overflow: Option<Location>,
}

impl Assembler<'_> {
    pub fn operations_of(&self, expression: Expression) -> &[Operation] {
        &self.operations[expression.start as usize..expression.end as usize]
    }

    /// Keeps operations as an expression.
    pub fn compose(&mut self, operations: &[Operation]) -> Expression {
        let start = self.operations.len() as u32;
        self.operations.extend_from_slice(operations);
        Expression { start, end: self.operations.len() as u32 }
    }

    /// An integer or an address.
    #[inline]
    pub fn expression(&mut self, cursor: &mut Cursor) -> Outcome<Operand> {
        let start = cursor.start();
        match self.typed_operand(cursor, false)? {
            TypedOperand::Number(number) if number.float().is_some() => Err(not_an_integer(start..cursor.at)),
            operand => Ok(operand.untyped()),
        }
    }

    /// With `primary`, stops before any binary operator.
    #[inline]
    pub fn typed_operand(&mut self, cursor: &mut Cursor, primary: bool) -> Outcome<TypedOperand> {
        let (start, at) = (self.operations.len(), cursor.start());
        (self.seen.float, self.seen.cut_quotient) = (false, false);
        let value = if primary { self.primary(cursor, 0) } else { self.whole(cursor, 0) };
        let operand = value.and_then(|value| {
            if self.seen.float {
                self.check_floats(value, at..cursor.at)?;
            }
            Ok(match value.or_else(|| self.number_from_variables(start).map(Number::from)) {
                Some(number) => TypedOperand::Number(number),
                None => TypedOperand::Later(Expression { start: start as u32, end: self.operations.len() as u32 }),
            })
        });
        if !matches!(operand, Ok(TypedOperand::Later(_))) {
            self.operations.truncate(start);
        }
        operand
    }

    #[cold]
    fn check_floats(&self, value: Option<Number>, span: Range<usize>) -> Outcome {
        match value {
            None => {
                Err(Fault::over(span, "a float can only be combined with numbers that are defined before this line"))
            }
            Some(number) if number.float().is_some() && self.seen.cut_quotient => {
                let fault =
                    Fault::over(span, "a division of integers drops its remainder in this expression of floats");
                Err(fault.hint("write one side of it as a float, as in 1.0/3".to_owned()))
            }
            Some(_) => Ok(()),
        }
    }

    /// An operator's result. `None` for a division by zero, which is reported where the value is needed.
    #[inline]
    fn exact(&mut self, result: Result<Number, Inexact>, span: Range<usize>) -> Outcome<Option<Number>> {
        match result {
            Ok(number) => Ok(Some(number)),
            Err(Inexact::DivisionByZero) => Ok(None),
            Err(Inexact::Float(cause)) => Err(Fault::over(span, cause)),
            Err(Inexact::Overflow(cause, wrapped)) => self.overflow(Fault::over(span, cause)).map(|()| Some(wrapped)),
        }
    }

    /// An error, or where that is allowed one warning for the statement.
    #[cold]
    fn overflow(&mut self, mut fault: Fault) -> Outcome {
        fault.0.rule = Some(rule::VALUE_RANGE);
        if self.refuses(rule::VALUE_RANGE) {
            return Err(fault);
        }
        let here = self.location(0);
        let is_here = |last: &Location| Arc::ptr_eq(&last.buffer, &here.buffer) && last.offset == here.offset;
        if !self.seen.overflow.as_ref().is_some_and(is_here) {
            self.warning(fault);
        }
        (self.seen.overflow, self.seen.cut_value) = (Some(here), true);
        Ok(())
    }

    /// A number that must be known now. Distances between labels that are already placed count.
    pub fn absolute(&mut self, cursor: &mut Cursor) -> Outcome<i64> {
        let start = cursor.start();
        match self.expression(cursor)? {
            Operand::Number(number) => Ok(number),
            Operand::Later(expression) => self.number_now(expression).ok_or_else(|| {
                Fault::over(start..cursor.at, "expected absolute expression").hint(self.why_no_number(expression))
            }),
        }
    }

    /// The value of the operations from `start` on, where variables have become numbers since they were assigned.
    /// Distances between labels do not count: LLVM gives those a literal, so they must not become inline constants.
    fn number_from_variables(&mut self, start: usize) -> Option<i64> {
        let expression = Expression { start: start as u32, end: self.operations.len() as u32 };
        if self.obstacle(expression).is_some() {
            return None;
        }
        self.evaluate(expression).ok().filter(|value| !value.uses_layout)?.number()
    }

    /// Each of these pushes operations, and gives their value if they hold only numbers.
    fn whole(&mut self, cursor: &mut Cursor, depth: usize) -> Outcome<Option<Number>> {
        let start = self.operations.len();
        let first = self.primary(cursor, depth)?;
        let value = self.binary(cursor, first, 1, depth)?;
        let end = cursor.at;
        if !cursor.eat(b'@') {
            cursor.at = end;
            return Ok(value);
        }
        let at = cursor.start();
        let specifier = Specifier::read(cursor.word().unwrap_or_default(), at)?;
        let mut applied = false;
        for operation in &mut self.operations[start..] {
            if let Operation::Symbol(_, slot @ None) = operation {
                (*slot, applied) = (Some(specifier), true);
            }
        }
        if !applied {
            return Err(Fault::at(at, format!("invalid modifier '{}' (no symbols present)", specifier.name())));
        }
        Ok(None)
    }

    fn binary(
        &mut self,
        cursor: &mut Cursor,
        mut left: Option<Number>,
        weakest: u8,
        depth: usize,
    ) -> Outcome<Option<Number>> {
        loop {
            let mut ahead = *cursor;
            let Some((operator, length)) = Binary::read(ahead.rest()).filter(|found| found.0.precedence() >= weakest)
            else {
                return Ok(left);
            };
            let span = ahead.at..ahead.at + length;
            cursor.at = span.end;
            let first = self.primary(cursor, depth)?;
            let right = self.binary(cursor, first, operator.precedence() + 1, depth)?;
            self.operations.push(Operation::Binary(operator));
            left = match left.zip(right) {
                Some((left, right)) => {
                    let result = self.exact(left.binary(operator, right), span)?;
                    self.seen.cut_quotient |= operator == Binary::Divide
                        && result
                            .is_some_and(|it| it.float().is_none() && it.bits.wrapping_mul(right.bits) != left.bits);
                    result
                }
                None => None,
            };
        }
    }

    /// As `whole`, but a part that holds only numbers is kept as its value.
    fn inner(&mut self, cursor: &mut Cursor, depth: usize) -> Outcome<Option<Number>> {
        let start = self.operations.len();
        let value = self.whole(cursor, depth + 1)?;
        Ok(value.and_then(|number| {
            self.operations.truncate(start);
            self.number(number)
        }))
    }

    fn number(&mut self, number: Number) -> Option<Number> {
        self.seen.float |= number.kind == NumberKind::Float;
        self.operations.push(Operation::Number(number.bits));
        Some(number)
    }

    fn primary(&mut self, cursor: &mut Cursor, depth: usize) -> Outcome<Option<Number>> {
        let start = cursor.start();
        if depth > MAX_DEPTH {
            return Err(cursor.fault(format!("expressions nest more than {MAX_DEPTH} deep")));
        }
        let unary = match cursor.peek() {
            Some(b'+') => Unary::Plus,
            Some(b'-') => Unary::Minus,
            Some(b'~') => Unary::Complement,
            Some(b'!') => Unary::Not,
            Some(open @ (b'(' | b'[')) => {
                cursor.at += 1;
                let value = self.inner(cursor, depth)?;
                let close = if open == b'(' { ')' } else { ']' };
                return if cursor.eat(close as u8) {
                    Ok(value)
                } else {
                    Err(cursor.fault(format!("expected '{close}'")))
                };
            }
            Some(b'\'') => return self.character(cursor),
            Some(b'0'..=b'9') => return self.literal(cursor),
            Some(b'"') => {
                let name = cursor.expect_name()?;
                return self.reference(name, None, start);
            }
            first => match cursor.word() {
                Some(word) => return self.named(cursor, word, depth),
                None if first == Some(b'.') => return self.literal(cursor),
                None => return Err(cursor.fault("unknown token in expression")),
            },
        };
        cursor.at += 1;
        let value = self.primary(cursor, depth + 1)?;
        self.operations.push(Operation::Unary(unary));
        value.map_or(Ok(None), |value| self.exact(value.unary(unary), start..start + 1))
    }

    fn character(&mut self, cursor: &mut Cursor) -> Outcome<Option<Number>> {
        let (start, byte) = (cursor.at, cursor.character()?);
        // As in LLVM, an unknown escape gives its letter, so that '\0' is 48.
        if byte.is_ascii_alphanumeric() && cursor.text[start + 1] == b'\\' {
            let cause = format!("this is no escape of a character, and stands for '{}'", char::from(byte));
            self.overflow(Fault::over(start..cursor.at, cause))?;
        }
        Ok(self.number(i64::from(byte).into()))
    }

    /// A number, or a numbered label such as `1f`.
    fn literal(&mut self, cursor: &mut Cursor) -> Outcome<Option<Number>> {
        let start = cursor.at;
        let integer = cursor.integer();
        if integer.is_err() || matches!(cursor.text.get(cursor.at), Some(b'.' | b'e' | b'E' | b'p' | b'P')) {
            let mut again = Cursor { at: start, ..*cursor };
            if let Some(text) = again.float() {
                *cursor = again;
                let value = float_value(text).ok_or_else(|| Fault::at(start, "invalid floating point literal"))?;
                if is_out_of_range(text, value) {
                    self.overflow(Fault::over(start..cursor.at, "this is out of the range of a double"))?;
                }
                let float = Number::of_float(value);
                return Ok(self.number(if self.strict { float } else { float.bits.into() }));
            }
        }
        let number = u64::try_from(integer?)
            .map_err(|_| Fault::over(start..cursor.at, "literal value out of range for directive"))?;
        let forward = match cursor.text[cursor.at..] {
            [b'b' | b'f', next, ..] if next != b'@' && is_word(next) => None,
            [direction @ (b'b' | b'f'), ..] => Some(direction == b'f'),
            _ => None,
        };
        let Some(forward) = forward else { return Ok(self.number(Number::unsigned(number))) };
        cursor.at += 1;
        let labels = self.symbols.numbered.get(&number).copied().unwrap_or_default();
        let id = match (forward, labels.last, labels.next) {
            (false, Some(id), _) | (true, _, Some(id)) => id,
            (false, None, _) => return Err(Fault::over(start..cursor.at, "directional label undefined")),
            (true, _, None) => {
                let id = self.symbols.temporary();
                self.symbols.numbered.entry(number).or_default().next = Some(id);
                id
            }
        };
        self.symbol(id, None, start)
    }

    fn named(&mut self, cursor: &mut Cursor, word: &[u8], depth: usize) -> Outcome<Option<Number>> {
        let start = cursor.at - word.len();
        let mut ahead = *cursor;
        if ahead.eat(b'(')
            && let Some(function) = Function::from_name(word)
        {
            *cursor = ahead;
            return self.call(cursor, function, depth);
        }
        if word == b"." {
            let id = self.label_here();
            return self.symbol(id, None, start);
        }
        match word[1..].iter().position(|&byte| byte == b'@') {
            Some(sign) => {
                let specifier = Specifier::read(&word[sign + 2..], start + sign + 2)?;
                self.reference(&word[..=sign], Some(specifier), start)
            }
            None => self.reference(word, None, start),
        }
    }

    /// The expression that is only this name, unless the name stands for a number or another expression.
    pub fn label_operand(&mut self, name: &[u8], at: usize) -> Option<Expression> {
        let (id, start) = (self.symbols.named(name), self.operations.len() as u32);
        matches!(self.symbols[id].definition, Definition::Undefined | Definition::Label(_)).then_some(())?;
        self.symbol(id, None, at).ok().map(|_| Expression { start, end: start + 1 })
    }

    fn reference(&mut self, name: &[u8], specifier: Option<Specifier>, at: usize) -> Outcome<Option<Number>> {
        let id = self.symbols.named(name);
        self.symbol(id, specifier, at)
    }

    fn symbol(&mut self, id: SymbolId, specifier: Option<Specifier>, at: usize) -> Outcome<Option<Number>> {
        self.seen.symbol = true;
        if let (Definition::Constant(bits), None) = (self.symbols[id].definition, specifier) {
            self.seen.register_count |= self.symbols[id].counts_registers;
            return Ok(self.number(Number { bits, kind: self.symbols[id].number_kind }));
        }
        self.symbols[id].is_referenced = true;
        if self.symbols[id].mark.is_none() {
            self.symbols[id].mark = Some(self.mark(at));
        }
        self.operations.push(Operation::Symbol(id, specifier));
        Ok(None)
    }

    fn call(&mut self, cursor: &mut Cursor, function: Function, depth: usize) -> Outcome<Option<Number>> {
        let name = function.name();
        let mut arguments = Vec::new();
        loop {
            if cursor.peek() == Some(b')') {
                let cause = if arguments.is_empty() { "empty" } else { "mismatch of commas in" };
                return Err(cursor.fault(format!("{cause} {name} expression")));
            }
            let (at, argument) = (cursor.start(), self.inner(cursor, depth)?);
            if argument.and_then(Number::float).is_some() {
                return Err(Fault::over(at..cursor.at, NEEDS_INTEGERS));
            }
            arguments.push(argument.map(|number| number.bits));
            if cursor.eat(b')') {
                break;
            } else if !cursor.eat(b',') {
                return Err(cursor.fault(format!("unexpected token in {name} expression")));
            }
        }
        if let Some(arity) = function.arity().filter(|&arity| arity != arguments.len()) {
            return Err(Fault::at(cursor.at - 1, format!("{name} takes {arity} arguments, not {}", arguments.len())));
        }
        self.operations.push(Operation::Call(function, arguments.len() as u32));
        Ok(arguments
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .and_then(|numbers| function.apply(&numbers, self.processor()))
            .map(Number::from))
    }

    /// Gives the symbols that an emitted expression names their turn in the object's table.
    pub fn declare_symbols(&mut self, expression: Expression) {
        for index in expression.start..expression.end {
            if let Operation::Symbol(id, _) = self.operations[index as usize] {
                self.symbols.declare(id);
            }
        }
    }

    /// Whether a literal with this expression counts from its own address. LLVM decides that by the spelling alone.
    pub fn is_pc_relative(&self, expression: Expression) -> bool {
        let mut stack = Vec::new();
        for operation in self.operations_of(expression) {
            let relative = match *operation {
                Operation::Number(_) => false,
                Operation::Symbol(_, specifier) => !specifier.is_some_and(Specifier::is_absolute),
                Operation::Unary(_) => continue,
                Operation::Binary(operator) => {
                    (stack.pop() == Some(true)) | (stack.pop() == Some(true)) && operator != Binary::Subtract
                }
                Operation::Call(_, count) => {
                    stack.truncate(stack.len() - count as usize);
                    false
                }
            };
            stack.push(relative);
        }
        stack == [true]
    }
}

pub(crate) fn not_an_integer(span: Range<usize>) -> Fault {
    Fault::over(span, "expected an integer, not a float")
}
