//! A short way for products of 16 or 32 columns, which works out 16 sums at once.
//!
//! It hands each sum that it cannot vouch for to the general way: one that meets an infinity, a NaN or a factor of
//! extreme size, and one that lies too near the middle of two results. A property test holds the two ways equal.

mod strips;
mod sums;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use super::summation::Summation;
use super::{Element, Product};
use crate::quick::words::Host;
use crate::step::Step;
use crate::wave::Wave;
use crate::wave::operand::Origin;
use strips::{Reader, Strip};

const WIDTH: usize = 16;

/// A value for each line of a strip.
type Across<T> = [T; WIDTH];

/// `array::from_fn` is not always inlined, and would then miss the host's vector instructions.
#[inline(always)]
fn across<T: Copy + Default>(value: impl Fn(usize) -> T) -> Across<T> {
    let mut values = [T::default(); WIDTH];
    for (line, slot) in values.iter_mut().enumerate() {
        *slot = value(line);
    }
    values
}

/// Room to work in, which all the steps of a thread share so that it stays in the host's cache.
#[derive(Default)]
struct Room {
    /// Those of A, and those of B.
    strips: [[Strip; 4]; 2],
    results: Vec<Across<u32>>,
}

thread_local! {
    static ROOM: Cell<Option<Box<Room>>> = const { Cell::new(None) };
}

/// Gives the product back if it has no short way.
pub(crate) fn lower(host: Host, product: Box<Product>) -> Result<Step, Box<Product>> {
    let Origin::Vector(result) = product.result.origin else { return Err(product) };
    if product.width != WIDTH || product.result.element.bits() > 32 {
        return Err(product);
    }
    let readers = product.factors.each_ref().map(Reader::of_factor);
    Ok(host.vectorised(
        #[inline(always)]
        move |wave| {
            let mut room = ROOM.take().unwrap_or_default();
            for (side, (factor, reader)) in product.factors.iter().zip(&readers).enumerate() {
                for index in 0..factor.elements.spots.len() / factor.depth {
                    room.strips[side][index].read(reader, factor, index, product.summation, wave);
                }
            }
            multiply(&product, wave, &mut room);
            write(&product, &room.results, result, wave);
            ROOM.set(Some(room));
        },
    ))
}

#[inline(always)]
fn multiply(product: &Product, wave: &Wave, room: &mut Room) {
    room.results.clear();
    for (tile, &[rows, columns]) in product.tiles.iter().enumerate() {
        let (a, b) = (&room.strips[0][rows], &room.strips[1][columns]);
        for row in 0..WIDTH {
            let spot = tile * WIDTH + row;
            let addends = strips::addends(&product.addend, spot, wave);
            let terms = sums::Terms { a, b, row, met: |k| product.met(wave, rows, row, k) };
            let (mut bits, is_doubtful) = match (product.result.element, product.summation) {
                (Element::Wide(float), summation) => terms.floats(summation, float, addends),
                (_, summation) => (terms.integers(summation == Summation::Saturating, addends), [0; WIDTH]),
            };
            let is_doubtful = across(|column| is_doubtful[column] | a.is_unusual[row] | b.is_unusual[column]);
            if is_doubtful != [0; WIDTH] {
                mend(product, wave, spot, &is_doubtful, &mut bits);
            }
            room.results.push(bits);
        }
    }
}

#[cold]
#[inline(never)]
fn mend(product: &Product, wave: &Wave, spot: usize, is_doubtful: &Across<u32>, bits: &mut Across<u32>) {
    for column in (0..WIDTH).filter(|&column| is_doubtful[column] != 0) {
        bits[column] = product.sum(wave, spot, column) as u32;
    }
}

#[inline(always)]
fn write(product: &Product, results: &[Across<u32>], first: u16, wave: &mut Wave) {
    let mask = u32::MAX >> (32 - product.result.element.bits());
    for (spot, results) in product.result.spots.iter().zip(results) {
        let lanes = &mut wave.vectors[usize::from(first + spot.bit / 32)].lanes_mut()[spot.lane.into()..][..WIDTH];
        let shift = spot.bit % 32;
        let merged = across(|line| lanes[line] & !(mask << shift) | results[line] << shift);
        lanes.copy_from_slice(&merged);
    }
}
