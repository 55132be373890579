//! Builds the parser's table: from a mnemonic to the forms that it can mean on each class.

use crate::forms::Form;
use crate::hash::{BUCKETS, bucket};
use crate::output::{Strings, emit_array};
use std::collections::BTreeMap;

/// For each name, its forms with the classes that have them.
#[derive(Default)]
pub struct Mnemonics(BTreeMap<String, Vec<(u64, usize)>>);

impl Mnemonics {
    pub fn add_class(&mut self, class: usize, forms: &[Form]) {
        for (name, form) in forms.iter().flat_map(|form| form.names.iter().map(move |&name| (name, form.index))) {
            let meanings = self.0.entry(name.into()).or_default();
            // Sharing an earlier entry must not change the order in which this class tries its forms.
            let after = meanings.iter().rposition(|(classes, _)| classes >> class & 1 != 0).map_or(0, |at| at + 1);
            match meanings[after..].iter_mut().find(|(_, known)| *known == form) {
                Some((classes, _)) => *classes |= 1 << class,
                None => meanings.push((1 << class, form)),
            }
        }
    }

    pub fn emit(&self, strings: &mut Strings, out: &mut String) {
        assert!(self.0.len() < BUCKETS / 2, "the mnemonic table needs more buckets");
        let mut buckets = vec![u16::MAX; BUCKETS];
        let (mut names, mut meanings) = (Vec::new(), Vec::new());
        for (index, (name, forms)) in self.0.iter().enumerate() {
            let mut at = bucket(name.as_bytes());
            while buckets[at] != u16::MAX {
                at = (at + 1) % BUCKETS;
            }
            buckets[at] = index as u16;
            names.push(format!("Mnemonic({}, {}, {})", strings.add(name), meanings.len(), forms.len()));
            meanings.extend(forms.iter().map(|(classes, form)| format!("({classes}, {form})")));
        }
        emit_array(out, "MNEMONIC_BUCKETS", "u16", &buckets.iter().map(u16::to_string).collect::<Vec<_>>());
        emit_array(out, "MNEMONICS", "Mnemonic", &names);
        emit_array(out, "MEANINGS", "(u64, u16)", &meanings);
    }
}
