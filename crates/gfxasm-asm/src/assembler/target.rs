//! What follows from the target: the codec, the predefined symbols and the ELF header.

use gfxasm_isa::{Codec, Dialect, Feature, Processor, Setting, Target, Wave};
use gfxasm_object::elf::consts::ELFOSABI_NONE;
use gfxasm_object::write::Object;
use hashbrown::HashMap;

use crate::System;
use crate::assembler::Assembler;
use crate::assembler::symbols::{Definition, SymbolId};
use crate::diagnostic::{Fault, Outcome};
use crate::expressions::functions::total_vgprs;
use crate::expressions::number::NumberKind;

const NEXT_FREE: [&str; 2] = [".amdgcn.next_free_sgpr", ".amdgcn.next_free_vgpr"];
/// The operand values of `s_version`.
const MICROCODE_VERSIONS: [(&str, i64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

/// Wave sizes that descriptors state.
#[derive(Default)]
pub(crate) struct Waves {
    /// From an earlier pass, for each kernel and for the code before the first.
    pub by_kernel: HashMap<Vec<u8>, Wave>,
    first: Option<Wave>,
    /// From this pass.
    pub stated: Vec<(Vec<u8>, Wave)>,
    /// A directive has chosen the wave size, so descriptors do not.
    pub is_chosen: bool,
}

/// One past the highest scalar, vector and accumulation register that the symbols are known to cover.
#[derive(Default)]
pub(crate) struct RegisterCounts([u16; 3]);

impl RegisterCounts {
    #[inline(always)]
    pub fn cover(&self, used: [u16; 3]) -> bool {
        (used[0] <= self.0[0]) & (used[1] <= self.0[1]) & (used[2] <= self.0[2])
    }
}

impl Assembler<'_> {
    pub fn processor(&self) -> Processor {
        self.codec.map_or_else(|| Processor::unspecified(true), |codec| codec.target().processor())
    }

    /// The codec, for a statement that cannot do without a target.
    #[inline]
    pub fn codec(&mut self, at: usize) -> Outcome<Codec> {
        self.codec.ok_or_else(|| {
            let hint = "give --target, or start the file with .amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"".to_owned();
            self.fatal(Fault::at(at, "no processor has been named").hint(hint))
        })
    }

    pub fn is_hsa(&self) -> bool {
        self.triple.system() == System::Hsa
    }

    /// Chooses the target of the strict manner.
    pub fn set_target(&mut self, target: Target) -> Outcome {
        let wave = self.codec.map(|codec| codec.target().wave()).or(self.options.wave).or(self.waves.first);
        let target = wave.map_or(Ok(target), |wave| target.with_wave(wave));
        let target = target.map_err(|error| self.fatal(Fault::at(0, error.to_string())))?;
        let dialect = self.codec.map(|codec| codec.dialect()).unwrap_or_else(|| {
            let allow = |dialect: Dialect, rule: &String| dialect.allow(rule).unwrap_or(dialect);
            let dialect = self.options.allowed.iter().fold(Dialect::strict(target.processor()), allow);
            self.options.filler.map_or(dialect, |filler| dialect.with_filler(filler))
        });
        self.set_codec(Codec::new(target, dialect));
        Ok(())
    }

    pub fn set_codec(&mut self, codec: Codec) {
        self.repeats.forget();
        if self.codec.replace(codec).is_none() {
            self.predefine_for_target();
        }
    }

    pub fn predefine_for_target(&mut self) {
        let (major, minor, stepping) = self.processor().version();
        let names = match self.is_hsa() {
            true => {
                [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"]
            }
            false => {
                [".option.machine_version_major", ".option.machine_version_minor", ".option.machine_version_stepping"]
            }
        };
        let version = names.into_iter().zip([major, minor, stepping].map(i64::from));
        for (name, value) in version.chain(MICROCODE_VERSIONS) {
            self.predefine(name, value);
        }
        self.reset_register_counts();
    }

    pub fn predefine(&mut self, name: &str, value: i64) -> SymbolId {
        let id = self.symbols.named(name.as_bytes());
        (self.symbols[id].definition, self.symbols[id].is_redefinable) = (Definition::Constant(value), true);
        self.symbols[id].number_kind = NumberKind::Signed;
        if self.symbols[id].is_referenced {
            self.evaluator.forget();
        }
        id
    }

    pub fn reset_register_counts(&mut self) {
        self.register_counts = RegisterCounts::default();
        if !self.is_hsa() {
            return self.define_kernel_counts();
        }
        for name in NEXT_FREE {
            let id = self.predefine(name, 0);
            self.symbols[id].counts_registers = true;
        }
    }

    fn define_kernel_counts(&mut self) {
        let [scalars, vectors, accumulators] = self.register_counts.0;
        self.predefine(".kernel.sgpr_count", scalars.into());
        self.predefine(".kernel.vgpr_count", total_vgprs(self.processor(), accumulators.into(), vectors.into()) as i64);
        if self.processor().has(Feature::Mai) {
            self.predefine(".kernel.agpr_count", accumulators.into());
        }
    }

    /// Raises the symbols that count registers to cover an instruction's.
    #[cold]
    pub fn count_registers(&mut self, used: [u16; 3], at: usize) -> Outcome {
        self.blocks.note_registers(used);
        self.register_counts.0 = std::array::from_fn(|file| used[file].max(self.register_counts.0[file]));
        if !self.is_hsa() {
            self.define_kernel_counts();
            return Ok(());
        }
        for (file, name) in NEXT_FREE.into_iter().enumerate().filter(|(file, _)| used[*file] > 0) {
            let id = self.symbols.named(name.as_bytes());
            let count = match self.symbols[id].definition {
                Definition::Constant(count) => Some(count),
                Definition::Variable(expression) => self.number_now(expression),
                _ => None,
            };
            let Some(count) = count else {
                self.register_counts.0[file] = 0;
                return Err(Fault::at(at, ".amdgcn.next_free_{v,s}gpr symbols must be absolute expressions"));
            };
            self.predefine(name, count.max(used[file].into()));
        }
        Ok(())
    }

    pub fn set_wave(&mut self, wave: Wave, at: usize) -> Outcome {
        let codec = self.codec(at)?;
        let target = codec.target().with_wave(wave).map_err(|error| Fault::at(at, error.to_string()))?;
        if target != codec.target() {
            self.set_codec(Codec::new(target, codec.dialect()));
        }
        Ok(())
    }

    /// At a kernel's label, takes on the wave size that its descriptor will state.
    #[inline]
    pub fn enter_function(&mut self, name: &[u8]) {
        if self.waves.first.is_some()
            && let Some(&wave) = self.waves.by_kernel.get(name)
        {
            self.set_wave(wave, 0).unwrap_or_else(|fault| self.error(fault));
        }
    }

    /// The wave sizes for a second pass, if this one read some kernel's code with another size than its descriptor's.
    pub fn waves_to_retry_with(&mut self) -> Option<Waves> {
        let used = self.codec?.target();
        let is_free = self.strict && self.options.wave.is_none() && !self.waves.is_chosen;
        let mut stated = std::mem::take(&mut self.waves.stated);
        stated.retain(|(_, wave)| used.with_wave(*wave).is_ok());
        (is_free && stated.iter().any(|(_, wave)| *wave != used.wave())).then(|| Waves {
            first: Some(stated[0].1),
            by_kernel: stated.into_iter().collect(),
            ..Waves::default()
        })
    }

    /// The target ID as `.amdgcn_target` spells it. Only HSA's has the modes.
    pub fn target_id(&self) -> String {
        let processor = self.processor();
        let name = match (self.codec, processor.version()) {
            (Some(codec), _) if self.is_hsa() && processor.elf_machine() != 0 => codec.target().to_string(),
            (_, (major @ ..=8, minor, stepping)) => format!("gfx{major}{minor}{stepping}"),
            _ => processor.to_string(),
        };
        format!("{}-{name}", self.triple)
    }

    /// An object with the header's fields and nothing else.
    pub fn empty_object(&self) -> Object {
        let mut object = Object::default();
        let target = self.codec.map_or_else(|| Target::new(self.processor()), |codec| codec.target());
        let modes = [target.xnack(), target.sramecc()];
        object.flags = target.processor().elf_machine().into();
        object.implicit_addends = !self.is_hsa();
        object.os_abi = match self.triple.system() {
            System::Hsa => 64,
            System::Pal => 65,
            System::Mesa => 66,
            System::Other => ELFOSABI_NONE,
        };
        if !self.is_hsa() {
            let [xnack, sramecc] = modes.map(|mode| u32::from(matches!(mode, Setting::Any | Setting::On)));
            object.flags |= xnack << 8 | sramecc << 9;
            return object;
        }
        let [xnack, sramecc] = modes.map(|mode| match mode {
            Setting::Unsupported => 0,
            Setting::Any => 1,
            Setting::Off => 2,
            Setting::On => 3,
        });
        let generic_version = u32::from(target.processor().is_generic() && self.code_object_version >= 6);
        object.flags |= xnack << 8 | sramecc << 10 | generic_version << 24;
        object.abi_version = self.code_object_version.saturating_sub(2);
        object
    }
}
