//! Answers the requests that waves make of the host, which is how `printf` and `assert` work.
//!
//! A wave pops a packet from the free stack, fills it, pushes it on the ready stack, and spins until the packet's
//! control word is cleared. Then it frees the packet. A stack's word has a packet's index in its low bits, or is 0.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashMap;

use super::printf;
use crate::memory::{Allocation, Memory, NoMemory};
use crate::wave::lanes_of;

/// The offsets of the two stacks' words, of the signal that waves raise, and of the packets' headers.
const FREE: u64 = 24;
const READY: u64 = 32;
const SIGNAL: u64 = 64;
const HEADERS: u64 = 128;
/// A header holds the next packet, the active lanes, and then the service and the control word.
const HEADER_SIZE: u64 = 24;
/// Eight words for each of 64 lanes.
const PAYLOAD_SIZE: u64 = 4096;
const INDEX_MASK: u64 = 0xffff;
const PRINTF: u64 = 2;

/// A lane's first word has these bits, the count of further words from bit 5, and the message's number from bit 8.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;
/// The most words of all messages that have begun and not ended.
const MOST_WORDS: usize = 1 << 24;

/// Where a kernel prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// `printf`.
    Output,
    /// A failed `assert`.
    Error,
}

type Print = dyn Fn(Stream, &[u8]) + Send + Sync;

/// Takes what kernels print, one whole `printf` at a time. The default drops it.
#[derive(Clone, Default)]
pub struct Printer(Option<Arc<Print>>);

impl Printer {
    /// Any thread of a run may call `print`.
    pub fn new(print: impl Fn(Stream, &[u8]) + Send + Sync + 'static) -> Printer {
        Printer(Some(Arc::new(print)))
    }

    /// One that keeps the text of both streams, and a function that gives that.
    pub fn gathering() -> (Printer, impl FnOnce() -> String) {
        let all = Arc::new(Mutex::new(Vec::new()));
        let sink = all.clone();
        let printer = Printer::new(move |_, text| sink.lock().into_iter().for_each(|mut all| all.extend(text)));
        (printer, move || all.lock().map(|all| String::from_utf8_lossy(&all).into_owned()).unwrap_or_default())
    }
}

impl fmt::Debug for Printer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Printer")
    }
}

pub(super) struct Hostcalls {
    pub buffer: Arc<Allocation>,
    /// Packets are numbered from 1 to this.
    capacity: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stocked: u64,
    messages: HashMap<u64, Vec<u64>>,
    last_number: u64,
    held_words: usize,
}

fn header(packet: u64) -> u64 {
    HEADERS + packet * HEADER_SIZE
}

impl Hostcalls {
    /// A wave holds at most one packet.
    pub fn new(waves: u64, memory: &mut Memory) -> Result<Hostcalls, NoMemory> {
        let capacity = waves.min(INDEX_MASK);
        let size = header(capacity + 1) + (capacity + 1) * PAYLOAD_SIZE;
        let buffer = memory.allocate_sparse("the buffer for calls to the host".into(), size)?;
        let fields = [HEADERS, header(capacity + 1), SIGNAL].map(|offset| buffer.address + offset);
        (0..).step_by(8).zip(fields).for_each(|(offset, field)| buffer.store(offset, 8, field, false));
        buffer.store(40, 8, INDEX_MASK, false);
        Ok(Hostcalls { buffer, capacity, state: Mutex::default() })
    }

    fn word(&self, offset: u64) -> u64 {
        self.buffer.words[offset as usize / 8].load(std::sync::atomic::Ordering::Acquire)
    }

    /// Adds free packets for so many more waves, since a wave does not test whether the stack is empty.
    pub fn stock(&self, waves: usize) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        for packet in (state.stocked + 1..=self.capacity).take(waves) {
            self.buffer.update(FREE, 8, |top| {
                self.buffer.store(header(packet), 8, top, true);
                packet
            });
            state.stocked = packet;
        }
    }

    /// Answers every packet that is ready. The error completes "the model lacks".
    pub fn serve(&self, printer: &Printer) -> Result<(), String> {
        if self.word(READY) == 0 {
            return Ok(());
        }
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut next, mut packets) = (self.buffer.update(READY, 8, |_| 0), Vec::new());
        while next != 0 {
            if !(1..=state.stocked).contains(&(next & INDEX_MASK)) || packets.len() as u64 == state.stocked {
                return Err("calls to the host in this form: the stack of packets is damaged".into());
            }
            packets.push(next & INDEX_MASK);
            next = self.word(header(next & INDEX_MASK));
        }
        packets.into_iter().rev().try_for_each(|packet| self.answer(packet, &mut state, printer))
    }

    fn answer(&self, packet: u64, state: &mut State, printer: &Printer) -> Result<(), String> {
        let service = self.word(header(packet) + 16) & 0xffff_ffff;
        if service != PRINTF {
            return Err(format!("service {service} of the host; it has only `printf`"));
        }
        for lane in lanes_of(self.word(header(packet) + 8)) {
            let start = header(self.capacity + 1) + packet * PAYLOAD_SIZE + 64 * lane as u64;
            let answer = state.take(std::array::from_fn(|index| self.word(start + 8 * index as u64)), printer)?;
            self.buffer.store(start, 8, answer, true);
        }
        self.buffer.store(header(packet) + 16, 8, service, true);
        Ok(())
    }
}

impl State {
    /// Takes one piece of a lane's message. The answer names the message, or is what `printf` returns.
    fn take(&mut self, [first, rest @ ..]: [u64; 8], printer: &Printer) -> Result<u64, String> {
        let (words, begins) = (&rest[..(first >> 5 & 7) as usize], first & BEGINS != 0);
        self.last_number += u64::from(begins);
        self.held_words += 1 + words.len();
        if self.held_words > MOST_WORDS {
            return Err("room for over 128 MiB of `printf` arguments at once".into());
        }
        let number = if begins { self.last_number } else { first >> 8 };
        self.messages.entry(number).or_default().extend(words);
        if first & ENDS == 0 {
            return Ok(number << 8);
        }
        let message = self.messages.remove(&number).unwrap_or_default();
        self.held_words = if self.messages.is_empty() { 0 } else { self.held_words.saturating_sub(2 * message.len()) };
        let Some((stream, message)) = message.split_first() else { return Ok(0) };
        let text = printf::formatted(message);
        printer.0.iter().for_each(|print| print(if stream & 1 == 0 { Stream::Output } else { Stream::Error }, &text));
        Ok(text.len() as u64)
    }
}
