//! The shipped survival row: its numbers, its edges, and the same bits on every device.

mod checked;
#[path = "../../../examples/survival/cohort.rs"]
mod cohort;
mod edges;
mod parity;
#[path = "../../../examples/survival/reader.rs"]
mod reader;
mod reading;
mod references;

use rowjet::marginal_slope;
use rowjet_test_support::{cpu_paths as cpus, gpu_formats as gpus};
