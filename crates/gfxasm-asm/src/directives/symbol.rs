//! Directives that define symbols or describe them.

use gfxasm_isa::Feature;
use gfxasm_object::CodeObject;
use gfxasm_object::elf::consts::*;
use gfxasm_support::Escaped;

use crate::assembler::Assembler;
use crate::assembler::sections::{GapKind, Pattern};
use crate::assembler::symbols::{Definition, Size, SymbolId};
use crate::assembler::target::RegisterCounts;
use crate::diagnostic::{Fault, Outcome};
use crate::expressions::expression::{Operand, Operation, TypedOperand, not_an_integer};
use crate::output::listing::list;
use crate::read::cursor::Cursor;

const TYPES: [(&str, &str, u8); 6] = [
    ("notype", "STT_NOTYPE", STT_NOTYPE),
    ("object", "STT_OBJECT", STT_OBJECT),
    ("common", "STT_COMMON", STT_OBJECT),
    ("function", "STT_FUNC", STT_FUNC),
    ("gnu_indirect_function", "STT_GNU_IFUNC", STT_GNU_IFUNC),
    ("tls_object", "STT_TLS", STT_TLS),
];

impl Assembler<'_> {
    /// `name = expression`. `kept` marks the spellings after which llvm-mc lists `.no_dead_strip`.
    pub fn assign(&mut self, name: &[u8], at: usize, cursor: &mut Cursor, redefinable: bool, kept: bool) -> Outcome {
        let start = cursor.start();
        let value = self.typed_operand(cursor, false).and_then(|value| cursor.end().map(|()| value));
        if name == b"." {
            let target = match value? {
                TypedOperand::Number(number) if number.float().is_some() => {
                    return Err(not_an_integer(start..cursor.at));
                }
                target => target.untyped(),
            };
            self.add_gap(GapKind::Origin { target, pattern: Pattern::ZERO }, start);
            return Ok(());
        }
        let mut id = self.symbols.named(name);
        let value = value.inspect_err(|_| {
            // Every later use would otherwise be an error too.
            if self.strict && !self.symbols[id].is_defined() {
                (self.symbols[id].definition, self.symbols[id].is_redefinable) = (Definition::Constant(0), true);
            }
        })?;
        if self.symbols[id].is_defined() {
            if !redefinable || !self.symbols[id].is_redefinable {
                let fault = Fault::over(at..at + name.len(), format!("redefinition of '{}'", Escaped(name)));
                return Err(fault.earlier(self.location_of(id)));
            }
            id = self.symbols.renewed(id);
        }
        let definition = match value {
            TypedOperand::Number(number) => {
                self.symbols[id].number_kind = number.kind;
                Definition::Constant(number.bits)
            }
            TypedOperand::Later(expression) => {
                self.declare_symbols(expression);
                Definition::Variable(expression)
            }
        };
        self.define(id, definition, start);
        self.symbols[id].is_redefinable = redefinable;
        if self.symbols[id].counts_registers {
            self.register_counts = RegisterCounts::default();
        }
        if self.options.listing.is_some() {
            self.list_assignment(id, kept);
        }
        Ok(())
    }

    /// What `.ifdef` asks: what depends on an undefined symbol is undefined too.
    pub(super) fn has_value(&mut self, id: SymbolId) -> bool {
        match self.symbols[id].definition {
            Definition::Undefined | Definition::Common { .. } => false,
            Definition::Variable(expression) => {
                !self.awaits_definition(expression)
                    && self
                        .evaluate(expression)
                        .is_ok_and(|value| value.plus.is_none_or(|term| term.position.is_some()))
            }
            _ => true,
        }
    }

    /// Reads a name, and gives its symbol a turn in the object.
    pub(super) fn declared(&mut self, cursor: &mut Cursor) -> Outcome<SymbolId> {
        let (at, id) = (cursor.start(), self.symbols.named(cursor.expect_name()?));
        if self.symbols.declare(id).mark.is_none() {
            self.symbols[id].mark = Some(self.mark(at));
        }
        Ok(id)
    }

    pub(super) fn bind(&mut self, at: usize, cursor: &mut Cursor, binding: u8) -> Outcome {
        let (directive, name) = [("local", "LOCAL"), ("globl", "GLOBAL"), ("weak", "WEAK")][usize::from(binding)];
        self.each(cursor, |this, cursor| {
            let id = this.declared(cursor)?;
            list!(this, "\t.{directive}\t{}", this.symbol_text(id));
            if this.symbols[id].binding.replace(binding).is_some_and(|before| before != binding) {
                let fault = Fault::at(at, format!("{} changed binding to STB_{name}", Escaped(this.symbols.name(id))));
                if binding == STB_WEAK { this.warning(fault) } else { this.error(fault) }
            }
            Ok(())
        })
    }

    pub(super) fn set_visibility(&mut self, cursor: &mut Cursor, visibility: u8) -> Outcome {
        self.each(cursor, |this, cursor| {
            let id = this.declared(cursor)?;
            this.symbols[id].visibility = visibility;
            list!(
                this,
                "\t.{}\t{}",
                ["", "internal", "hidden", "protected"][usize::from(visibility)],
                this.symbol_text(id)
            );
            Ok(())
        })
    }

    pub(super) fn set_type(&mut self, cursor: &mut Cursor) -> Outcome {
        let id = self.declared(cursor)?;
        cursor.eat(b',');
        let _ = cursor.eat(b'@') || cursor.eat(b'%') || cursor.eat(b'#');
        let (at, name) = (cursor.start(), cursor.name().unwrap_or_default());
        let strength = |kind: u8| TYPES.iter().position(|row| row.2 == kind).unwrap_or(TYPES.len());
        let row = TYPES.iter().find(|row| row.0.as_bytes() == name || row.1.as_bytes() == name);
        let (name, _, kind) = *row.ok_or_else(|| Fault::over(at..cursor.at, "unsupported attribute"))?;
        if strength(kind) > strength(self.symbols[id].kind) {
            self.symbols[id].kind = kind;
        }
        list!(self, "\t.type\t{},@{name}", self.symbol_text(id));
        cursor.end()
    }

    pub(super) fn mark_kernel(&mut self, cursor: &mut Cursor) -> Outcome {
        let id = self.declared(cursor)?;
        self.symbols[id].kind = CodeObject::STT_HSA_KERNEL;
        self.reset_register_counts();
        Ok(())
    }

    pub(super) fn set_size(&mut self, cursor: &mut Cursor) -> Outcome {
        let id = self.symbols.named(cursor.expect_name()?);
        cursor.comma()?;
        let (at, size) = (cursor.start(), self.typed_operand(cursor, false)?);
        match size {
            TypedOperand::Number(number) if number.float().is_some() => return Err(not_an_integer(at..cursor.at)),
            TypedOperand::Number(number) if number.is_negative() => {
                self.cut(Fault::at(at, "a size cannot be negative"))
            }
            _ => {}
        }
        let size = size.untyped();
        self.symbols[id].size = Some(match size {
            Operand::Number(number) => Size::Known(number as u64),
            Operand::Later(expression) => Size::Computed(expression),
        });
        list!(self, "\t.size\t{}, {}", self.symbol_text(id), self.operand_text(size));
        cursor.end()
    }

    /// The start of `.comm` and `.amdgpu_lds`: a new object's symbol and size.
    fn new_object(&mut self, cursor: &mut Cursor) -> Outcome<(SymbolId, usize, u64)> {
        let (at, id) = (cursor.start(), self.declared(cursor)?);
        if self.symbols[id].is_defined() && !matches!(self.symbols[id].definition, Definition::Common { .. }) {
            return Err(Fault::over(at..cursor.at, "invalid symbol redefinition").earlier(self.location_of(id)));
        }
        cursor.comma()?;
        let (at, size) = (cursor.start(), self.absolute(cursor)?);
        Ok((id, at, u64::try_from(size).map_err(|_| Fault::at(at, "size must be non-negative"))?))
    }

    fn define_common(&mut self, id: SymbolId, size: u64, definition: Definition) -> Outcome {
        let symbol = &mut self.symbols[id];
        if symbol.is_defined() && (symbol.definition, symbol.size) != (definition, Some(Size::Known(size))) {
            return Err(
                Fault::at(0, "the symbol is redeclared with another size or alignment").earlier(self.location_of(id))
            );
        }
        (symbol.kind, symbol.size) = (STT_OBJECT, Some(Size::Known(size)));
        self.define(id, definition, 0);
        Ok(())
    }

    pub(super) fn common(&mut self, cursor: &mut Cursor, is_local: bool) -> Outcome {
        let (id, _, size) = self.new_object(cursor)?;
        let given = cursor.eat(b',');
        let (at, power) = (cursor.start(), if given { self.absolute(cursor)? } else { 0 });
        if given && is_local {
            return Err(Fault::at(at, "alignment not supported on this target"));
        } else if !(0..32).contains(&power) {
            return Err(
                Fault::at(at, "invalid alignment value").hint("it is a power of two's exponent, 0 to 31".to_owned())
            );
        }
        cursor.end()?;
        match is_local {
            true => list!(self, "\t.lcomm\t{},{size}", self.symbol_text(id)),
            false => list!(self, "\t.comm\t{},{size},{power}", self.symbol_text(id)),
        }
        if !is_local && self.symbols[id].binding != Some(STB_LOCAL) {
            return self.define_common(id, size, Definition::Common { align: 1 << power, lds: false });
        }
        self.symbols[id].binding = Some(STB_LOCAL);
        let bss = self.plain_section(".bss");
        self.within(bss, |this| {
            this.align(1 << power, u64::MAX, Pattern::ZERO)?;
            this.define_common(id, size, Definition::Label(this.position()))?;
            this.emit_pattern(Pattern::ZERO, size)
        })
    }

    pub(super) fn local_data_share(&mut self, cursor: &mut Cursor) -> Outcome {
        let was_declared = self.symbols.find({ *cursor }.expect_name()?).is_some_and(|id| self.symbols[id].rank > 0);
        let (id, at, size) = self.new_object(cursor)?;
        let processor = self.processor();
        let limit = match processor.version().0 {
            _ if processor.has(Feature::Gfx1250) => 320 << 10,
            _ if processor.has(Feature::Gfx950) => 160 << 10,
            ..=6 => 32 << 10,
            10.. if !self.options.compute_unit_mode => 128 << 10,
            _ => 64 << 10,
        };
        if size > limit {
            return Err(Fault::at(at, "size is too large").hint(format!("{processor} has {limit} bytes of LDS")));
        }
        let given = cursor.eat(b',');
        let (at, align) = (cursor.start(), if given { self.absolute(cursor)? } else { 4 });
        if align <= 0 || !(align as u64).is_power_of_two() {
            return Err(Fault::at(at, "alignment must be a power of two"));
        } else if align >= 1 << 31 {
            return Err(Fault::at(at, "alignment is too large"));
        }
        cursor.end()?;
        list!(self, "\t.amdgpu_lds {}, {size}, {align}", self.symbol_text(id));
        self.define_common(id, size, Definition::Common { align: align as u64, lds: true })?;
        // The directive alone does not put the symbol in the object.
        if !was_declared {
            self.symbols[id].rank = 0;
        }
        Ok(())
    }

    pub(super) fn weak_alias(&mut self, cursor: &mut Cursor) -> Outcome {
        let (at, alias) = (cursor.start(), self.symbols.named(cursor.expect_name()?));
        if self.symbols[alias].is_defined() {
            return Err(Fault::over(at..cursor.at, "the symbol is already defined").earlier(self.location_of(alias)));
        }
        cursor.comma()?;
        let target = self.symbols.named(cursor.expect_name()?);
        (self.symbols[target].is_referenced, self.symbols[target].is_weakly_named) = (true, true);
        let expression = self.compose(&[Operation::Symbol(target, None)]);
        self.symbols[alias].is_weak_alias = true;
        self.define(alias, Definition::Variable(expression), at);
        Ok(())
    }

    pub(super) fn mark_significant(&mut self, cursor: &mut Cursor, names_symbol: bool) -> Outcome {
        let id = if names_symbol { Some(self.symbols.named(cursor.expect_name()?)) } else { None };
        self.address_significant.get_or_insert_default().extend(id);
        Ok(())
    }
}
