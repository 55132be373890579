//! The exported functions, with the names and arguments of HIP's public headers.
#![allow(unsafe_code, non_snake_case, reason = "exporting a symbol under a C name is both")]

use std::cell::Cell;

use crate::device::guarded;
use crate::error::{Error, Outcome};
use crate::streams::DEFAULT_IS_PER_THREAD;

/// Exports functions that return `hipError_t`. Each is written to return an `Outcome`.
///
/// `#[also("name")]` gives one further names. Under a name that ends in `_spt`, each thread has its own default stream.
macro_rules! exports {
    ($($(#[doc = $doc:literal])* $(#[also($($other:literal),*)])? fn $name:ident $parameters:tt $body:block)*) => {$(
        exports!(@inner $(#[doc = $doc])* $name $parameters $body);
        exports!(@outer stringify!($name), $name $parameters);
        $($(exports!(@outer $other, $name $parameters);)*)?
    )*};
    (@inner $(#[doc = $doc:literal])* $name:ident ($($argument:ident: $type:ty),* $(,)?) $body:block) => {
        $(#[doc = $doc])*
        #[allow(clippy::too_many_arguments)]
        pub(super) fn $name($($argument: $type),*) -> $crate::error::Outcome $body
    };
    (@outer $symbol:expr, $name:ident ($($argument:ident: $type:ty),* $(,)?)) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            #[allow(clippy::just_underscores_and_digits)]
            extern "C" fn exported($($argument: $type),*) -> $crate::error::Error {
                $crate::api::call($symbol, &mut Some(|| $name($($argument),*)))
            }
        };
    };
}

mod capture;
mod contexts;
mod copies;
mod device;
mod errors;
mod events;
mod graphs;
mod lacking;
mod launches;
mod memory;
mod modules;
mod nodes;
mod occupancy;
mod pointers;
mod pools;
mod registration;
mod streams;
mod textures;

thread_local! {
    /// The thread's last error that `hipGetLastError` has not taken, and the result of its last call.
    static LAST_ERROR: Cell<Error> = const { Cell::new(Error::Success) };
    static LAST_RESULT: Cell<Error> = const { Cell::new(Error::Success) };
}

/// A `FnOnce` that can be passed without a copy of `call` for each of hundreds of functions.
trait Body {
    fn run(&mut self) -> Outcome;
}

impl<F: FnOnce() -> Outcome> Body for Option<F> {
    fn run(&mut self) -> Outcome {
        self.take().map_or(Ok(()), |body| body())
    }
}

fn call(name: &str, body: &mut dyn Body) -> Error {
    let outer = DEFAULT_IS_PER_THREAD.replace(name.ends_with("_spt"));
    let result = guarded(|| body.run()).err().unwrap_or(Error::Success);
    DEFAULT_IS_PER_THREAD.set(outer);
    LAST_RESULT.set(result);
    if !matches!(result, Error::Success | Error::NotReady) {
        LAST_ERROR.set(result);
    }
    result
}

/// There is one device, and its number is 0.
fn target_of(device: i32) -> Outcome<gfxasm_isa::Target> {
    let target = crate::options::options()?.target;
    if device == 0 { Ok(target) } else { Err(Error::InvalidDevice) }
}
