//! gfx125x's copies of a tile between a tensor in memory and LDS. They are over at once.

use std::ops::Range;

use super::device::{Purpose, bytes};
use super::spot::Spot;
use crate::fault::{Outcome, lacks};
use crate::semantics::atomic::arrival;
use crate::semantics::low_bits;
use crate::step::Surroundings;
use crate::wave::Wave;
use crate::wave::operand::Origin;

/// More than any LDS holds. It bounds the time of one instruction.
const MOST_BYTES: u64 = 1 << 20;

/// The four groups of scalar registers that describe a copy.
pub(crate) struct Descriptor([[u32; 8]; 4]);

#[derive(Clone, Copy)]
struct Dimension {
    tile: u64,
    /// What is left of the tensor from the tile's start on.
    room: u64,
    /// In elements.
    stride: u64,
}

/// Bytes that LDS skips after each run of so many.
#[derive(Clone, Copy)]
struct Padding {
    interval: u64,
    amount: u64,
}

impl Descriptor {
    pub fn read(wave: &Wave, groups: [Origin; 4]) -> Descriptor {
        Descriptor(groups.map(|group| std::array::from_fn(|at| group.word(at as u16).read(wave, 0, false) as u32)))
    }

    fn field(&self, group: usize, first: usize, count: u32) -> u64 {
        let word = |at: usize| u128::from(self.0[group].get(first / 32 + at).copied().unwrap_or(0)) << (32 * at);
        ((word(0) | word(1) | word(2)) >> (first % 32)) as u64 & low_bits(count)
    }

    fn is_set(&self, group: usize, bit: usize) -> bool {
        self.field(group, bit, 1) != 0
    }

    fn gathers(&self) -> bool {
        self.is_set(0, 31)
    }

    fn iterates(&self) -> bool {
        self.is_set(1, 19) && !self.gathers()
    }

    /// Those above the first. Gathering and iterating use the fields of the last ones for other things.
    fn outer_dimensions(&self) -> impl Iterator<Item = Dimension> + Clone + use<> {
        let places = [
            [(1, 128), (1, 80), (1, 160)],
            [(1, 144), (2, 0), (1, 208)],
            [(2, 112), (2, 32), (2, 64)],
            [(3, 80), (3, 48), (3, 0)],
        ];
        let all = places.map(|[tile, room, stride]| Dimension {
            tile: self.field(tile.0, tile.1, 16),
            room: self.field(room.0, room.1, 32),
            stride: self.field(stride.0, stride.1, 48),
        });
        let count = if self.gathers() { 1 } else { 4 >> u32::from(self.iterates()) };
        all.into_iter().take(count).filter(|dimension| dimension.tile > 0)
    }

    /// How many elements a row of the tile lies after its start, if the row is in the tensor.
    fn row_offset(&self, mut row: u64) -> Option<u64> {
        self.outer_dimensions().try_fold(0u64, |offset, Dimension { tile, room, stride }| {
            let size = 16 << self.field(0, 30, 1);
            let at = (row * size) as usize;
            let index = if self.gathers() { self.field(2 + at / 128, at % 128, size as u32) } else { row % tile };
            row /= tile;
            (index < room).then(|| offset.wrapping_add(index.wrapping_mul(stride)))
        })
    }

    pub fn rows(&self, loads: bool) -> Outcome<Vec<Row>> {
        match self.field(0, 0, 3) {
            0 => return Ok(Vec::new()),
            1 if loads && self.field(1, 0, 16) != 0 => {
                return lacks("clusters, to which this tensor copy is addressed");
            }
            1 => {}
            _ => return lacks("a tensor descriptor that restores a saved state"),
        }
        let size = 1 << self.field(1, 16, 2);
        let (row_size, row_room) = (size * self.field(1, 112, 16), size * self.field(1, 48, 32));
        let rows = match self.gathers() {
            true => self.field(1, 128, 16),
            false => self.outer_dimensions().fold(1u64, |rows, dimension| rows.saturating_mul(dimension.tile)),
        };
        if self.gathers() && rows > 16 >> self.field(0, 30, 1) {
            return lacks(format_args!("a gather of {rows} rows, for which the descriptor has too few indices"));
        }
        let tiles = if self.iterates() { self.field(2, 112, 16) + 1 } else { 1 };
        let total = row_size.saturating_mul(rows).saturating_mul(tiles);
        if total > MOST_BYTES {
            return lacks(format_args!("a tensor copy of {}, which is more than LDS holds", bytes(total)));
        }
        let padding = match loads && self.is_set(1, 20) {
            true => Padding { interval: 8 << self.field(1, 22, 3), amount: 4 * (self.field(1, 25, 7) + 1) },
            false => Padding { interval: MOST_BYTES, amount: 0 },
        };
        let row = |(tile, row): (u64, u64)| {
            let offset = self.row_offset(row).map(|offset| offset.wrapping_add(tile * self.field(2, 64, 48)));
            let present = offset.map_or(0, |_| row_size.min(row_room)) as usize;
            let address = self.field(0, 64, 57).wrapping_add(offset.unwrap_or(0).wrapping_mul(size));
            Row {
                spot: if present > 0 { Spot::Global(address) } else { Spot::Nowhere },
                present,
                tile: self.field(0, 32, 32) + tile * size * self.field(2, 32, 32),
                bytes: row * row_size..row * row_size + if loads { row_size } else { present as u64 },
                padding,
            }
        };
        Ok((0..total.checked_div(row_size).unwrap_or(0)).map(|it| row((it / rows, it % rows))).collect())
    }

    /// The address of the barrier in LDS that the copy arrives at when it is over.
    pub fn barrier(&self) -> Option<u32> {
        (self.field(0, 0, 3) != 0 && self.is_set(1, 18)).then(|| 8 * self.field(1, 32, 16) as u32)
    }

    pub fn copy(&self, wave: &mut Wave, around: &mut Surroundings, loads: bool) -> Outcome {
        let mut data = Vec::new();
        for row in self.rows(loads)? {
            data.clear();
            data.resize((row.bytes.end - row.bytes.start) as usize, 0);
            if loads {
                row.spot.load(wave, around, Purpose::Load, &mut data[..row.present])?;
            }
            let mut rest = &mut data[..];
            for run in row.runs() {
                let (part, address) =
                    (rest.split_off_mut(..(run.end - run.start) as usize).unwrap_or_default(), lds_address(run.start));
                if loads { around.lds.write(address, part) } else { around.lds.read(address, part) }
            }
            if !loads {
                row.spot.store(wave, around, &data)?;
            }
        }
        if let Some(address) = self.barrier() {
            Spot::Lds(address).update(wave, around, 8, |old| arrival(old, 1))?;
        }
        Ok(())
    }
}

/// One row of a tile.
pub(crate) struct Row {
    /// Where it is in the tensor, and how many of its bytes that has. A load fills the rest with zeros.
    pub spot: Spot,
    pub present: usize,
    /// The tile's address in LDS, and the row's bytes in the tile without the padding.
    tile: u64,
    bytes: Range<u64>,
    padding: Padding,
}

impl Row {
    /// Its bytes of LDS.
    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let (Padding { interval, amount }, tile, Range { start: mut done, end }) =
            (self.padding, self.tile, self.bytes.clone());
        std::iter::from_fn(move || {
            let (start, size) = (tile + done + done / interval * amount, (end - done).min(interval - done % interval));
            done += size;
            (size > 0).then_some(start..start + size)
        })
    }
}

/// What is too large for an address stays outside LDS.
fn lds_address(sum: u64) -> u32 {
    sum.try_into().unwrap_or(u32::MAX)
}
