//! Finds the factors of a perfect hash.

use crate::hash::{self, GROUPS, SLOTS};
use crate::output::emit_halves;

/// Emits the factors under `name`, and gives each text's slot.
pub fn slots<'a>(texts: impl Iterator<Item = &'a str>, name: &str, out: &mut String) -> Vec<usize> {
    let hashes: Vec<_> = texts.map(|text| hash::of_text(text.as_bytes())).collect();
    let mut groups = vec![Vec::new(); GROUPS];
    hashes.iter().for_each(|&hash| groups[hash::group(hash)].push(hash));
    // A large group needs many free slots at once, so it goes first.
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let (mut factors, mut is_taken) = (vec![0; GROUPS], vec![false; SLOTS]);
    for group in groups.iter().filter(|group| !group.is_empty()) {
        let fits = |&factor: &u16| {
            let slots = || group.iter().map(|&hash| hash::slot(hash, factor));
            slots().enumerate().all(|(index, slot)| !is_taken[slot] && !slots().take(index).any(|other| other == slot))
        };
        let factor = (1..=u16::MAX).find(fits);
        let factor = factor.unwrap_or_else(|| panic!("no factor for {name}: hash.rs needs more slots or another hash"));
        group.iter().for_each(|&hash| is_taken[hash::slot(hash, factor)] = true);
        factors[hash::group(group[0])] = factor;
    }
    emit_halves(out, name, &factors);
    hashes.iter().map(|&hash| hash::slot(hash, factors[hash::group(hash)])).collect()
}
