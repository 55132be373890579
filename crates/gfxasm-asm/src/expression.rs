//! Reads expressions. One that is no plain number is kept as a run of operations in postfix order.

use gfxasm_object::{Escaped, relocation};

use crate::assembler::Assembler;
use crate::cursor::{Cursor, float_value};
use crate::diagnostic::{Fault, Outcome};
use crate::functions::{Binary, Function, Unary};
use crate::symbols::{Definition, SymbolId};
use crate::words::is_word;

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

    pub fn expression(&mut self, cursor: &mut Cursor) -> Outcome<Operand> {
        self.operand(cursor, false)
    }

    /// With `primary`, stops before any binary operator.
    #[inline]
    pub fn operand(&mut self, cursor: &mut Cursor, primary: bool) -> Outcome<Operand> {
        let start = self.operations.len();
        let value = if primary { self.primary(cursor, 0) } else { self.whole(cursor, 0) };
        let operand = value.map(|value| match value.or_else(|| self.number_from_variables(start)) {
            Some(number) => Operand::Number(number),
            None => Operand::Later(Expression { start: start as u32, end: self.operations.len() as u32 }),
        });
        if !matches!(operand, Ok(Operand::Later(_))) {
            self.operations.truncate(start);
        }
        operand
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
        let may_be_number = |operation: &Operation| match *operation {
            Operation::Symbol(id, specifier) => {
                specifier.is_none() && matches!(self.symbols[id].definition, Definition::Variable(_))
            }
            _ => true,
        };
        if !self.operations_of(expression).iter().all(may_be_number) {
            return None;
        }
        self.evaluate(expression).ok().filter(|value| !value.uses_layout)?.number()
    }

    /// Each of these pushes operations, and gives their value if they hold only numbers.
    fn whole(&mut self, cursor: &mut Cursor, depth: usize) -> Outcome<Option<i64>> {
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
        mut left: Option<i64>,
        weakest: u8,
        depth: usize,
    ) -> Outcome<Option<i64>> {
        loop {
            let mut ahead = *cursor;
            let Some((operator, length)) = Binary::read(ahead.rest()).filter(|found| found.0.precedence() >= weakest)
            else {
                return Ok(left);
            };
            cursor.at = ahead.at + length;
            let first = self.primary(cursor, depth)?;
            let right = self.binary(cursor, first, operator.precedence() + 1, depth)?;
            self.operations.push(Operation::Binary(operator));
            left = left.zip(right).and_then(|(left, right)| operator.apply(left, right));
        }
    }

    /// As `whole`, but a part that holds only numbers is kept as its value.
    fn inner(&mut self, cursor: &mut Cursor, depth: usize) -> Outcome<Option<i64>> {
        let start = self.operations.len();
        let value = self.whole(cursor, depth + 1)?;
        Ok(value.and_then(|number| {
            self.operations.truncate(start);
            self.number(number)
        }))
    }

    fn number(&mut self, number: i64) -> Option<i64> {
        self.operations.push(Operation::Number(number));
        Some(number)
    }

    fn primary(&mut self, cursor: &mut Cursor, depth: usize) -> Outcome<Option<i64>> {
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
            Some(b'\'') => return Ok(self.number(cursor.character()?.into())),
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
        Ok(value.map(|value| unary.apply(value)))
    }

    /// A number, or a numbered label such as `1f`. A float stands for its 64 bits.
    fn literal(&mut self, cursor: &mut Cursor) -> Outcome<Option<i64>> {
        let start = cursor.at;
        let integer = cursor.integer();
        if integer.is_err() || matches!(cursor.text.get(cursor.at), Some(b'.' | b'e' | b'E' | b'p' | b'P')) {
            let mut again = Cursor { at: start, ..*cursor };
            if let Some(text) = again.float() {
                *cursor = again;
                let value = float_value(text).ok_or_else(|| Fault::at(start, "invalid floating point literal"))?;
                return Ok(self.number(value.to_bits() as i64));
            }
        }
        let number = u64::try_from(integer?)
            .map_err(|_| Fault::over(start..cursor.at, "literal value out of range for directive"))?;
        let forward = match cursor.text[cursor.at..] {
            [b'b' | b'f', next, ..] if next != b'@' && is_word(next) => None,
            [direction @ (b'b' | b'f'), ..] => Some(direction == b'f'),
            _ => None,
        };
        let Some(forward) = forward else { return Ok(self.number(number as i64)) };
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

    fn named(&mut self, cursor: &mut Cursor, word: &[u8], depth: usize) -> Outcome<Option<i64>> {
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

    fn reference(&mut self, name: &[u8], specifier: Option<Specifier>, at: usize) -> Outcome<Option<i64>> {
        let id = self.symbols.named(name);
        self.symbol(id, specifier, at)
    }

    fn symbol(&mut self, id: SymbolId, specifier: Option<Specifier>, at: usize) -> Outcome<Option<i64>> {
        self.named_a_symbol = true;
        if let (Definition::Constant(number), None) = (self.symbols[id].definition, specifier) {
            return Ok(self.number(number));
        }
        self.symbols[id].is_referenced = true;
        if self.symbols[id].location.is_none() {
            self.symbols[id].location = Some(self.location(at));
        }
        self.operations.push(Operation::Symbol(id, specifier));
        Ok(None)
    }

    fn call(&mut self, cursor: &mut Cursor, function: Function, depth: usize) -> Outcome<Option<i64>> {
        let name = function.name();
        let mut arguments = Vec::new();
        loop {
            if cursor.peek() == Some(b')') {
                let cause = if arguments.is_empty() { "empty" } else { "mismatch of commas in" };
                return Err(cursor.fault(format!("{cause} {name} expression")));
            }
            arguments.push(self.inner(cursor, depth)?);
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
            .and_then(|numbers| function.apply(&numbers, self.processor())))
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
