//! A processor with its modes, and the target IDs that name one.

mod error;
mod processor;
pub(crate) mod suggest;

pub use error::TargetError;
pub use processor::{Feature, Processor};

use core::{fmt, str::FromStr};

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wave {
    /// 32 lanes.
    W32,
    /// 64 lanes.
    W64,
}

impl Wave {
    /// 32 or 64.
    pub fn lanes(self) -> u32 {
        32 << self as u32
    }
}

/// The state of `xnack` or `sramecc` in a target ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    /// The processor lacks the mode.
    Unsupported,
    /// The code runs either way.
    Any,
    /// The code needs the mode off.
    Off,
    /// The code needs the mode on.
    On,
}

/// A processor with its modes. `Display` gives a target ID such as `gfx942:sramecc+:xnack-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    processor: Processor,
    wave: Wave,
    xnack: Setting,
    sramecc: Setting,
}

impl Target {
    /// The processor's defaults: wave32 where it has that, and any setting of the other modes.
    pub fn new(processor: Processor) -> Target {
        let default = |feature| if processor.has(feature) { Setting::Any } else { Setting::Unsupported };
        let wave = if processor.has(Feature::Wave32) { Wave::W32 } else { Wave::W64 };
        Target { processor, wave, xnack: default(Feature::Xnack), sramecc: default(Feature::Sramecc) }
    }

    /// Reads `gfx942`, `GFX942`, `gfx942:sramecc+:xnack-`, `amdgcn-amd-amdhsa--gfx942`, `amdgpu9.42-amd-amdhsa` or `tahiti`.
    pub fn parse(id: &str) -> Result<Target, TargetError> {
        let id = id.trim().to_ascii_lowercase();
        let mut parts = id.split(':');
        let mut target = Target::new(processor_of(parts.next().unwrap_or_default())?);
        let processor = target.processor;
        for part in parts {
            let (name, setting) = match (part.strip_suffix('+'), part.strip_suffix('-')) {
                (Some(name), _) => (name, Setting::On),
                (_, Some(name)) => (name, Setting::Off),
                _ => ("", Setting::Any),
            };
            let (feature, mode) = match name {
                "xnack" => (Feature::Xnack, &mut target.xnack),
                "sramecc" => (Feature::Sramecc, &mut target.sramecc),
                _ => return Err(TargetError::UnknownMode(part.into())),
            };
            match *mode {
                Setting::Any => *mode = setting,
                Setting::Unsupported => return Err(TargetError::LacksMode(processor, feature)),
                _ => return Err(TargetError::RepeatedMode(feature)),
            }
        }
        Ok(target)
    }

    /// The processor.
    pub fn processor(self) -> Processor {
        self.processor
    }

    /// The wave size.
    #[inline]
    pub fn wave(self) -> Wave {
        self.wave
    }

    /// Whether the code may replay memory accesses after a page fault.
    pub fn xnack(self) -> Setting {
        self.xnack
    }

    /// Whether the code expects error-correcting SRAM.
    pub fn sramecc(self) -> Setting {
        self.sramecc
    }

    /// Fails where the processor lacks that wave size.
    pub fn with_wave(self, wave: Wave) -> Result<Target, TargetError> {
        if !self.processor.has(if wave == Wave::W32 { Feature::Wave32 } else { Feature::Wave64 }) {
            return Err(TargetError::LacksWave(self.processor, wave));
        }
        Ok(Target { wave, ..self })
    }

    /// LLVM lets any processor from gfx10 on have either size.
    pub(crate) fn with_any_wave(self, wave: Wave) -> Target {
        if self.processor.has(Feature::Gfx10) { Target { wave, ..self } } else { self }
    }

    /// Has no effect where the processor lacks the mode.
    pub fn with_xnack(self, setting: Setting) -> Target {
        Target { xnack: self.xnack.changed_to(setting), ..self }
    }

    /// Has no effect where the processor lacks the mode.
    pub fn with_sramecc(self, setting: Setting) -> Target {
        Target { sramecc: self.sramecc.changed_to(setting), ..self }
    }
}

impl Setting {
    fn changed_to(self, new: Setting) -> Setting {
        if self == Setting::Unsupported || new == Setting::Unsupported { self } else { new }
    }
}

/// A triple has three or four parts, and a generic processor's name has dashes of its own.
fn processor_of(id: &str) -> Result<Processor, TargetError> {
    let Some((architecture, _)) = id.split_once('-').filter(|it| it.0 == "amdgcn" || it.0.starts_with("amdgpu")) else {
        return Processor::from_architecture(id).map_or_else(|| Processor::from_name(id), Ok);
    };
    let name = id.find("-gfx").or_else(|| id.rfind('-')).map_or(id, |dash| &id[dash + 1..]);
    match Processor::from_name(name) {
        Ok(named) if named.fits_architecture(architecture) => Ok(named),
        Ok(named) => Err(TargetError::OtherArchitecture(named, architecture.into())),
        Err(error) => Processor::from_architecture(architecture).filter(|_| !name.starts_with("gfx")).ok_or(error),
    }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(id: &str) -> Result<Self, TargetError> {
        Target::parse(id)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.processor.name())?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Setting::On => write!(f, ":{name}+")?,
                Setting::Off => write!(f, ":{name}-")?,
                Setting::Any | Setting::Unsupported => {}
            }
        }
        Ok(())
    }
}
