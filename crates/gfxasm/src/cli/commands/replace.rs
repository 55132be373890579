use std::fs;
use std::path::PathBuf;

use gfxasm_object::container::{self, ReplaceError};
use gfxasm_object::{CodeObject, file};

use crate::cli::failure::{Exit, Failure, Outcome, warn};
use crate::cli::input::{Found, Input, Selection};
use crate::cli::{files, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle, or a host library, executable or archive
    file: PathBuf,
    /// The new code object. It replaces the one with the same target and kernels
    object: PathBuf,
    /// The changed copy of FILE, which may be FILE itself
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(mut arguments: Arguments) -> Outcome {
    let (input, bytes) = (Input::read(&arguments.file)?, files::read(&arguments.object)?);
    let unreadable = |cause| Failure::in_file(&arguments.object, cause);
    let new = CodeObject::parse(&bytes).map_err(unreadable)?;
    let target = new.target().map_err(unreadable)?;
    arguments.selection.target.target.get_or_insert(target);
    let likeness = |found: &Found| container::likeness(found.object(), &new);
    input.with_only(&arguments.selection, likeness, |found| {
        let old = found.object();
        if !old.target().is_ok_and(|built| container::fits(built, target)) {
            return Err(Failure::in_file(
                &arguments.object,
                format_args!("it is for {target}, so it cannot replace {}", found.describe()),
            ));
        }
        if new.is_relocatable() && !old.is_relocatable() {
            return Err(Failure::in_file(
                &arguments.object,
                "it is not linked, so it would not load: assemble it with --emit hsaco",
            ));
        }
        let lost = container::lost_kernels(old, &new);
        if let Some(first) = lost.first() {
            let (name, count) = (gfxasm_object::Escaped(first), lost.len());
            warn(
                &arguments.object,
                format_args!("it lacks {count} of the kernels in {}, such as {name}", found.describe()),
            );
        }
        let replacement =
            progress::during("packing", || found.package.replace(&input.file.bytes, found.embedded.entry, &bytes))
                .map_err(|error| match error {
                    ReplaceError::TooLarge { .. } => {
                        Failure::new(Exit::No, format_args!("{}: {error}", files::shown(&input.path)))
                    }
                    _ => Failure::in_file(&input.path, error),
                })?;
        let permissions =
            fs::metadata(&input.path).ok().filter(fs::Metadata::is_file).map(|metadata| metadata.permissions());
        file::write_with(&arguments.output, permissions, |out| replacement.write_to(out))
            .map_err(|error| Failure::io(&arguments.output, error))
    })
}
