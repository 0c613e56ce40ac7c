//! Stands in for the CUDA back end without the `cuda` feature. No GPU can be opened, so no value of most types exists.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::array::{Batch, Bound, Residence, Stream, ViewMut};
use crate::base::{Error, GpuInfo, NoGpu, Settings, Version};

pub(crate) struct Gpu(Stream);

impl Gpu {
    pub fn open(_: usize) -> Result<Self, Error> {
        Err(NoGpu::NotBuilt.into())
    }

    pub fn on_stream(stream: Arc<Stream>) -> Result<Self, Error> {
        match *stream {}
    }

    /// Whatever would have been done with a GPU.
    pub fn unreachable<T>(&self) -> T {
        match self.0 {}
    }

    pub fn check_compiler(&self, _: &'static str, _: &Settings) -> Result<(), Error> {
        self.unreachable()
    }

    pub fn scan(&self, _: &'static str, _: &mut ViewMut<'_>, _: &Settings) -> Result<usize, Error> {
        self.unreachable()
    }

    pub fn zeros<T>(&self, _: usize, _: usize) -> Result<Buffer<T>, Error> {
        self.unreachable()
    }

    pub fn upload<T>(&self, _: Bound<'_>, _: &Batch, _: usize, _: usize) -> Result<Buffer<T>, Error> {
        self.unreachable()
    }
}

/// Nothing is ever launched, so this one type has a value.
#[derive(Default)]
pub(crate) struct Queue(());

impl Queue {
    pub fn end(&self, _: &std::sync::OnceLock<Gpu>) -> Result<(), Error> {
        Ok(())
    }
}

pub(crate) struct Buffer<T>(Stream, PhantomData<T>);

impl<T> Buffer<T> {
    pub fn borrow(&self) -> Borrowed<'_> {
        match self.0 {}
    }

    pub fn borrow_mut(&mut self) -> Borrowed<'_> {
        match self.0 {}
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Borrowed<'a> {
    pub address: u64,
    pub residence: Residence<'a>,
}

impl<'a> Borrowed<'a> {
    pub fn at(address: u64, residence: Residence<'a>) -> Self {
        Self { address, residence }
    }

    pub unsafe fn download<T>(&self, _: usize, _: usize, _: *mut T) -> Result<(), Error> {
        match *self.residence.stream {}
    }
}

pub(crate) fn driver_version() -> Result<Version, NoGpu> {
    Err(NoGpu::NotBuilt)
}

pub(crate) fn expect_not_forked() -> Result<(), NoGpu> {
    Ok(())
}

pub(crate) fn list() -> Vec<GpuInfo> {
    Vec::new()
}

pub(crate) fn add_nvrtc_folder(_: std::path::PathBuf) {}

pub(crate) fn nvrtc_version(_: Option<Version>, _: Option<Version>) -> Result<Version, String> {
    Err("not looked for".into())
}
