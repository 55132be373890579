//! Constants that are added to the program counter: where each leads, and whether it can follow its target.

use std::collections::BTreeMap;

use gfxasm_object::relocation;

use super::operation::literal_value;
use super::state::{Sum, Term, Value};
use super::{Addresses, Doubt};
use crate::{Content, Form, Program, Reference, Region, Relocated};

/// The directions in which the code around a sum lets it reach.
#[derive(Clone, Copy, Default)]
struct Reach {
    forward: bool,
    backward: bool,
    /// The code looks at the sign, and has a path for each.
    drops_sign: bool,
}

pub(super) struct Sums<'s> {
    /// Without one, only the region's own code is known, and no relocation.
    program: Option<&'s Program<'s>>,
    region: &'s Region<'s>,
    /// By the instruction that holds the constant.
    references: BTreeMap<u64, Reference>,
    reaches: BTreeMap<u64, Reach>,
    /// The true references of the sums whose high half is not the sign of their low half.
    far: Vec<Reference>,
    pub found: Addresses,
}

impl<'s> Sums<'s> {
    pub fn new(program: Option<&'s Program<'s>>, region: &'s Region<'s>) -> Sums<'s> {
        Sums {
            program,
            region,
            references: BTreeMap::new(),
            reaches: BTreeMap::new(),
            far: Vec::new(),
            found: Addresses::default(),
        }
    }

    pub fn doubt(&mut self, site: u64, doubt: Doubt) {
        self.found.doubts.entry(site).or_insert(doubt);
    }

    /// The literal of the instruction at an offset, with a bias.
    pub fn literal_at(&self, (site, bias): (u64, i64)) -> Option<Term> {
        let bytes = self.region.bytes.get(site.checked_sub(self.region.offset)? as usize..)?;
        let value = literal_value(self.region.codec.decode(bytes).ok()?.literal()?);
        Some(Term { site, value: value.wrapping_add(bias), bias: Some(bias), is_absolute: false })
    }

    fn relocation(&self, term: Term) -> Option<&'s Relocated<'s>> {
        self.program?
            .relocations_in(self.region.section, term.site + 4, term.site + 8)
            .first()
            .filter(|_| term.bias.is_some())
    }

    fn target(&self, sum: Sum) -> u64 {
        let is_negated = sum.is_subtracted && !sum.term.is_absolute;
        let start = (self.region.address - self.region.offset).wrapping_add(sum.base);
        start.wrapping_add_signed(if is_negated { sum.term.value.wrapping_neg() } else { sum.term.value })
    }

    fn claim(&mut self, site: u64, sum: Sum, form: Form) {
        let reference = Reference { site, base: sum.base, target: self.target(sum), form };
        if *self.references.entry(site).or_insert(reference) != reference {
            self.doubt(site, Doubt::Sum);
        }
    }

    /// Notes the low half of a sum, and gives the address.
    pub fn low(&mut self, sum: Sum) -> Value {
        let term = sum.term;
        let is_negated = sum.is_subtracted && !term.is_absolute;
        let form = match term.bias {
            None => Form::Fixed,
            Some(_) if is_negated => Form::NegatedLow,
            Some(bias) => Form::Low { bias },
        };
        let is_plain = term.bias.unwrap_or(0) == 0;
        if is_negated && !is_plain || term.is_absolute && !sum.is_subtracted {
            self.doubt(term.site, Doubt::Sum);
        }
        if term.is_absolute {
            self.reaches.entry(term.site).or_default().drops_sign = true;
        }
        self.claim(term.site, sum, form);
        let (target, outside) =
            (self.references[&term.site].target, Value::Outside { site: term.site, is_loaded: false });
        let Some(program) = self.program else {
            let distance = target.wrapping_sub(self.region.address);
            let place = (self.region.section, self.region.offset.wrapping_add(distance));
            let is_inside = distance < self.region.bytes.len() as u64;
            return if is_inside { Value::Label { place: Some(place), is_spent: false } } else { outside };
        };
        let object = program.object();
        let place = match self.relocation(term) {
            None => program.locate(self.region.section, target),
            Some((entry, symbol)) => {
                use relocation::{GOTPCREL, GOTPCREL32_LO, REL32, REL32_LO, REL64};
                let is_direct = matches!(entry.kind, REL32_LO | REL32 | REL64);
                if sum.is_subtracted || !is_plain || !(is_direct || matches!(entry.kind, GOTPCREL32_LO | GOTPCREL)) {
                    self.doubt(term.site, Doubt::Sum);
                }
                let excess = entry.addend.unwrap_or(0).wrapping_sub(entry.offset.wrapping_sub(sum.base) as i64);
                let home = symbol.as_ref().filter(|_| is_direct).and_then(|symbol| object.place(symbol));
                home.map(|(section, start)| (section.index, start.wrapping_add_signed(excess)))
            }
        };
        let Some(place) = place.filter(|place| object.sections()[place.0].is_code()) else { return outside };
        let region = program.function_at(place).or_else(|| program.region_index(place));
        match region.map(|index| &program.regions()[index]) {
            Some(region) if region.content == Content::Data => outside,
            // In a stripped file, code with no symbol can hold many functions.
            Some(region) if region.function.is_none() && region.offset != self.region.offset => Value::Function(place),
            Some(region) if region.offset == place.1 => Value::Function(place),
            _ => Value::Label { place: Some(place), is_spent: false },
        }
    }

    /// Notes the constant that completes a sum.
    pub fn high(&mut self, sum: Sum, high: Term, is_subtracted: bool) {
        if high.value != sum.term.value >> 32 && !sum.term.is_absolute && (sum.is_direct || high.bias.is_some()) {
            self.note_far(sum, high);
        }
        let is_relocated = self.relocation(sum.term).is_some();
        let is_signed = matches!(high.value, 0 | -1);
        let goes_back = (high.value == -1) != is_subtracted;
        if is_subtracted != sum.is_subtracted || high.is_absolute || high.bias.unwrap_or(0) != 0 {
            self.doubt(high.site, Doubt::Sum);
        } else if self.relocation(high).is_some() {
            self.claim(high.site, sum, Form::High);
        } else if !is_signed {
            self.doubt(high.site, Doubt::Sum);
        } else if high.bias.is_none() || sum.term.is_absolute || sum.term.bias.is_none() || is_relocated {
            self.limit(sum, goes_back);
        } else if (high.value == -1) == (sum.term.value < 0) {
            self.claim(high.site, sum, if is_subtracted { Form::NegatedHigh } else { Form::High });
        } else {
            self.doubt(high.site, Doubt::Sum);
        }
    }

    fn note_far(&mut self, sum: Sum, high: Term) {
        let value = high.value << 32 | sum.term.value & 0xffff_ffff;
        let target = self.target(Sum { term: Term { value, ..sum.term }, ..sum });
        let low = Reference { target, ..self.references[&sum.term.site] };
        let form = if sum.is_subtracted { Form::NegatedHigh } else { Form::High };
        self.far.push(low);
        self.far.extend(high.bias.map(|_| Reference { site: high.site, form, ..low }));
    }

    /// Where each constant leads, whether or not it could follow its target.
    pub fn into_references(mut self) -> BTreeMap<u64, Reference> {
        self.references.extend(self.far.into_iter().map(|reference| (reference.site, reference)));
        self.references
    }

    /// Notes that a sum is right only while its target stays on one side.
    pub fn limit(&mut self, sum: Sum, goes_back: bool) {
        let reach = self.reaches.entry(sum.term.site).or_default();
        *if goes_back { &mut reach.backward } else { &mut reach.forward } = true;
    }

    pub fn finish(mut self) -> Addresses {
        for (site, reach) in std::mem::take(&mut self.reaches) {
            let reference = self.references[&site];
            let start = (self.region.address - self.region.offset).wrapping_add(reference.base);
            let distance = reference.target.wrapping_sub(start) as i64;
            let is_wrong = reach.forward && distance < 0 || reach.backward && distance > 0;
            if reach.drops_sign && reach.forward && reach.backward {
                continue;
            } else if is_wrong && self.program.is_none_or(|program| program.is_settled(self.region, &reference)) {
                self.doubt(site, Doubt::Sum);
            } else {
                self.found.one_sided.insert(site, reach.backward);
            }
        }
        Addresses { sums: self.references.into_values().collect(), ..self.found }
    }
}
