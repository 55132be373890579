//! The operations of `tables/meanings.tbl`, and their parameters from `tables/vocabulary.tbl`.

use crate::Instruction;
use core::fmt;

macro_rules! word_enum {
    (#[$about:meta] $name:ident; $(#[doc = $doc:literal] $item:ident $word:literal)*) => {
        #[$about]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $(#[doc = $doc] $item,)* }

        impl $name {
            /// Every value.
            pub const ALL: &[$name] = &[$($name::$item,)*];

            /// The name in lower case, which `Display` gives too.
            pub const fn name(self) -> &'static str {
                match self { $($name::$item => $word,)* }
            }

            /// What it stands for, in a line of words.
            pub const fn meaning(self) -> &'static str {
                match self { $($name::$item => $doc,)* }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

macro_rules! word_set {
    (#[$about:meta] $name:ident; $(#[$doc:meta] $item:ident $word:literal)*) => {
        #[$about]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub(crate) u16);

        const _: () = {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Bit { $($item,)* }

            impl $name {
                $(#[$doc] pub const $item: $name = $name(1 << Bit::$item as u16);)*

                /// Whether it has all that `other` has.
                pub fn contains(self, other: $name) -> bool {
                    self.0 & other.0 == other.0
                }
            }
        };

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let words = [$(($name::$item, $word),)*].into_iter().filter(|(item, _)| self.contains(*item));
                words.enumerate().try_for_each(|(index, (_, word))| write!(f, "{}{word}", if index > 0 { "+" } else { "" }))
            }
        }
    };
}

macro_rules! operations {
    ($($item:ident $(($($parameter:ident: $ty:ty),*))? $word:literal $meaning:literal;)*) => {
        /// What an instruction means, whatever its encoding and its name on a processor. `Display` gives it as the
        /// tables do: `compare(lt,f32)`.
        ///
        /// The sources are a, b and c, in the order of the text. A result that is read first is the last of them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Operation { $(#[doc = $meaning] $item $(($($ty),*))?,)* }

        impl Operation {
            /// The name, without parameters.
            pub fn name(self) -> &'static str {
                match self { $(Operation::$item { .. } => $word,)* }
            }

            /// What it computes, in a line of words.
            pub fn meaning(self) -> &'static str {
                match self { $(Operation::$item { .. } => $meaning,)* }
            }
        }

        impl fmt::Display for Operation {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())?;
                match self { $(Operation::$item $(($($parameter),*))? => parameters(f, &[$($($parameter),*)?]),)* }
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/operations.rs"));

fn parameters(f: &mut fmt::Formatter<'_>, values: &[&dyn fmt::Display]) -> fmt::Result {
    for (index, value) in values.iter().enumerate() {
        write!(f, "{}{value}", if index == 0 { '(' } else { ',' })?;
    }
    if values.is_empty() { Ok(()) } else { f.write_str(")") }
}

/// The sizes of a matrix product: A has `m` rows and `k` columns, and B has `k` rows and `n` columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixShape {
    /// The rows of the result.
    pub m: u8,
    /// The columns of the result.
    pub n: u8,
    /// The products in each sum.
    pub k: u8,
    /// How many separate products one instruction makes.
    pub blocks: u8,
}

impl fmt::Display for MatrixShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.m, self.n, self.k)?;
        if self.blocks > 1 { write!(f, "x{}", self.blocks) } else { Ok(()) }
    }
}

impl Half {
    /// `.l` or `.h`.
    pub fn suffix(self) -> &'static str {
        if self == Half::High { ".h" } else { ".l" }
    }

    #[inline]
    pub(crate) fn of(is_high: bool) -> Half {
        if is_high { Half::High } else { Half::Low }
    }
}

impl Instruction {
    /// What it means. For a dual instruction, that of the first half.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.form().meaning().operation
    }
}
