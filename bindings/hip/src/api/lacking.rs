//! The other functions of ROCm 5 to 7. A program is not loaded unless each that it names exists.

use std::ffi::c_char;

use crate::foreign::{Out, Pointer};
use crate::report::lacks;

/// Exports functions that say once that they are lacking, and give `$answer(name)`.
macro_rules! lacking {
    ($answer:ident -> $type:ty: $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $type {
            $answer(stringify!($name))
        }
    )*};
}

fn not_supported(name: &str) -> crate::error::Error {
    super::call(name, &mut Some(|| Err(lacks(name))))
}

/// `HIPRTC_ERROR_INTERNAL_ERROR`.
fn no_compiler(name: &str) -> i32 {
    lacks(name);
    11
}

fn no_text(name: &str) -> *const c_char {
    lacks(name).meaning().as_ptr()
}

fn zero(name: &str) -> usize {
    lacks(name);
    0
}

exports!(
    fn __hipGetPCH(header: Out<Pointer>, size: Out<u32>) {
        header.offer(Pointer(0));
        size.offer(0);
        Err(lacks("__hipGetPCH"))
    }
);

lacking! { zero -> usize: amd_dbgapi_get_build_id }

lacking! { no_text -> *const c_char:
    hipApiName hipGetCmdName amd_dbgapi_get_build_name amd_dbgapi_get_git_hash hiprtcGetErrorString
}

lacking! { no_compiler -> i32:
    hiprtcAddNameExpression hiprtcCompileProgram hiprtcCreateProgram hiprtcDestroyProgram hiprtcGetBitcode
    hiprtcGetBitcodeSize hiprtcGetCode hiprtcGetCodeSize hiprtcGetLoweredName hiprtcGetProgramLog
    hiprtcGetProgramLogSize hiprtcLinkAddData hiprtcLinkAddFile hiprtcLinkComplete hiprtcLinkCreate hiprtcLinkDestroy
    hiprtcVersion
}

lacking! { not_supported -> crate::error::Error:
    _Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc _Z23hipDestroySurfaceObjectP13__hip_surface
    _ZN8hip_impl22hipLaunchKernelGGLImplEmRK4dim3S2_jP12ihipStream_tPPv hipArray3DCreate hipArray3DGetDescriptor
    hipArrayCreate hipArrayDestroy hipArrayGetDescriptor hipArrayGetInfo hipBindTexture hipBindTexture2D
    hipBindTextureToArray hipBindTextureToMipmappedArray hipCreateSurfaceObject hipCtxDisablePeerAccess
    hipCtxEnablePeerAccess hipCtxGetApiVersion hipDestroyExternalMemory hipDestroyExternalSemaphore
    hipDestroySurfaceObject hipDevResourceGenerateDesc hipDevSmResourceSplit hipDevSmResourceSplitByCount
    hipDeviceGetDevResource hipDeviceGetExecutionCtx hipDeviceGetGraphMemAttribute hipDeviceGetTexture1DLinearMaxWidth
    hipDeviceSetGraphMemAttribute hipDrvGraphAddMemcpyNode hipDrvGraphAddMemsetNode hipDrvGraphExecMemcpyNodeSetParams
    hipDrvGraphExecMemsetNodeSetParams hipDrvGraphMemcpyNodeGetParams hipDrvGraphMemcpyNodeSetParams
    hipDrvLaunchKernelEx hipDrvMemDiscardAndPrefetchBatchAsync hipDrvMemDiscardBatchAsync hipEnableActivityCallback
    hipExecutionCtxDestroy hipExecutionCtxGetDevResource hipExecutionCtxGetDevice hipExecutionCtxGetId
    hipExecutionCtxRecordEvent hipExecutionCtxStreamCreate hipExecutionCtxSynchronize hipExecutionCtxWaitEvent
    hipExtDisableLogging hipExtEnableLogging hipExtLaunchMultiKernelMultiDevice hipExtSetLoggingParams
    hipExtStreamGetCUMask hipExternalMemoryGetMappedBuffer hipExternalMemoryGetMappedMipmappedArray hipFreeArray
    hipFreeMipmappedArray hipGLGetDevices hipGetChannelDesc hipGetDriverEntryPoint hipGetDriverEntryPoint_spt
    hipGetMipmappedArrayLevel hipGetTextureAlignmentOffset hipGetTextureObjectResourceDesc
    hipGetTextureObjectResourceViewDesc hipGetTextureObjectTextureDesc hipGetTextureReference hipGraphAddBatchMemOpNode
    hipGraphAddExternalSemaphoresSignalNode hipGraphAddExternalSemaphoresWaitNode hipGraphBatchMemOpNodeGetParams
    hipGraphBatchMemOpNodeSetParams hipGraphDebugDotPrint hipGraphExecBatchMemOpNodeSetParams
    hipGraphExecExternalSemaphoresSignalNodeSetParams hipGraphExecExternalSemaphoresWaitNodeSetParams
    hipGraphExternalSemaphoresSignalNodeGetParams hipGraphExternalSemaphoresSignalNodeSetParams
    hipGraphExternalSemaphoresWaitNodeGetParams hipGraphExternalSemaphoresWaitNodeSetParams
    hipGraphKernelNodeCopyAttributes hipGraphKernelNodeGetAttribute hipGraphKernelNodeSetAttribute
    hipGraphReleaseUserObject hipGraphRetainUserObject hipGraphicsGLRegisterBuffer hipGraphicsGLRegisterImage
    hipGraphicsMapResources hipGraphicsResourceGetMappedPointer hipGraphicsSubResourceGetMappedArray
    hipGraphicsUnmapResources hipGraphicsUnregisterResource hipGreenCtxCreate hipImportExternalMemory
    hipImportExternalSemaphore hipInitActivityCallback hipIpcCloseMemHandle hipIpcGetEventHandle hipIpcGetMemHandle
    hipIpcOpenEventHandle hipIpcOpenMemHandle hipKernelGetAttribute hipKernelGetFunction hipKernelGetLibrary
    hipKernelGetName hipKernelGetParamInfo hipKernelSetAttribute hipLaunchCooperativeKernel
    hipLaunchCooperativeKernelMultiDevice hipLaunchCooperativeKernel_spt hipLaunchKernelExC hipLibraryEnumerateKernels
    hipLibraryGetGlobal hipLibraryGetKernel hipLibraryGetKernelCount hipLibraryGetManaged hipLibraryLoadData
    hipLibraryLoadFromFile hipLibraryUnload hipLinkAddData hipLinkAddFile hipLinkComplete hipLinkCreate hipLinkDestroy
    hipMalloc3DArray hipMallocArray hipMallocMipmappedArray hipMemAddressFree hipMemAddressReserve hipMemCreate
    hipMemDiscardAndPrefetchBatchAsync hipMemDiscardBatchAsync hipMemExportToShareableHandle hipMemGetAccess
    hipMemGetAllocationGranularity hipMemGetAllocationPropertiesFromHandle hipMemGetDefaultMemPool
    hipMemGetHandleForAddressRange hipMemGetMemPool hipMemImportFromShareableHandle hipMemMap hipMemMapArrayAsync
    hipMemPoolExportPointer hipMemPoolExportToShareableHandle hipMemPoolImportFromShareableHandle
    hipMemPoolImportPointer hipMemPrefetchAsync_v2 hipMemPrefetchBatchAsync hipMemRangeGetAttribute
    hipMemRangeGetAttributes hipMemRelease hipMemRetainAllocationHandle hipMemSetAccess hipMemSetMemPool hipMemUnmap
    hipMemcpy2DArrayToArray hipMemcpy2DFromArray hipMemcpy2DFromArrayAsync hipMemcpy2DFromArrayAsync_spt
    hipMemcpy2DFromArray_spt hipMemcpy2DToArray hipMemcpy2DToArrayAsync hipMemcpy2DToArrayAsync_spt
    hipMemcpy2DToArray_spt hipMemcpy3DBatchAsync hipMemcpy3DPeer hipMemcpy3DPeerAsync hipMemcpyAtoA hipMemcpyAtoD
    hipMemcpyAtoH hipMemcpyAtoHAsync hipMemcpyBatchAsync hipMemcpyDtoA hipMemcpyFromArray hipMemcpyFromArray_spt
    hipMemcpyHtoA hipMemcpyHtoAAsync hipMemcpyToArray hipMemsetD2D16 hipMemsetD2D16Async hipMemsetD2D32
    hipMemsetD2D32Async hipMemsetD2D8 hipMemsetD2D8Async hipMipmappedArrayCreate hipMipmappedArrayDestroy
    hipMipmappedArrayGetLevel hipMipmappedArrayGetMemoryRequirements hipModuleGetTexRef hipModuleLaunchCooperativeKernel
    hipModuleLaunchCooperativeKernelMultiDevice hipOccupancyAvailableDynamicSMemPerBlock hipOccupancyMaxActiveClusters
    hipOccupancyMaxPotentialClusterSize hipPointerSetAttribute hipProfilerStart hipProfilerStop
    hipRegisterActivityCallback hipRegisterApiCallback hipRegisterTracerCallback hipRemoveActivityCallback
    hipRemoveApiCallback hipSignalExternalSemaphoresAsync hipStreamBatchMemOp hipStreamCopyAttributes
    hipStreamGetAttribute hipStreamGetDevResource hipStreamSetAttribute hipTexObjectCreate hipTexObjectDestroy
    hipTexObjectGetResourceDesc hipTexObjectGetResourceViewDesc hipTexObjectGetTextureDesc hipTexRefGetAddress
    hipTexRefGetAddressMode hipTexRefGetArray hipTexRefGetBorderColor hipTexRefGetFilterMode hipTexRefGetFlags
    hipTexRefGetFormat hipTexRefGetMaxAnisotropy hipTexRefGetMipMappedArray hipTexRefGetMipmapFilterMode
    hipTexRefGetMipmapLevelBias hipTexRefGetMipmapLevelClamp hipTexRefSetAddress hipTexRefSetAddress2D
    hipTexRefSetAddressMode hipTexRefSetArray hipTexRefSetBorderColor hipTexRefSetFilterMode hipTexRefSetFlags
    hipTexRefSetFormat hipTexRefSetMaxAnisotropy hipTexRefSetMipmapFilterMode hipTexRefSetMipmapLevelBias
    hipTexRefSetMipmapLevelClamp hipTexRefSetMipmappedArray hipUnbindTexture hipUserObjectCreate hipUserObjectRelease
    hipUserObjectRetain hipWaitExternalSemaphoresAsync
}
