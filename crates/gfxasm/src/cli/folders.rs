//! Several `FILE` arguments, of which any may be a folder.

use std::io;
use std::path::{Path, PathBuf};

use gfxasm_object::container::{self, Search};
use gfxasm_support::input;
use walkdir::WalkDir;

use crate::cli::failure::{Failure, Outcome};
use crate::cli::files;
use crate::cli::input::{Input, Selection};

const SOURCE_ENDINGS: [&str; 2] = ["s", "asm"];

/// Calls `visit` for each file, with its lines. A failure is reported at once, and the worst decides the outcome.
pub fn for_each_input(paths: &[PathBuf], selection: &Selection, mut visit: impl FnMut(&Input) -> Outcome) -> Outcome {
    let mut worst = None;
    let mut note = |outcome: Outcome| worst = worst.max(outcome.err().map(Failure::report));
    for path in paths {
        if gfxasm_support::file::is_standard_stream(path) || !path.is_dir() {
            note(Input::read_with_lines(path, selection).and_then(|input| visit(&input)));
            continue;
        }
        let is_shown =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut is_empty = true;
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown) {
            let found = match entry {
                Ok(entry) if entry.file_type().is_file() => open_if_chosen(entry.path(), selection).transpose(),
                Ok(_) => None,
                Err(error) => {
                    let place = error.path().unwrap_or(path).to_owned();
                    Some(Err(Failure::unread(&place, error.into_io_error().unwrap_or(io::ErrorKind::Other.into()))))
                }
            };
            is_empty &= found.is_none();
            note(found.map_or(Ok(()), |input| visit(&input?)));
        }
        if is_empty {
            let wanted = selection.choice().to_string();
            let chosen = if wanted.is_empty() { wanted } else { format!(" for {wanted}") };
            note(Err(Failure::in_file(path, format_args!("this folder has no code object or AMDGPU source{chosen}"))));
        }
    }
    worst.map_or(Ok(()), |exit| Err(Failure::passed_on(exit)))
}

/// A file in a folder counts only if it has a code object that the selection chooses, or is damaged.
fn open_if_chosen(path: &Path, selection: &Selection) -> Outcome<Option<Input>> {
    let bytes = files::read(path)?;
    let choice = selection.choice();
    let input = match crate::File::is_source(&bytes) {
        false => Input { path: path.to_owned(), file: crate::File::binary(bytes) },
        true => {
            let has_ending = |ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
            if !SOURCE_ENDINGS.into_iter().any(has_ending) {
                return Ok(None);
            }
            let mut own = selection.clone();
            match input::decode_to_string(&bytes).contains(".amdgcn_target") {
                true => (own.target.target, own.target.wave) = (None, None),
                false if selection.target.target.is_none() => return Ok(None),
                false => {}
            }
            Input::read_with_lines(path, &own)?
        }
    };
    let fits = |found: container::Candidate| {
        let is_for = |target| found.embedded().is_ok_and(|it| container::is_for(&it.object, target));
        found.is_chosen && choice.target.is_none_or(is_for)
    };
    let counts = Search::new(&input.file.bytes, choice).any(|found| found.map_or(true, fits));
    Ok(counts.then_some(input))
}
