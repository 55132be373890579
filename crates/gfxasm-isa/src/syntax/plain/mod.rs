//! Short ways for plain instructions, whose operands are all tokens of the tables. Most of real code is plain.
//!
//! They follow the form's plan, and so seldom branch on what an operand is. Whatever they leave goes the general way,
//! and a property test holds the two equal.

mod parser;
mod printer;
#[cfg(test)]
mod tests;

pub(super) use parser::parse;
pub use printer::Planned;
pub(super) use printer::print;
