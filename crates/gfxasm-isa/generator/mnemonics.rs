//! Builds the parser's tables: from a mnemonic to the forms that it can mean on each class.

use crate::forms::Form;
use crate::hash::SLOTS;
use crate::output::{Strings, emit_array, emit_halves};
use crate::perfect;
use std::collections::BTreeMap;

struct Choice {
    classes: u64,
    form: usize,
    suffix: String,
}

#[derive(Default)]
pub struct Mnemonics {
    by_name: BTreeMap<String, Vec<Choice>>,
    classes: usize,
}

impl Mnemonics {
    pub fn add_class(&mut self, class: usize, forms: &[Form]) {
        self.classes = self.classes.max(class + 1);
        for (name, form) in forms.iter().flat_map(|form| form.names.iter().map(move |&name| (name, form))) {
            let choices = self.by_name.entry(name.into()).or_default();
            // Sharing an earlier entry must not change the order in which this class tries its forms.
            let after = choices.iter().rposition(|choice| choice.classes >> class & 1 != 0).map_or(0, |at| at + 1);
            match choices[after..].iter_mut().find(|choice| choice.form == form.index) {
                Some(choice) => choice.classes |= 1 << class,
                None => {
                    choices.push(Choice { classes: 1 << class, form: form.index, suffix: form.layout.suffix.clone() })
                }
            }
        }
    }

    pub fn emit(&self, strings: &mut Strings, out: &mut String) {
        let (mut names, mut rows) = (Vec::new(), Vec::new());
        // For each name, with and without each suffix: the first choice on each class.
        let mut spellings = BTreeMap::<String, Vec<u16>>::new();
        for (name, choices) in &self.by_name {
            names.push(format!("Mnemonic({}, {}, {})", strings.add(name), rows.len(), choices.len()));
            for (Choice { classes, form, suffix }, later) in choices.iter().zip((0..choices.len()).rev()) {
                let number = u16::try_from(rows.len()).expect("the number of a choice has 16 bits");
                for spelling in [name.clone(), format!("{name}{suffix}")] {
                    let firsts = spellings.entry(spelling).or_insert_with(|| vec![u16::MAX; self.classes]);
                    let own = firsts.iter_mut().enumerate().filter(|(class, _)| classes >> class & 1 != 0);
                    own.for_each(|(_, first)| *first = number.min(*first));
                }
                let spelling = strings.add_with_suffix(name, suffix);
                rows.push(format!("Choice({classes}, {spelling}, {form}, {}, {later})", suffix.len()));
            }
        }
        let slots = perfect::slots(spellings.keys().map(String::as_str), "MNEMONIC_FACTORS", out);
        let (mut numbers, mut first_choices) = (vec![u16::MAX; SLOTS], vec![u16::MAX; self.classes * SLOTS]);
        let mut by_name = self.by_name.keys().zip(0..).peekable();
        for ((spelling, firsts), slot) in spellings.iter().zip(slots) {
            numbers[slot] = by_name.next_if(|(name, _)| *name == spelling).map_or(u16::MAX, |(_, number)| number);
            firsts.iter().enumerate().for_each(|(class, &first)| first_choices[class * SLOTS + slot] = first);
        }
        emit_halves(out, "MNEMONIC_NUMBERS", &numbers);
        emit_halves(out, "FIRST_CHOICES", &first_choices);
        emit_array(out, "MNEMONICS", "Mnemonic", &names);
        emit_array(out, "CHOICES", "Choice", &rows);
    }
}
