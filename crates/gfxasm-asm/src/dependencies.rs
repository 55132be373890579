//! Dependency files, which tell `make` and `ninja` to assemble again when an included file changes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gfxasm_support::{Escaped, file};

/// One rule in the syntax of `make`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Dependencies {
    /// What is made, already in the syntax of `make`. See [`Dependencies::quoted`].
    pub targets: Vec<Vec<u8>>,
    /// The inputs. Standard input is left out of the rule.
    pub inputs: Vec<PathBuf>,
    /// What they include.
    pub included: Vec<PathBuf>,
    /// Whether each included file gets an empty rule, so that `make` goes on after it is deleted.
    pub has_empty_rules: bool,
}

impl Dependencies {
    /// A path in the syntax of `make`, which cannot hold a line break.
    pub fn quoted(path: &Path) -> Result<Vec<u8>, String> {
        let (bytes, mut quoted) = (path.as_os_str().as_encoded_bytes(), Vec::new());
        for (at, &byte) in bytes.iter().enumerate() {
            match byte {
                b'\n' | b'\r' => return Err(format!("a dependency file cannot name '{}'", Escaped(bytes))),
                b' ' | b'\t' | b'#' => {
                    let backslashes = bytes[..at].iter().rev().take_while(|&&earlier| earlier == b'\\').count();
                    quoted.resize(quoted.len() + backslashes + 1, b'\\');
                }
                b'$' => quoted.push(b'$'),
                _ => {}
            }
            quoted.push(byte);
        }
        Ok(quoted)
    }

    /// The file's contents.
    pub fn text(&self) -> Result<Vec<u8>, String> {
        let (mut text, mut empty_rules, mut seen) = (self.targets.join(&b' '), Vec::new(), HashSet::new());
        text.push(b':');
        let inputs = self.inputs.iter().filter(|path| !file::is_standard_stream(path)).map(|path| (path, false));
        for (path, is_included) in inputs.chain(self.included.iter().map(|path| (path, true))) {
            if seen.insert(path) {
                let name = Dependencies::quoted(path)?;
                text.extend([if seen.len() == 1 { &b" "[..] } else { b" \\\n  " }, &name].concat());
                empty_rules.extend((is_included && self.has_empty_rules).then(|| [&name[..], b":\n"].concat()));
            }
        }
        Ok([text, b"\n".to_vec(), empty_rules.concat()].concat())
    }
}
