//! Checks the tables in `tables/` and turns them into static data.

mod processors;
mod source;

use std::{error::Error, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tables");
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(folder.join("processors.rs"), processors::Processors::read().emit()?)?;
    Ok(())
}
