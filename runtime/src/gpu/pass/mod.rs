//! A model's pass on the GPU. For each band of leaves, `pass.cu` sums their chains, and `climb.cu` their records.

mod geometry;
mod places;
mod run;
mod source;

use rowjet_templates::cuda as templates;

use super::Gpu;
use super::chunks::budget;
use super::function::Function;
use super::specialised::Specialised;
use super::staging::KEPT_BYTES;
use crate::builder::Settings;
use crate::kernel::GridCode;
use crate::model::LEAF_ROWS;
use crate::model::pass::Pass;
use crate::model::tiling::Tiling;
use crate::{CpuPath, Error, Version};
use geometry::Geometry;
pub use geometry::Hardware;
use places::Places;

/// The children of each parent in `climb.cu`.
const CHILDREN: usize = 16;

/// A pass that nothing but the GPU itself can now stop.
pub(crate) struct AdmittedPass<'a> {
    gpu: &'a Gpu,
    cut: Cut<'a>,
    threads: usize,
    cpu_path: CpuPath,
    leaves: Function,
    climb: Function,
}

/// How a pass is cut into bands, blocks and tiles.
struct Cut<'a> {
    pass: &'a Pass<'a>,
    grid: &'static GridCode,
    geometry: Geometry,
    tiling: &'a Tiling,
    /// A power of two of leaves, so that a band is a subtree.
    band_rows: usize,
    places: Places<'a>,
}

impl Gpu {
    pub fn admit_pass<'a>(&'a self, pass: &'a Pass<'a>, settings: &Settings) -> Result<AdmittedPass<'a>, Error> {
        let (context, kernel) = (&*self.context, pass.kernel.name);
        self.check_context(kernel, pass.arrays().chain(pass.tables()))?;
        context.enter()?;
        let cut = Cut::new(pass, self.hardware(settings), settings.chunk_bytes)?;
        let [leaves, climb] = cut.entries().map(|entry| entry.load(context, settings));
        Ok(AdmittedPass {
            gpu: self,
            threads: settings.threads,
            cpu_path: settings.cpu_path,
            leaves: leaves?,
            climb: climb?,
            cut,
        })
    }

    /// Estimated nanoseconds that admitting the pass would take: for ever, if it cannot be admitted.
    pub fn pass_loading_time(&self, pass: &Pass<'_>, settings: &Settings) -> f64 {
        let time = |cut: Cut<'_>| cut.entries().iter().map(|entry| entry.loading_time(&self.context, settings)).sum();
        Cut::new(pass, self.hardware(settings), settings.chunk_bytes).map_or(f64::INFINITY, time)
    }

    fn hardware(&self, settings: &Settings) -> Hardware {
        let matrix_cores = settings.matrix_cores && self.context.capability == Version { major: 9, minor: 0 };
        Hardware { shared_memory: self.context.shared_memory, matrix_cores }
    }
}

/// The CUDA modules of a pass, for any GPU.
pub(crate) fn pass_modules(pass: &Pass<'_>, hardware: Hardware) -> Result<Vec<String>, Error> {
    Ok(Cut::new(pass, hardware, None)?.entries().iter().map(|entry| (entry.module)(&entry.text)).collect())
}

impl<'a> Cut<'a> {
    fn new(pass: &'a Pass<'a>, hardware: Hardware, chunk_bytes: Option<usize>) -> Result<Self, Error> {
        let grid = pass.kernel.cuda.grid.as_ref().ok_or(Error::KernelMismatch { kernel: pass.kernel.name })?;
        let (geometry, rows) = (Geometry::new(pass, hardware)?, pass.model.rows());
        let (tiling, band_rows) = (pass.plan.tiling(geometry.edge), rows.next_power_of_two().max(LEAF_ROWS));
        let places = |band_rows: usize| Places::new(pass, band_rows.min(rows));
        let mut cut = Self { pass, grid, geometry, tiling, band_rows, places: places(rows) };
        let budget = budget(cut.places.bytes, chunk_bytes).max(places(1).bytes);
        while cut.band_rows > LEAF_ROWS
            && (cut.places.bytes > budget || cut.scratch().iter().sum::<usize>() > KEPT_BYTES)
        {
            cut.band_rows /= 2;
            cut.places = places(cut.band_rows);
        }
        Ok(cut)
    }

    /// The numbers that `pass.cu` leaves for one leaf.
    fn chains(&self) -> usize {
        self.geometry.tiles * self.geometry.edge.pow(2)
    }

    /// Bytes for a band's chains, and for the first level of parents. Further levels go to each of these in turn.
    fn scratch(&self) -> [usize; 2] {
        let leaves = self.band_rows.min(self.pass.model.rows()).div_ceil(LEAF_ROWS);
        let parents = |children: usize| if children > CHILDREN { children.div_ceil(CHILDREN) } else { 0 };
        let records = |count: usize| 8 * count * self.pass.plan.entries;
        [(8 * leaves * self.chains()).max(records(parents(parents(leaves)))), records(parents(leaves))]
    }

    fn entries(&self) -> [Specialised; 2] {
        let (kernel, grid) = (self.pass.kernel, self.grid);
        let leaves = Specialised {
            kernel: kernel.name,
            owner: std::ptr::from_ref(kernel).addr(),
            text: source::model(self.pass, grid, self.geometry, &self.places),
            module: Box::new(move |model| source::module(kernel, grid, model)),
            symbol: source::SYMBOL,
            shared_bytes: self.geometry.shared_bytes(),
        };
        let module = Box::new(|_: &str| templates::CLIMB.into());
        [
            leaves,
            Specialised {
                kernel: kernel.name,
                owner: 0,
                text: String::new(),
                module,
                symbol: "rj_climb_leaves",
                shared_bytes: 0,
            },
        ]
    }
}
