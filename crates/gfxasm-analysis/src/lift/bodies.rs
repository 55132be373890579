//! The instructions of functions are most of the source, so they are written on several cores. All else is a frame
//! around them, which is written first and in order.

use std::cell::RefCell;
use std::io::{self, Write};
use std::ops::Range;

use gfxasm_code::Place;
use gfxasm_support::parallel;
use gfxasm_support::text::Output;

use super::plan::Plan;
use super::writer::{Manner, Writer};

/// A function whose instructions are still to be written.
pub struct Body {
    pub region: usize,
    /// The frame's text between the body before and this one.
    pub after: Range<usize>,
    /// How many of the frame's warnings come before its own.
    pub warnings: usize,
    /// The place whose alignment the frame has written last.
    pub aligned: Option<Place>,
}

/// Text whose length can be seen while an [`Output`] writes to it.
#[derive(Default)]
pub struct Frame(RefCell<Vec<u8>>);

impl Frame {
    pub fn length(&self) -> usize {
        self.0.borrow().len()
    }
}

impl Write for &Frame {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes the frame with the bodies in it, and gives their warnings among the frame's.
pub fn fill(
    plan: &Plan,
    manner: Manner,
    frame: &Frame,
    bodies: &[Body],
    warnings: Vec<String>,
    out: &mut Output,
) -> io::Result<Vec<String>> {
    let frame = &frame.0.borrow()[..];
    let write = |batch: &[Body], out: &mut Output| {
        let one = |body: &Body| {
            out.put(&frame[body.after.clone()]);
            Ok((body.warnings, Writer::body(plan, out, manner, body)?))
        };
        batch.iter().map(one).collect::<io::Result<Vec<_>>>()
    };
    let size = |body: &Body| plan.program.regions()[body.region].bytes.len();
    let (mut merged, mut taken) = (Vec::new(), 0);
    let merge = |written: io::Result<Vec<(usize, Vec<String>)>>| {
        for (earlier, own) in written? {
            merged.extend(warnings[std::mem::replace(&mut taken, earlier)..earlier].iter().cloned().chain(own));
        }
        io::Result::Ok(())
    };
    let batches = parallel::batches(bodies, size);
    parallel::stream(batches.into_iter(), out, || write, merge)?;
    out.pass_on(&frame[bodies.last().map_or(0, |last| last.after.end)..])?;
    merged.extend_from_slice(&warnings[taken..]);
    Ok(merged)
}
