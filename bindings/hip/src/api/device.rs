//! The device, and the runtime itself.

use gfxasm_isa::Type;

use super::target_of;
use crate::device::device;
use crate::error::{Error, require};
use crate::foreign::{self, In, Out, Pointer, Text};
use crate::heap::CAPACITY;
use crate::properties::{self, Layout};
use crate::streams::finish_all;

/// The release whose headers this follows: 6.4.
const VERSION: i32 = 60_400_000;
const MOST_STACK: u64 = 128 << 10;

exports!(
    fn hipInit(flags: u32) {
        target_of(0).and(require(flags == 0))
    }

    #[also("hipDriverGetVersion")]
    fn hipRuntimeGetVersion(version: Out<i32>) {
        version.put(VERSION)
    }

    #[also("hipGetProcAddress_spt")]
    fn hipGetProcAddress(name: Text, function: Out<Pointer>, version: i32, _flags: u64, status: Out<u32>) {
        let found = match name.get()?.to_bytes() {
            b"hipGetDeviceProperties" if !(1..600).contains(&version) => {
                foreign::own_function(c"hipGetDevicePropertiesR0600")
            }
            _ => foreign::own_function(name.get()?),
        };
        status.offer(found.is_none().into());
        function.put(found.unwrap_or_default()).and(require(found.is_some()))
    }

    fn hipGetDeviceCount(count: Out<i32>) {
        count.put(target_of(0).is_ok().into()).and(target_of(0).map(drop))
    }

    #[also("hipCtxGetDevice", "hipChooseDevice", "hipChooseDeviceR0000", "hipChooseDeviceR0600")]
    fn hipGetDevice(number: Out<i32>) {
        hipDeviceGet(number, 0)
    }

    fn hipDeviceGet(handle: Out<i32>, number: i32) {
        target_of(number).and_then(|_| handle.put(0))
    }

    #[also("hipDeviceGraphMemTrim", "hipDevicePrimaryCtxRelease")]
    fn hipSetDevice(number: i32) {
        target_of(number).map(drop)
    }

    fn hipSetValidDevices(numbers: In<i32>, count: i32) {
        numbers.list(count.try_into().or(Err(Error::InvalidValue))?)?.into_iter().try_for_each(hipSetDevice)
    }

    fn hipGetDevicePropertiesR0600(out: Out<u8>, number: i32) {
        out.put_all(&properties::bytes(target_of(number)?, Layout::Current))
    }

    #[also("hipGetDeviceProperties")]
    fn hipGetDevicePropertiesR0000(out: Out<u8>, number: i32) {
        out.put_all(&properties::bytes(target_of(number)?, Layout::Old))
    }

    fn hipDeviceGetAttribute(value: Out<i32>, attribute: u32, number: i32) {
        value.put(properties::attribute(target_of(number)?, attribute as usize).ok_or(Error::InvalidValue)?)
    }

    fn hipDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, number: i32) {
        let version = target_of(number)?.processor().version();
        major.put(version.0.into()).and(minor.put(version.1.into()))
    }

    fn hipDeviceGetName(name: Out<u8>, room: i32, number: i32) {
        name.put_text(&properties::name(target_of(number)?), room)
    }

    fn hipDeviceGetUuid(uuid: Out<[u8; 16]>, number: i32) {
        target_of(number).and_then(|_| uuid.put(properties::UUID))
    }

    fn hipDeviceGetPCIBusId(id: Out<u8>, room: i32, number: i32) {
        target_of(number).and_then(|_| id.put_text(properties::PCI_BUS_ID, room))
    }

    fn hipDeviceGetByPCIBusId(number: Out<i32>, id: Text) {
        require(id.string()? == properties::PCI_BUS_ID).and_then(|()| number.put(0))
    }

    fn hipDeviceTotalMem(bytes: Out<u64>, number: i32) {
        target_of(number).and_then(|_| bytes.put(CAPACITY))
    }

    #[also("hipCtxSynchronize")]
    fn hipDeviceSynchronize() {
        target_of(0)?;
        finish_all();
        device().take_fault()
    }

    fn hipDeviceReset() {
        finish_all();
        device().reset();
        Ok(())
    }

    fn hipSetDeviceFlags(flags: u32) {
        require(flags < 0x20).map(|()| device().flags = flags)
    }

    #[also("hipCtxGetFlags")]
    fn hipGetDeviceFlags(flags: Out<u32>) {
        flags.put(device().flags)
    }

    fn hipDeviceGetLimit(value: Out<u64>, limit: u32) {
        value.put(*device().limits.get(limit as usize).ok_or(Error::UnsupportedLimit)?)
    }

    fn hipDeviceSetLimit(limit: u32, value: u64) {
        require(limit != 0 || value <= MOST_STACK)?;
        device().limits.get_mut(limit as usize).map(|limit| *limit = value).ok_or(Error::UnsupportedLimit)
    }

    /// AMD's processors have no such choices, so HIP takes these hints and ignores them.
    #[also("hipCtxSetCacheConfig", "hipDeviceSetSharedMemConfig", "hipCtxSetSharedMemConfig")]
    fn hipDeviceSetCacheConfig(choice: u32) {
        require(choice < 4)
    }

    #[also("hipCtxGetCacheConfig")]
    fn hipDeviceGetCacheConfig(choice: Out<u32>) {
        choice.put(0)
    }

    /// Banks have four bytes.
    #[also("hipCtxGetSharedMemConfig")]
    fn hipDeviceGetSharedMemConfig(choice: Out<u32>) {
        choice.put(1)
    }

    fn hipDeviceCanAccessPeer(can: Out<i32>, number: i32, peer: i32) {
        target_of(number).and(target_of(peer)).and_then(|_| can.put(0))
    }

    /// A device is no peer of itself.
    #[also("hipDeviceDisablePeerAccess", "hipDeviceGetP2PAttribute", "hipExtGetLinkTypeAndHopCount")]
    fn hipDeviceEnablePeerAccess() {
        Err(Error::InvalidDevice)
    }
);

/// Host code that was built with the real library gets its conversions of `_Float16` from there.
#[unsafe(no_mangle)]
extern "C" fn __gnu_h2f_ieee(bits: u16) -> f32 {
    Type::F16.float_value(bits.into()).unwrap_or(f64::NAN) as f32
}

#[unsafe(no_mangle)]
extern "C" fn __gnu_f2h_ieee(value: f32) -> u16 {
    let infinity = if value < 0.0 { 0xfc00 } else { 0x7c00 };
    gfxasm_exec::Number::Float(value.into()).bits(Type::F16).map_or(infinity, |bits| bits as u16)
}
