//! Fits a launch's arguments to a kernel's, and lays them out.

use gfxasm_isa::Type;

use super::{Argument, Entry, Launch, LaunchError};
use crate::{Kernel, Number, Parameter, ParameterKind};

/// LDS that an argument asks for starts at a multiple of this.
const LDS_ALIGNMENT: u32 = 128;

pub(super) struct Layout<'k> {
    /// The addresses of buffers are still 0.
    pub bytes: Vec<u8>,
    /// Each argument's offset, and its entry in the metadata. A buffer that is no argument has neither.
    pub places: Vec<(usize, Option<&'k Parameter>)>,
    /// The LDS that the launch adds, with that of its arguments.
    pub lds: u32,
}

/// `argument 2 (x)`.
pub(super) fn title(launch: &Launch, index: usize, parameter: Option<&Parameter>) -> String {
    let name =
        parameter.and_then(|parameter| parameter.name.as_ref()).map(|name| format!(" ({})", name.escape_debug()));
    launch.entry_name(index) + &name.unwrap_or_default()
}

pub(super) fn explicit(kernel: &Kernel) -> Vec<&Parameter> {
    kernel.explicit_parameters().collect()
}

impl<'k> Layout<'k> {
    pub fn new(launch: &Launch, kernel: &'k Kernel) -> Result<Layout<'k>, LaunchError> {
        let (parameters, given) = (explicit(kernel), launch.passed_count());
        if !kernel.parameters.is_empty() && given != parameters.len() {
            let index = given.min(parameters.len());
            let state = match parameters.get(index).map(|parameter| parameter.name.as_ref()) {
                Some(Some(name)) => format!("`{}` is missing", name.escape_debug()),
                Some(None) => "it is missing".into(),
                None => "it is one too many".into(),
            };
            let line = launch.lines.1.get(index).copied().filter(|_| index < given);
            return Err(Entry { line, name: format!("argument {}", index + 1) }
                .error(format_args!("{state}: the kernel takes {}, and the launch has {given}", parameters.len())));
        }
        let mut layout = Layout { bytes: Vec::new(), places: Vec::new(), lds: launch.grid.lds };
        for (index, argument) in launch.arguments[..given].iter().enumerate() {
            let parameter = parameters.get(index).copied();
            let bytes =
                layout.bytes_of(argument, parameter, kernel).map_err(|cause| launch.argument_error(index, cause))?;
            // With no metadata, a value is aligned to the largest power of 2 that divides its size, up to 8.
            let natural = || layout.bytes.len().next_multiple_of(1 << bytes.len().trailing_zeros().min(3));
            let offset = parameter.map_or_else(natural, |parameter| parameter.offset);
            layout.bytes.resize(layout.bytes.len().max(offset + bytes.len()), 0);
            layout.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
            layout.places.push((offset, parameter));
        }
        layout.places.resize(launch.arguments.len(), (0, None));
        Ok(layout)
    }

    fn bytes_of(
        &mut self,
        argument: &Argument,
        parameter: Option<&Parameter>,
        kernel: &Kernel,
    ) -> Result<Vec<u8>, String> {
        let (kind, size) = (parameter.map(|it| &it.kind), parameter.map(|it| it.size));
        let is_pointer = matches!(kind, Some(ParameterKind::Buffer | ParameterKind::Lds));
        let (bytes, what) = match *argument {
            Argument::Number(ty, number) => {
                let is_float = ty.map_or(matches!(number, Number::Float(_)), Type::is_float);
                let ty = match (ty, size) {
                    _ if is_pointer && is_float => {
                        return Err("the kernel takes a pointer here, and this is a float".into());
                    }
                    (Some(ty), Some(8)) if is_pointer => number.bits(ty).map(|_| Type::U64)?,
                    (Some(ty), _) => ty,
                    (None, Some(size)) if is_pointer => {
                        if size == 8 {
                            Type::U64
                        } else {
                            Type::U32
                        }
                    }
                    // The metadata does not say whether the kernel wants an integer or a float.
                    (None, _) => return Err("it needs a `type`, such as \"u32\" or \"f32\"".into()),
                };
                (number.bits(ty)?.to_le_bytes()[..ty.bits() as usize / 8].to_vec(), ty.name())
            }
            Argument::Bytes(ref bytes) => (bytes.clone(), "this value"),
            Argument::Buffer(_) if kind == Some(&ParameterKind::Value) => {
                return Err("the kernel takes a value here, and this is a buffer".into());
            }
            Argument::Buffer(_) if kind == Some(&ParameterKind::Lds) => {
                return Err("the kernel takes a pointer into LDS here; give its size, as in lds = 1024".into());
            }
            Argument::Buffer(_) => (vec![0; 8], "a buffer's address"),
            Argument::Lds(_) if kind.is_some_and(|kind| *kind != ParameterKind::Lds) => {
                return Err("the kernel takes no pointer into LDS here; the launch's own `lds` belongs before the first [[argument]]".into());
            }
            Argument::Lds(size) => {
                let start = kernel
                    .fixed_lds()
                    .saturating_add(self.lds)
                    .checked_next_multiple_of(LDS_ALIGNMENT)
                    .unwrap_or(u32::MAX);
                self.lds = (start - kernel.fixed_lds()).saturating_add(size);
                (start.to_le_bytes().to_vec(), "an address in LDS")
            }
        };
        match size.filter(|&size| size != bytes.len()) {
            Some(size) => Err(format!("the kernel takes {size} bytes here, and {what} has {}", bytes.len())),
            None => Ok(bytes),
        }
    }
}
