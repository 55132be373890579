//! A product of `f16` matrices by matrix instructions, beside the same product in native scalar `f32`.

use std::fs;
use std::hint::black_box;
use std::time::Instant;

use super::Bench;
use super::process::on_one_core;
use crate::Outcome;

const SIZE: usize = 1024;
/// With small whole numbers, every order of summing gives the same result. These are their bits as `f16`.
const NUMBERS: [(f32, u16); 7] =
    [(-3.0, 0xc200), (-2.0, 0xc000), (-1.0, 0xbc00), (0.0, 0), (1.0, 0x3c00), (2.0, 0x4000), (3.0, 0x4200)];

/// The rows of A or the columns of B.
fn lines(seed: usize) -> impl Iterator<Item = (f32, u16)> {
    (0..SIZE * SIZE).map(move |at| NUMBERS[(at.wrapping_mul(at + seed) >> 5) % NUMBERS.len()])
}

/// The product's bytes, and the seconds that it took. A sum of floats keeps its order, so it is not vectorised.
fn natively() -> (Vec<u8>, f64) {
    let [a, b] = [1, 2].map(|seed| black_box(Vec::from_iter(lines(seed).map(|(number, _)| number))));
    let (mut product, start) = (Vec::new(), Instant::now());
    for row in a.chunks(SIZE) {
        for column in b.chunks(SIZE) {
            product.extend(row.iter().zip(column).fold(0f32, |sum, (a, b)| sum + a * b).to_le_bytes());
        }
    }
    (product, start.elapsed().as_secs_f64())
}

impl Bench {
    pub(super) fn matrix_product(&mut self) -> Outcome {
        let (wanted, native) = on_one_core(|| Ok(natively()))?;
        fs::write(self.path("wanted.bin"), wanted)?;
        for (name, seed) in [("a.bin", 1), ("b.bin", 2)] {
            fs::write(self.path(name), Vec::from_iter(lines(seed).flat_map(|(_, bits)| bits.to_le_bytes())))?;
        }
        // Each of these sums in its own way.
        for (processor, lanes) in [("gfx90a", 64), ("gfx942", 64), ("gfx1100", 32)] {
            let source = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"\n{}", include_str!("product.s"));
            let launch = format!(
                "groups = [16, 16]\ngroup_size = [{lanes}]\n[[argument]]\ntype = 'f32'\ncount = {}\n\
                 expect = 'wanted.bin'\n[[argument]]\nfile = 'a.bin'\n[[argument]]\nfile = 'b.bin'\n",
                SIZE * SIZE
            );
            fs::write(self.path("job.s"), source)?;
            fs::write(self.path("job.toml"), launch)?;
            let [run] = on_one_core(|| self.runner.turns(["gfxasm run job.s --launch job.toml"], 5))?.medians();
            let share = native / run.seconds;
            let figures = format!("{share:4.2}x: {:.0} ms", run.seconds * 1e3);
            self.report(&format!("a matrix product on {processor}"), &figures, share >= 0.5, "0.5x");
            self.sanitizers()?;
        }
        Ok(())
    }
}
