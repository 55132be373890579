//! String tables in any producer's order, with any sharing.

use hashbrown::HashMap;

use super::Order;
use crate::write::add_name;

/// Builds a table. The names that `order` lists are stored in that order; the others share what is there if they can.
///
/// Gives the table and each name's offset.
pub fn build(names: &[&[u8]], order: &Order) -> (Vec<u8>, Vec<u32>) {
    let (mut table, mut offsets) = (vec![0], vec![0; names.len()]);
    let (stored, sharing) = order.split(names.len());
    let mut known = HashMap::new();
    for position in stored {
        offsets[position] = add_name(&mut table, names[position]);
        if !sharing.is_empty() {
            known.entry(names[position]).or_insert(offsets[position]);
        }
    }
    for position in sharing {
        let name = names[position];
        let as_suffix = || memchr::memmem::rfind(&table, &[name, b"\0"].concat()).map(|at| at as u32);
        offsets[position] = known.get(name).copied().or_else(as_suffix).unwrap_or_else(|| add_name(&mut table, name));
    }
    (table, offsets)
}

/// The order in which `table` stores names that are at these offsets.
pub fn order_in(table: &[u8], offsets: &[Option<u32>]) -> Order {
    let starts_string = |offset: u32| offset > 0 && table.get(offset as usize - 1) == Some(&0);
    let mut stored: Vec<(u32, usize)> = offsets
        .iter()
        .zip(0..)
        .filter_map(|(offset, position)| Some((offset.filter(|&at| starts_string(at))?, position)))
        .collect();
    stored.sort_unstable();
    stored.dedup_by_key(|entry| entry.0);
    Order::new(stored.into_iter().map(|entry| entry.1), offsets.len())
}
