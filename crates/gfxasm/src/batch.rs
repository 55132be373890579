//! Makes one file of several sources and objects.

use std::borrow::Cow;

use gfxasm_asm::{Assembly, Diagnostic, Linker};
use gfxasm_isa::Processor;
use gfxasm_object::link::{LinkOptions, link_alone};
use gfxasm_object::write::Object;

use crate::Emit;

pub(crate) struct Batch {
    linker: Linker,
    asked: Option<Emit>,
    is_alone: bool,
    /// For lifted source that is the only input: the kind of file that it came from, and that file unless it has errors.
    rebuilt: Option<(Emit, Option<Vec<u8>>)>,
}

#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command takes several inputs"))]
impl Batch {
    /// With nothing `asked`, it makes a code object, or from lifted source the kind of file that that came from.
    pub fn new(asked: Option<Emit>, inputs: usize) -> Batch {
        Batch { linker: Linker::default(), asked, is_alone: inputs == 1, rebuilt: None }
    }

    pub fn add_object(&mut self, name: &str, object: Object) {
        self.linker.add_object(name, object);
    }

    /// Keeps the layout of lifted source, or gives it up. That can add diagnostics, so it comes before they are read.
    pub fn prepare(&mut self, assembly: &mut Assembly) {
        let lifted = assembly.layout_is_relocatable().map(|it| if it { Emit::Object } else { Emit::Hsaco });
        let kept = lifted.filter(|&own| self.is_alone && self.asked.is_none_or(|asked| asked == own));
        if kept.is_none() && self.asked != Some(Emit::Code) {
            assembly.forgo_layout();
        }
        self.rebuilt = kept.map(|own| (own, assembly.write_with_layout()));
    }

    /// The file that the source which was last prepared gives alone, unless it has errors.
    pub fn alone(&self, assembly: &Assembly) -> Option<Cow<'_, [u8]>> {
        match &self.rebuilt {
            _ if assembly.failed() => None,
            Some((_, bytes)) => bytes.as_deref().map(Cow::from),
            None => assembly.object.as_ref().map(|object| link_alone(object).into()),
        }
    }

    pub fn add_source(&mut self, name: &str, assembly: Assembly) {
        self.linker.add_assembly(name, assembly);
    }

    pub fn emit(&self) -> Emit {
        self.rebuilt.as_ref().map(|rebuilt| rebuilt.0).or(self.asked).unwrap_or(Emit::Hsaco)
    }

    pub fn processor(&self) -> Option<Processor> {
        Processor::from_elf_machine(self.linker.objects().first()?.flags as u8)
    }

    /// What linking would add to the errors of the inputs, so that one run reports all.
    pub fn later_errors(&self, options: &LinkOptions) -> Vec<Diagnostic> {
        let links = self.rebuilt.is_none() && self.emit() != Emit::Object;
        if links { self.linker.undefined_symbols(options) } else { Vec::new() }
    }

    pub fn finish(self, options: &LinkOptions) -> (Option<Vec<u8>>, Vec<Diagnostic>) {
        match (self.emit(), self.rebuilt) {
            (_, Some((_, bytes))) => (bytes, Vec::new()),
            (Emit::Code, _) => self.linker.code(options),
            (Emit::Object, _) => (self.linker.objects().first().map(Object::to_bytes), Vec::new()),
            (Emit::Hsaco, _) => self.linker.link(options),
        }
    }
}
