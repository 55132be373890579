//! Builds the decoder's tables: from the top of the first word to a format, and from its opcode to forms.

use crate::bits::{Bits, Words};
use crate::formats::{Format, Formats};
use crate::forms::Form;
use crate::layouts::Layout;
use crate::output::{Array, emit_array};
use std::collections::{BTreeMap, BTreeSet};

const PREFIX: Bits = Bits(23, 9);

#[derive(Default)]
pub struct Dispatch {
    prefixes: Vec<String>,
    lookups: Array,
    opcodes: Array,
    candidates: Array,
}

impl Dispatch {
    pub fn add_class(&mut self, formats: &Formats, forms: &[Form]) {
        // VOP3P lies within VOP3's prefix on gfx9, so the format that fixes more bits claims it.
        let narrowest = |prefix: u32| {
            let claims = |format: &&Format| prefix & format.key().0.get(PREFIX) == format.key().1.get(PREFIX);
            let fixed = |format: &Format| format.key().0.get(PREFIX).count_ones();
            let most = formats.formats.iter().filter(claims).map(fixed).max()?;
            formats.formats.iter().position(|format| claims(&format) && fixed(format) == most)
        };
        let owners: Vec<_> = (0..=PREFIX.most()).map(narrowest).collect();
        self.lookups.add("Lookup::NONE".into());
        self.opcodes.add("Bucket::EMPTY".into());
        let mut lookups = BTreeMap::new();
        for index in owners.iter().flatten().copied() {
            lookups.entry(index).or_insert_with(|| {
                let own: Vec<_> =
                    forms.iter().filter(|form| owners[form.base.get(PREFIX) as usize] == Some(index)).collect();
                let format = &formats.formats[index];
                let [first, second] = [("op", false), ("opy", true)].map(|(name, second)| {
                    let side = own
                        .iter()
                        .copied()
                        .filter(|form| form.layout.is_second_half == second && !form.layout.is_spelling);
                    self.add_opcodes(format, format.field(name).unwrap_or_default(), side)
                });
                let opcodes = [("op", first), ("opy", second)].map(|(name, first)| {
                    let field = format.field(name).unwrap_or_default();
                    format!("Opcode {{ low: {}, mask: {}, first_bucket: {first} }}", field.low(), field.most())
                });
                let Format { words, source, more, .. } = format;
                self.lookups.add(format!(
                    "Lookup {{ words: {words}, source: {source:?}, more: {more:?}, opcodes: [{}], \
                     alarms: {:?} }}",
                    opcodes.join(", "),
                    alarms(format, &own)
                ))
            });
        }
        let row: Vec<_> = owners.iter().map(|owner| owner.map_or(0, |index| lookups[&index])).collect();
        self.prefixes.push(format!("{row:?}"));
    }

    fn add_opcodes<'a>(&mut self, format: &Format, opcode: Bits, forms: impl Iterator<Item = &'a Form<'a>>) -> usize {
        let mut buckets = vec![Vec::new(); opcode.most() as usize + 1];
        forms.for_each(|form| buckets[form.base.get(opcode) as usize].push(form));
        let mut known = format.key().0;
        known.0[0] &= PREFIX.most() << PREFIX.low();
        known.0[1..].fill(0);
        known.fill(opcode);
        let run = buckets.into_iter().map(|bucket| self.add_bucket(bucket, known, format.words)).collect();
        self.opcodes.add_run(run)
    }

    /// Forms with an extension word come first, then those with the most fixed bits. The prefix and the opcode
    /// have decided the `known` bits.
    fn add_bucket(&mut self, mut forms: Vec<&Form>, known: Words, format_words: u8) -> String {
        let fixed_bits = |form: &Form| form.layout.key.0.iter().map(|word| word.count_ones()).sum::<u32>();
        forms.sort_by_key(|form| (!form.layout.is_extended, std::cmp::Reverse(fixed_bits(form))));
        let extended = forms.iter().filter(|form| form.layout.is_extended).count();
        let (mut run, mut certain) = (Vec::new(), None);
        for (index, form) in forms.iter().enumerate() {
            let later = &forms[index + 1..];
            if let Some(other) = later.iter().find(|other| overlap(form, other)) {
                form.line.fail(format!("has the same encoding as {}", other.names[0]));
            }
            // The format and opcode decide what an instruction is, so a row's last form takes what its others leave.
            let is_last = !later.iter().any(|other| std::ptr::eq(other.line, form.line));
            let relaxed = is_last && !form.layout.is_exact && !form.layout.is_extended;
            let key = if relaxed { form.layout.identity } else { form.layout.key };
            let [mask, value] = [key, form.base & key].map(|words| format!("{:?}", &words.0[..3]));
            let Layout { words: [words, constant], sources, is_first_half, .. } = &form.layout;
            if index == extended && (key & !known).is_zero() && form.layout.words == [format_words, 0] {
                certain = Some(form.index);
            }
            let length = format!("Length({words}, {constant}, {sources:?}, {is_first_half})");
            run.push(format!("Candidate({mask}, {value}, {}, {length})", form.index));
        }
        let candidates = self.candidates.add_run(run) << 10 | extended << 5 | forms.len();
        format!("Bucket({candidates}, {})", certain.unwrap_or(u16::MAX.into()))
    }

    pub fn emit(&self, out: &mut String) {
        emit_array(out, "PREFIXES", "[u16; 512]", &self.prefixes);
        self.lookups.emit(out, "LOOKUPS", "Lookup");
        self.opcodes.emit(out, "BUCKETS", "Bucket");
        self.candidates.emit(out, "CANDIDATES", "Candidate");
    }
}

/// For each source, the bits that are all ones in every code that asks for another word. A zero always matches.
fn alarms(format: &Format, forms: &[&Form]) -> [u64; 3] {
    const LITERALS: u64 = 254;
    const LITERALS_AND_EXTENSIONS: u64 = 233 & 234 & 249 & 250 & LITERALS;
    let sources = forms.iter().flat_map(|form| &form.layout.sources).chain([&format.source]);
    let sources: BTreeSet<u8> = sources.filter(|bits| bits.exists()).map(|bits| bits.low()).collect();
    if sources.len() > 3 || format.more.exists() || forms.iter().any(|form| form.layout.is_first_half) {
        return [0; 3];
    }
    let extends = |low: u8| format.source.width() == 9 && low == format.source.low();
    let mut masks =
        sources.into_iter().map(|low| (if extends(low) { LITERALS_AND_EXTENSIONS } else { LITERALS }) << low);
    std::array::from_fn(|_| masks.next().unwrap_or(u64::MAX))
}

/// Whether two rows claim the same words, with neither more specific.
fn overlap(form: &Form, other: &Form) -> bool {
    let (mine, theirs) = (form.layout.key, other.layout.key);
    let narrower = mine != theirs && (theirs & !mine).is_zero();
    !std::ptr::eq(form.line, other.line) && ((form.base ^ other.base) & mine & theirs).is_zero() && !narrower
}
