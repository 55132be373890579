//! Why a name or a mode is no target.

use super::{Feature, Processor, Wave};
use alloc::string::String;
use core::fmt;

/// An unknown processor, or a mode that the processor lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetError {
    /// No processor has the name.
    UnknownProcessor {
        /// The name that was given.
        name: String,
        /// A known name that is so close that it may have been meant.
        nearest: Option<&'static str>,
    },
    /// The triple's architecture, such as `amdgpu9.42`, is that of another processor.
    OtherArchitecture(Processor, String),
    /// This part of a target ID is not `xnack` or `sramecc` with a sign.
    UnknownMode(String),
    /// The processor has no `xnack` mode, or no `sramecc` mode.
    LacksMode(Processor, Feature),
    /// The target ID gives the mode twice.
    RepeatedMode(Feature),
    /// The processor does not run waves of this size.
    LacksWave(Processor, Wave),
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownProcessor { name, nearest } => {
                write!(f, "unknown processor '{}'; ", name.escape_debug())?;
                match nearest {
                    Some(nearest) => write!(f, "the nearest name is {nearest}"),
                    None => f.write_str("`gfxasm targets` lists the known ones"),
                }
            }
            Self::OtherArchitecture(processor, architecture) => {
                write!(f, "{processor} is no processor of the architecture {}", architecture.escape_debug())
            }
            Self::UnknownMode(part) => {
                write!(f, "unknown mode '{}'; expected xnack+, xnack-, sramecc+ or sramecc-", part.escape_debug())
            }
            Self::LacksMode(processor, mode) => write!(f, "{processor} has no {} mode", mode.name()),
            Self::RepeatedMode(mode) => write!(f, "the target ID gives {} twice", mode.name()),
            Self::LacksWave(processor, wave) => {
                write!(f, "{processor} has no wave{}; it runs wave{} only", wave.lanes(), 96 - wave.lanes())
            }
        }
    }
}

impl core::error::Error for TargetError {}
