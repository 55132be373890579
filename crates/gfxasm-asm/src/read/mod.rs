//! The first stage: text becomes statements, and a statement becomes words, numbers and strings.

pub(crate) mod cursor;
pub(crate) mod dialects;
pub(crate) mod reader;
pub(crate) mod short_lines;
pub(crate) mod source;
mod waivers;
pub(crate) mod words;
