//! Loads what `pack --emit rust --symbol KERNELS` wrote to `$OUT_DIR/kernels.rs`, launches its
//! kernel `ka`, and prints what that wrote. embedded.py says how to build it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

const RTLD_NOW: c_int = 2;

type Handle = *mut c_void;

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> Handle;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
}

/// The driver is opened at run time, so that this builds on a machine without one.
fn driver_function(name: &CStr) -> Handle {
    let driver = unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW) };
    assert!(!driver.is_null(), "libcuda.so.1 cannot be opened");
    let function = unsafe { dlsym(driver, name.as_ptr()) };
    assert!(!function.is_null(), "the driver has no {name:?}");
    function
}

macro_rules! call {
    ($name:literal $(, $argument:expr => $type:ty)*) => {{
        type Function = unsafe extern "C" fn($($type),*) -> c_int;
        let status = unsafe {
            std::mem::transmute::<Handle, Function>(driver_function($name))($($argument),*)
        };
        assert_eq!(status, 0, "{:?}", $name);
    }};
}

fn main() {
    let [mut context, mut module, mut kernel]: [Handle; 3] = [null_mut(); 3];
    call!(c"cuInit", 0 => c_uint);
    call!(c"cuDevicePrimaryCtxRetain", &mut context => *mut Handle, 0 => c_int);
    call!(c"cuCtxSetCurrent", context => Handle);
    call!(c"cuModuleLoadData", &mut module => *mut Handle, KERNELS.as_ptr() => *const u8);
    call!(c"cuModuleGetFunction",
        &mut kernel => *mut Handle, module => Handle, c"ka".as_ptr() => *const c_char);

    let mut device = 0u64;
    let mut result = 0;
    let size = size_of::<c_int>();
    call!(c"cuMemAlloc_v2", &mut device => *mut u64, size => usize);
    let parameters = [&raw const device];
    call!(c"cuLaunchKernel", kernel => Handle,
        1 => c_uint, 1 => c_uint, 1 => c_uint, 1 => c_uint, 1 => c_uint, 1 => c_uint,
        0 => c_uint, null_mut() => Handle,
        parameters.as_ptr() => *const *const u64, null() => *const Handle);
    call!(c"cuMemcpyDtoH_v2", &mut result => *mut c_int, device => u64, size => usize);
    println!("{result}");
}
