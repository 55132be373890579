//! What any program needs, once: files, text in and out, escaping, patterns, and threads that keep their order.

mod escaped;
pub mod file;
mod html;
pub mod input;
pub mod json;
pub mod memory;
pub mod parallel;
mod pattern;
mod printed;
pub mod text;

pub use escaped::{Escaped, all_are};
pub use html::HtmlText;
pub use pattern::Pattern;
