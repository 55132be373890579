//! Errors and warnings in text.

use crate::legality::Rule;
use alloc::{boxed::Box, string::String};
use core::{fmt, ops::Range};

/// What is wrong with some text, and where. `Display` gives the message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    span: Range<usize>,
    message: String,
    hint: Option<String>,
    rule: Option<Rule>,
}

impl ParseError {
    /// For implementations of [`Expressions`](crate::Expressions).
    pub fn new(span: Range<usize>, message: impl Into<String>) -> ParseError {
        ParseError(Box::new(Details { span, message: message.into(), hint: None, rule: None }))
    }

    pub(crate) fn with_hint(mut self, hint: Option<String>) -> ParseError {
        self.0.hint = hint;
        self
    }

    pub(crate) fn with_rule(mut self, rule: Rule) -> ParseError {
        self.0.rule = Some(rule);
        self
    }

    /// The bytes of the text that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to write instead.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The name of the broken rule, for [`Dialect::allow`](crate::Dialect::allow) and `illegal(...)`.
    pub fn rule(&self) -> Option<&'static str> {
        self.0.rule.map(Rule::name)
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl core::error::Error for ParseError {}
