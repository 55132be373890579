//! The parser's tables: from a mnemonic to the forms that it can mean.

use super::sixteen::same;
use super::{CHOICES, FIRST_CHOICES, Form, MNEMONIC_FACTORS, MNEMONIC_NUMBERS, MNEMONICS, Text, first_of, hash};

/// A name, and the first and the count of its entries in `CHOICES`.
pub(crate) struct Mnemonic(pub(super) Text, pub(super) u32, pub(super) u16);

impl Mnemonic {
    #[inline(always)]
    pub fn find(name: &[u8]) -> Option<&'static Mnemonic> {
        let number = MNEMONIC_NUMBERS.at(MNEMONIC_FACTORS.slot_of(hash::of_text(name)));
        MNEMONICS.get(usize::from(number)).filter(|entry| entry.0.is(name))
    }

    pub fn name(&self) -> &'static str {
        self.0.as_str()
    }

    /// Those of all classes.
    #[inline]
    pub fn choices(&self) -> &'static [Choice] {
        &CHOICES[self.1 as usize..][..self.2.into()]
    }

    /// In the order in which the parser tries them.
    #[inline]
    pub fn forms(&self, class: u8) -> impl Iterator<Item = u16> + use<> {
        self.choices().iter().filter(move |choice| choice.is_on(class)).map(Choice::form)
    }
}

/// What a name can mean: the classes on which it does, the name with the form's suffix after it, the form, the length
/// of that suffix, and how many more choices the name has.
pub(crate) struct Choice(pub(super) u64, pub(super) Text, pub(super) u16, pub(super) u8, pub(super) u8);

/// The choices of one spelling on one class, from the current one on.
#[derive(Clone, Copy)]
pub(crate) struct Choices {
    number: usize,
    pub form: u16,
    has_suffix: bool,
}

impl Choice {
    #[inline(always)]
    pub fn form(&self) -> u16 {
        self.2
    }

    #[inline(always)]
    fn is_on(&self, class: u8) -> bool {
        self.0 >> class & 1 != 0
    }
}

impl Choices {
    /// For the first `length` of these bytes, which are a mnemonic with or without a suffix.
    #[inline(always)]
    pub fn of(class: u8, bytes: &[u8; 32], length: usize) -> Option<Choices> {
        let word: [u64; 4] = first_of(bytes, length);
        let slot = MNEMONIC_FACTORS.slot_of(hash::of_pieces(word));
        let number = usize::from(FIRST_CHOICES.at(usize::from(class) * hash::SLOTS + slot));
        let &Choice(_, name, form, suffix, _) = CHOICES.get(number)?;
        let half = |index: usize| same(&bytes.as_chunks().0[index], &name.first_32().as_chunks().0[index]);
        let common = (half(0) | half(1) << 16).trailing_ones() as usize;
        let has_suffix = length != name.len();
        let whole = name.len() + usize::from(suffix) * usize::from(has_suffix);
        ((common >= length) & (whole == length)).then_some(Choices { number, form, has_suffix })
    }

    #[inline(never)]
    pub fn next(self, class: u8) -> Option<Choices> {
        let encoding = |form: u16| Form::at(form).layout().encoding;
        let mut later = CHOICES.iter().enumerate().skip(self.number + 1).take(CHOICES[self.number].4.into());
        let fits =
            |choice: &Choice| choice.is_on(class) && (!self.has_suffix || encoding(choice.2) == encoding(self.form));
        later.find(|(_, choice)| fits(choice)).map(|(number, choice)| Choices { number, form: choice.2, ..self })
    }
}
