use std::fs;
use std::io::Write;
use std::path::PathBuf;

use gfxasm_analysis::starter;
use gfxasm_support::file;

use crate::cli::arguments::TargetArguments;
use crate::cli::failure::{Failure, Outcome};
use crate::cli::files::{self, shown};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for kernel.s and launch.toml. It is made if there is none
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    target: TargetArguments,
}

pub fn run(Arguments { folder, target }: Arguments) -> Outcome {
    let target = target.given()?.ok_or_else(|| Failure::usage("name the kernel's processor, as in --target gfx942"))?;
    if file::is_standard_stream(&folder) {
        return Err(Failure::usage("`new` writes two files, so it needs a folder"));
    }
    let [kernel, launch] = ["kernel.s", "launch.toml"].map(|name| folder.join(name));
    if let Some(existing) = [&kernel, &launch].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Failure::in_file(existing, "it exists already; choose another folder"));
    }
    fs::create_dir_all(&folder).map_err(|error| Failure::unwritten(&folder, error))?;
    files::write(&kernel, starter::kernel(target).as_bytes())?;
    files::write(&launch, starter::LAUNCH.as_bytes())?;
    let [kernel, launch] = [&kernel, &launch].map(|path| shown(path));
    Ok(writeln!(files::stdout(), "wrote {kernel} and {launch}\nto run it: gfxasm run {kernel} --launch {launch}")?)
}
