//! Modules, and what a kernel says of itself.

use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use gfxasm_support::file;

use super::target_of;
use crate::code::readable;
use crate::device::{Device, device, guarded};
use crate::error::{Error, Outcome, require};
use crate::foreign::{In, Out, Pointer, Text};
use crate::handles::Handle;
use crate::launch::Function;
use crate::streams::finish_all;

/// `hipFuncAttributes`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Attributes {
    binary_version: u32,
    cache_mode: u32,
    constant_bytes: u64,
    scratch_bytes: u64,
    most_dynamic_lds: u32,
    most_items: u32,
    registers: u32,
    carveout: u32,
    ptx_version: u32,
    lds_bytes: u64,
}

/// By its address on the host, or its handle.
pub(super) fn function(kernel: Pointer) -> Outcome<Arc<Function>> {
    let Device { code, heap, .. } = &mut *device();
    code.function(kernel, heap)
}

fn attributes(kernel: Pointer) -> Outcome<Attributes> {
    let function = function(kernel)?;
    let (kernel, (major, minor, _)) = (&function.kernel, target_of(0)?.processor().version());
    Ok(Attributes {
        binary_version: 10 * u32::from(major) + u32::from(minor),
        scratch_bytes: kernel.resources().scratch.into(),
        most_dynamic_lds: function.most_dynamic_lds(),
        most_items: kernel.most_items,
        registers: kernel.resources().vgprs,
        lds_bytes: kernel.fixed_lds().into(),
        ..Attributes::default()
    })
}

fn load(module: Out<Handle>, bytes: &[u8], name: &str) -> Outcome {
    target_of(0)?;
    let Device { code, heap, .. } = &mut *device();
    module.put_new(|| code.load(bytes, name, heap))
}

exports!(
    /// The options of `hipModuleLoadDataEx` are for a compiler, and none runs.
    #[also("hipModuleLoadDataEx", "hipModuleLoadFatBinary")]
    fn hipModuleLoadData(module: Out<Handle>, image: In<u8>) {
        readable(image).and_then(|(bytes, name)| load(module, bytes, &name))
    }

    fn hipModuleLoad(module: Out<Handle>, path: Text) {
        // `-` is a file's name here, and not standard input.
        let path = Path::new(OsStr::from_bytes(path.get()?.to_bytes()));
        let contents = file::read(&Path::new(".").join(path)).or(Err(Error::FileNotFound))?;
        load(module, &contents, &file::shown(path).to_string())
    }

    fn hipModuleUnload(module: Handle) {
        finish_all();
        let Device { code, heap, .. } = &mut *device();
        code.unload(module, heap)
    }

    fn hipModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) {
        let Device { code, heap, .. } = &mut *device();
        function.put(code.function_named(module, &name.string()?, heap)?)
    }

    fn hipModuleGetFunctionCount(count: Out<u32>, module: Handle) {
        let Device { code, heap, .. } = &mut *device();
        count.put(code.kernel_count(module, heap)? as u32)
    }

    fn hipModuleGetGlobal(address: Out<Pointer>, size: Out<u64>, module: Handle, name: Text) {
        let Device { code, heap, .. } = &mut *device();
        let variable = code.variable_named(module, &name.string()?, heap)?;
        address.offer(variable.0);
        size.offer(variable.1);
        Ok(())
    }

    fn hipGetFuncBySymbol(function: Out<Handle>, kernel: Pointer) {
        let Device { code, heap, .. } = &mut *device();
        function.put(code.function_handle(kernel, heap)?)
    }

    fn hipFuncGetAttributes(out: Out<Attributes>, kernel: Pointer) {
        out.put(attributes(kernel)?)
    }

    fn hipFuncGetAttribute(value: Out<u32>, attribute: u32, kernel: Pointer) {
        let it = attributes(kernel)?;
        let (lds, scratch) = (it.lds_bytes as u32, it.scratch_bytes as u32);
        let values = [it.most_items, lds, 0, scratch, it.registers, 0, it.binary_version, 0, it.most_dynamic_lds, 0];
        value.put(*values.get(attribute as usize).ok_or(Error::InvalidValue)?)
    }

    /// A launch may always have all the LDS that there is.
    fn hipFuncSetAttribute(kernel: Pointer, attribute: u32, value: i32) {
        let most = function(kernel)?.most_dynamic_lds() as i32;
        require(attribute == 8 && (0..=most).contains(&value) || attribute == 9 && (-1..=100).contains(&value))
    }

    #[also("hipFuncSetSharedMemConfig")]
    fn hipFuncSetCacheConfig(kernel: Pointer, choice: u32) {
        function(kernel).and(require(choice < 4))
    }
);

/// The symbol lives as long as its module.
#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRef(kernel: Pointer) -> *const c_char {
    guarded(|| function(kernel)).map_or(std::ptr::null(), |function| function.symbol.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRefByPtr(kernel: Pointer) -> *const c_char {
    hipKernelNameRef(kernel)
}
