use std::path::PathBuf;

use gfxasm_analysis::lift::{self, LiftError};
use gfxasm_object::container;
use gfxasm_support::file::write_draft;

use crate::cli::failure::{Failure, Outcome, warn};
use crate::cli::input::{Input, Selection};
use crate::cli::progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// A code object, or a file that holds some, of which the options must choose one
    file: PathBuf,
    /// The source file; - is standard output
    #[arg(short, long, value_name = "OUT.s", default_value = "-")]
    output: PathBuf,
    /// Write only what llvm-mc 22 accepts. The code is the same, but the file around it is not
    #[arg(long)]
    portable: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Arguments { file, output, portable, selection }: Arguments) -> Outcome {
    gfxasm_support::memory::keep_freed_pages();
    Input::read_or_assemble(&file, &selection)?.with_only(
        &selection,
        |_| (),
        |found| {
            // `--target gfx942` also stands for a file's gfx942:xnack-, whose modes the source must keep.
            let mut selection = selection.clone();
            selection.target.target.take_if(|wanted| container::is_for(found.object(), *wanted));
            let program = found.program(&selection)?;
            let write = if portable { lift::write_portable } else { lift::write_exact };
            let written = write_draft(&output, |draft| {
                let warnings = progress::during("lifting", || write(&program, draft))?;
                warnings.iter().for_each(|warning| warn(&file, warning));
                Ok(())
            });
            written.map_err(|error| match error.downcast::<LiftError>() {
                Ok(refusal) => Failure::in_file(&file, refusal),
                Err(error) => Failure::unwritten(&output, error),
            })
        },
    )
}
