//! What the compiler's own code calls, before `main` and after it, to say which kernels and variables a program has.

use crate::code::Meaning;
use crate::device::{Device, device};
use crate::error::Error;
use crate::foreign::{In, Out, Pointer, Text};
use crate::handles::Handle;
use crate::streams::finish_all;

/// `HIPF`, a version, and an offload bundle.
#[derive(Clone, Copy)]
#[repr(C)]
struct FatBinary {
    magic: u32,
    version: u32,
    bundle: In<u8>,
}

/// One of an unknown form is registered all the same, and refused if it is used.
#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFatBinary(binary: In<FatBinary>) -> Handle {
    let known = binary.get().ok().filter(|it| (it.magic, it.version) == (0x4849_5046, 1));
    crate::device::guarded(|| Ok(device().code.register(known.map_or(In::NULL, |it| it.bundle)))).unwrap_or_default()
}

exports!(
    fn __hipUnregisterFatBinary(binary: Handle) {
        if device().code.is_loaded(binary) {
            finish_all();
        }
        let Device { code, heap, .. } = &mut *device();
        code.unload(binary, heap)
    }

    fn __hipRegisterFunction(binary: Handle, host: Pointer, _function: Pointer, name: Text) {
        device().code.name(binary, host, Meaning::Kernel(name, Handle::NULL))
    }

    fn __hipRegisterVar(binary: Handle, host: Pointer, _host_name: Text, name: Text) {
        device().code.name(binary, host, Meaning::Variable(name))
    }

    /// Host code reaches the variable through `pointer`, and so names it by either address.
    fn __hipRegisterManagedVar(binary: Handle, pointer: Out<Pointer>, first_value: In<u8>, name: Text, size: u64) {
        let Device { code, heap, .. } = &mut *device();
        let storage = heap.allocate_variable(first_value.bytes(size.try_into().or(Err(Error::InvalidValue))?)?)?;
        pointer.put(storage)?;
        code.add_managed(binary, name.string()?, storage)?;
        let names = [Pointer(pointer.as_in().address()), storage];
        names.into_iter().try_for_each(|host| code.name(binary, host, Meaning::Managed(storage, size)))
    }

    /// A reference does nothing until it is bound, and binding one is refused.
    #[also("__hipRegisterSurface")]
    fn __hipRegisterTexture() {
        Ok(())
    }
);
