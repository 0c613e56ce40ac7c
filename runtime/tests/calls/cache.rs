//! The kernel cache on disk: shared, damaged and read-only. A process that does not load NVRTC has had only hits.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rowjet_runtime::{Device, KernelFormat};
use rowjet_test_support::gpu_builder;

use crate::gpu::turn;
use crate::kernels::*;
use crate::process::{alone, at_once, scratch};

fn cuda() -> Device {
    gpu_builder().kernel_format(KernelFormat::Cuda).build().unwrap()
}

fn calls_load_nvrtc(device: &Device) -> bool {
    assert_eq!(axpy(device, 1.0, 1.0).unwrap()[[]], 1001.0);
    assert_eq!(*count_less(device, [0.0_f32, 2.0], 1.0).unwrap(), 1);
    fs::read_to_string("/proc/self/maps").unwrap().contains("libnvrtc")
}

/// None in a child, whose path is empty.
fn files(path: &str) -> Vec<PathBuf> {
    fs::read_dir(path).into_iter().flatten().map(|file| file.unwrap().path()).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn processes_fill_one_cache_together_and_it_heals() {
    let _turn = turn();
    let (directory, path) = scratch();
    let cache = [("ROWJET_CACHE_DIR", &*path)];
    at_once(3, &cache, || _ = calls_load_nvrtc(&cuda()));
    // Two kernels, the note of which NVRTC was found, and no temporary file.
    assert!(directory.is_none() || files(&path).len() == 3, "{:?}", files(&path));
    alone(&cache, || assert!(!calls_load_nvrtc(&cuda())));
    for file in files(&path) {
        let whole = fs::read(&file).unwrap();
        fs::write(file, &whole[..whole.len() - 1]).unwrap();
    }
    alone(&cache, || assert!(calls_load_nvrtc(&cuda())));
    alone(&cache, || assert!(!calls_load_nvrtc(&cuda())));
}

#[test]
#[ignore = "needs a GPU"]
fn a_read_only_cache_only_costs_time() {
    let _turn = turn();
    alone(&[], || {
        let directory = tempfile::tempdir().unwrap();
        let device = gpu_builder().kernel_format(KernelFormat::Cuda).cache_dir(directory.path()).build().unwrap();
        axpy(&device, 1.0, 1.0).unwrap();
        let before = fs::read_dir(&directory).unwrap().count();
        fs::set_permissions(&directory, Permissions::from_mode(0o555)).unwrap();
        // Root ignores permissions, so for a while this process is nobody. For any other user the call fails, harmlessly.
        // SAFETY: these calls touch no memory.
        let user = unsafe { (libc::geteuid(), libc::seteuid(65534)).0 };
        assert!(fs::write(directory.path().join("probe"), "").is_err());
        assert!(calls_load_nvrtc(&device));
        // SAFETY: as above.
        unsafe { libc::seteuid(user) };
        assert_eq!(fs::read_dir(&directory).unwrap().count(), before);
        fs::set_permissions(&directory, Permissions::from_mode(0o700)).unwrap();
    });
    alone(&[("ROWJET_CACHE_DIR", "/dev/null/unwritable")], || assert!(calls_load_nvrtc(&cuda())));
}
