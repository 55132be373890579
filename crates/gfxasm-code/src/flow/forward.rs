//! Takes a state along every path of a function, until nothing changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Flow;

impl Flow<'_> {
    /// The state at the start of each block that a path from one of the `roots` reaches.
    ///
    /// `through` takes a state from a block's start to its end, and its last call for a block has the final state.
    /// `join` takes a second path into a state, and gives whether that has changed.
    pub fn follow<S: Clone>(
        &self,
        roots: impl IntoIterator<Item = (usize, S)>,
        mut through: impl FnMut(usize, &mut S),
        join: impl Fn(&mut S, &S) -> bool,
    ) -> Vec<Option<S>> {
        let (positions, mut pending) = (self.positions(), BinaryHeap::new());
        let (mut states, mut is_pending) = (vec![None; self.blocks.len()], vec![false; self.blocks.len()]);
        let arrive = |known: &mut Option<S>, state: &S| match known {
            Some(known) => join(known, state),
            None => known.replace(state.clone()).is_none(),
        };
        for (block, state) in roots {
            if arrive(&mut states[block], &state) && !std::mem::replace(&mut is_pending[block], true) {
                pending.push(Reverse(positions[block]));
            }
        }
        while let Some(Reverse(position)) = pending.pop() {
            let block = self.order[position];
            let Some(mut state) = states[block].clone() else { continue };
            is_pending[block] = false;
            through(block, &mut state);
            let (mut successors, mut state) = (self.blocks[block].successors().peekable(), Some(state));
            while let Some(next) = successors.next() {
                // The last to get the state need not copy it.
                let has_changed = match &mut states[next] {
                    first @ None if successors.peek().is_none() => std::mem::replace(first, state.take()).is_none(),
                    known => state.as_ref().is_some_and(|state| arrive(known, state)),
                };
                if has_changed && !std::mem::replace(&mut is_pending[next], true) {
                    pending.push(Reverse(positions[next]));
                }
            }
        }
        states
    }
}
