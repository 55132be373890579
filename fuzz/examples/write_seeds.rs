//! Writes each target's first inputs to `fuzz/corpus`.

use std::{fs, io, path::Path};

fn main() -> io::Result<()> {
    for kind in gfxasm_fuzz::KINDS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(kind.name);
        fs::create_dir_all(&folder)?;
        for (number, seed) in (kind.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}
