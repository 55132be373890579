//! An order of things that matters only to the file's identity.

use std::fmt;

/// Positions in a default list, as runs: `0-9,11,10`. With no runs, the default order holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Order {
    /// The length of the list that it was made for.
    length: usize,
    runs: Vec<(usize, usize)>,
}

impl Order {
    /// `positions` need not name everything in a list of this length.
    pub fn new(positions: impl IntoIterator<Item = usize>, length: usize) -> Order {
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for position in positions {
            match runs.last_mut() {
                Some(run) if run.1 + 1 == position => run.1 = position,
                _ => runs.push((position, position)),
            }
        }
        if runs.is_empty() || runs == [(0, length - 1)] { Order::default() } else { Order { length, runs } }
    }

    pub fn is_default(&self) -> bool {
        self.runs.is_empty()
    }

    /// The positions that it names, each once, and then the others. A list of another length keeps its own order.
    pub fn split(&self, length: usize) -> (Vec<usize>, Vec<usize>) {
        if self.is_default() || self.length != length {
            return ((0..length).collect(), Vec::new());
        }
        let mut is_named = vec![false; length];
        let positions = self.runs.iter().flat_map(|&(first, last)| first..=last).take(length);
        let named = positions.filter(|&position| !std::mem::replace(&mut is_named[position], true)).collect();
        (named, (0..length).filter(|&position| !is_named[position]).collect())
    }

    pub fn apply<T: Copy>(&self, list: &[T]) -> Vec<T> {
        let (named, others) = self.split(list.len());
        named.into_iter().chain(others).map(|position| list[position]).collect()
    }

    /// Reads `LENGTH:RUN,RUN`.
    pub fn parse(text: &str) -> Option<Order> {
        let (length, runs) = text.split_once(':')?;
        let length = length.parse().ok()?;
        let run = |run: &str| {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            Some((first.parse().ok()?, last.parse().ok()?)).filter(|&(first, last)| first <= last && last < length)
        };
        Some(Order { length, runs: runs.split(',').map(run).collect::<Option<_>>()? })
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.length)?;
        self.runs.iter().enumerate().try_for_each(|(index, &(first, last))| {
            write!(f, "{}{first}", if index == 0 { ':' } else { ',' })?;
            if first == last { Ok(()) } else { write!(f, "-{last}") }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Order;

    #[test]
    fn an_order_holds_only_for_a_list_of_its_length() {
        let order = Order::new([2, 3, 0], 4);
        assert_eq!(order.to_string(), "4:2-3,0");
        assert_eq!(Order::parse("4:2-3,0"), Some(order.clone()));
        assert_eq!(order.apply(b"abcd"), b"cdab");
        assert_eq!(order.apply(b"abcde"), b"abcde");
        assert_eq!(Order::parse("4:2-4"), None);
    }
}
