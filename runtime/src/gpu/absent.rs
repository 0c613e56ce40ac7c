//! Stands in for the GPU path without the `cuda` feature. No value of its types can be made.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::batch::{Batch, Bound};
use crate::builder::Settings;
use crate::job::Job;
use crate::kernel::Kernel;
use crate::model::pass::Pass;
use crate::view::ViewMut;
use crate::{Error, Evaluated, GpuInfo, NoGpu, Version};

#[derive(Debug)]
pub(crate) enum Stream {}

pub(crate) struct Gpu(Stream);

impl Gpu {
    pub fn open(_: usize) -> Result<Self, Error> {
        Err(NoGpu::NotBuilt.into())
    }

    pub fn on_stream(stream: Arc<Stream>) -> Result<Self, Error> {
        match *stream {}
    }

    pub fn is_open(_: usize) -> bool {
        false
    }

    pub fn loading_time(&self, _: &Job<'_>, _: &Settings) -> f64 {
        match self.0 {}
    }

    pub fn check_compiler(&self, _: &Settings) -> Result<(), Error> {
        match self.0 {}
    }

    pub fn admit(&self, _: &Job<'_>, _: &Settings) -> Result<Admitted<'_>, Error> {
        Ok(Admitted(&self.0))
    }

    pub unsafe fn launch_template(
        &self,
        _: &crate::CudaTemplate,
        _: &str,
        _: crate::Launch,
        _: &[crate::KernelArgument<'_>],
        _: &Settings,
    ) -> Result<crate::Placement, Error> {
        match self.0 {}
    }

    pub fn check_ragged(&self, _: &'static Kernel, _: &Settings) -> Result<(), Error> {
        match self.0 {}
    }

    pub fn follow(&self, _: &Job<'_>) -> Result<(), Error> {
        match self.0 {}
    }

    pub fn scan(&self, _: &'static Kernel, _: &ViewMut<'_>, _: &Settings) -> Result<usize, Error> {
        match self.0 {}
    }

    pub fn pass_loading_time(&self, _: &Pass<'_>, _: &Settings) -> f64 {
        match self.0 {}
    }

    pub fn admit_pass(&self, _: &Pass<'_>, _: &Settings) -> Result<AdmittedPass<'_>, Error> {
        Ok(AdmittedPass(&self.0))
    }

    pub fn zeros<T>(&self, _: usize, _: usize) -> Result<Buffer<T>, Error> {
        match self.0 {}
    }

    pub fn upload<T>(&self, _: Bound<'_>, _: &Batch, _: usize, _: usize) -> Result<Buffer<T>, Error> {
        match self.0 {}
    }
}

pub(crate) struct Admitted<'a>(&'a Stream);

impl Admitted<'_> {
    pub fn run(self) -> Result<Evaluated<u64>, Error> {
        match *self.0 {}
    }

    pub fn run_deferred(self, _: &Queue) -> Result<Evaluated<u64>, Error> {
        match *self.0 {}
    }
}

pub(crate) struct AdmittedPass<'a>(&'a Stream);

impl AdmittedPass<'_> {
    pub fn run(self) -> Result<Evaluated<Vec<f64>>, Error> {
        match *self.0 {}
    }
}

/// Nothing is ever launched, so this one type has a value.
#[derive(Default)]
pub(crate) struct Queue(());

impl Queue {
    pub fn end(&self, _: Option<&Gpu>) -> Result<(), Error> {
        Ok(())
    }
}

pub(crate) struct Buffer<T>(Stream, PhantomData<T>);

impl<T> Buffer<T> {
    pub fn borrow(&self) -> Borrowed<'_> {
        Borrowed { address: 0, stream: &self.0 }
    }

    pub fn borrow_mut(&mut self) -> Borrowed<'_> {
        self.borrow()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Borrowed<'a> {
    pub address: u64,
    pub stream: &'a Stream,
}

impl<'a> Borrowed<'a> {
    pub fn at(address: u64, stream: &'a Stream) -> Self {
        Self { address, stream }
    }

    pub unsafe fn download_to<T>(&self, _: usize, _: usize, _: *mut T) -> Result<(), Error> {
        match *self.stream {}
    }

    pub unsafe fn download<T>(&self, _: usize, _: usize) -> Result<Vec<T>, Error> {
        match *self.stream {}
    }
}

pub(crate) fn driver_version() -> Result<Version, NoGpu> {
    Err(NoGpu::NotBuilt)
}

pub(crate) fn list() -> Vec<GpuInfo> {
    Vec::new()
}

pub(crate) fn nvrtc_version() -> Result<Version, String> {
    Err("not looked for".into())
}
